#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/small_vector.h"
#include "cpu/machine/machine.h"
#include "cpu/vir/call.h"

// The vector IR: a list of typed instructions in SSA form, with structured loops. Every vector of a function has the
// same number of lanes and fits one register. op.def defines the ops.
namespace canter::cpu::vir {

enum class Op : uint8_t {
#define CANTER_VIR_OP(id, text, kind) k##id,
#include "cpu/vir/op.def"
#undef CANTER_VIR_OP
};

enum class OpClass : uint8_t {
  kNone,
  kGiven,       // Takes no instruction to compute. It may be used anywhere, even outside the loop where it stands.
  kIndex,       // Takes or gives an index.
  kArithmetic,  // Depends on the type of its lanes.
  kBits,        // Depends only on their width.
  kShift,
  kConversion,  // Gives another type than it takes.
  kCall,
  kLoad,
  kStore,
  kControl,
  kNest,  // Stands only in the body of a loop nest.
};

inline OpClass class_of(Op op) {
  static constexpr OpClass kClasses[] = {
#define CANTER_VIR_OP(id, text, kind) OpClass::kind,
#include "cpu/vir/op.def"
#undef CANTER_VIR_OP
  };
  return kClasses[static_cast<int>(op)];
}
inline bool is_given(Op op) { return class_of(op) == OpClass::kGiven; }

// An instruction may take an operand as any vector type of the same width, so a bit cast is no instruction.
enum class Type : uint8_t { kNone, kIndex, kMask, kI32, kF32, kI64, kF64 };

inline bool is_float(Type type) { return type == Type::kF32 || type == Type::kF64; }
inline bool is_wide(Type type) { return type == Type::kI64 || type == Type::kF64; }
inline int lane_bytes(Type type) { return is_wide(type) ? 8 : 4; }

// An element in memory. Narrow ones extend to i32 lanes, and are truncated when stored. An f16 is converted to and from
// f32 lanes, and only by an emitter's plain loads and stores.
enum class Memory : uint8_t { kI8, kU8, kI16, kU16, kF16, k32, k64 };

inline int size_of(Memory memory) {
  if (memory == Memory::kI8 || memory == Memory::kU8) return 1;
  return memory == Memory::k64 ? 8 : memory == Memory::k32 ? 4 : 2;
}

enum class Predicate : uint8_t { kEq, kNe, kLt, kLe };  // Only kNe holds for NaN.
enum class Rounding : uint8_t { kEven, kDown, kUp, kZero };
enum class Signs : uint8_t { kPlain, kNegateProduct, kNegateAddend };

using Id = uint32_t;
inline constexpr Id kNoId = UINT32_MAX;

struct Operands : std::array<Id, 5> {
  Operands(Id a = kNoId, Id b = kNoId, Id c = kNoId, Id d = kNoId, Id e = kNoId) : array{a, b, c, d, e} {}
};

struct Inst {
  Op op = Op::kNop;
  Type type = Type::kNone;     // Of the result.
  Type operand = Type::kNone;  // Of what is compared, converted, passed or stored.
  Memory memory = Memory::k32;
  Operands in;
  int64_t imm = 0;

  // A call with a mask is for rare lanes. It is skipped if there are none, and then costs next to nothing.
  bool is_rare_call() const { return op == Op::kCall && in.back() != kNoId; }
  // How many vectors a call passes.
  int call_operands() const { return static_cast<int>(std::find(in.begin(), in.end() - 1, kNoId) - in.begin()); }
  bool is_indexed() const { return op == Op::kGather || op == Op::kScatter; }
  friend bool operator==(const Inst&, const Inst&) = default;
};

using Table = SmallVector<int32_t, kMaxLanes>;

// A kernel's arguments are its range of units, the address of each buffer, and its range of columns if it takes one.
inline constexpr int kBeginArgument = 0;
inline constexpr int kEndArgument = 1;
inline constexpr int kFirstBufferArgument = 2;

struct Function {
  int lanes = 1;
  // Whether it is known from the start that only the first lane counts. Then `move_integers_to_scalars` must follow.
  bool is_scalar = false;
  std::vector<Inst> insts;
  std::vector<Table> tables;
  std::vector<Call> calls;
};

// Whether an instruction matters even if nothing uses its result.
bool has_effect(Op op);

std::string to_text(const Function& function);

}  // namespace canter::cpu::vir
