#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/arithmetic.h"

// What generated code leaves to a library. It names the function, and the executor binds that name when it loads the
// program.
namespace canter::cpu::vir {

inline constexpr int kMaxLanes = 32;
// The operands of a call, one after the other, as stores would take them. The result replaces the first.
using CallSlots = std::array<std::array<std::byte, kMaxLanes * sizeof(uint64_t)>, 4>;
inline constexpr int kCallSlotBytes = sizeof(CallSlots::value_type);

// An op that the scalar arithmetic of base/ does for each lane. A complex operand takes two slots, and each part of a
// complex result a call of its own. It has no padding, so equal calls have equal bytes.
struct Call {
  enum class Kind : uint8_t {
    kArithmetic,
    kCompare,
    kConvert,
    kReducePrecision,
    kFma,        // For floats of a byte.
    kIsStopped,  // Gives 1 if the run has been stopped.
  };

  Kind kind = Kind::kArithmetic;
  ScalarOp op = ScalarOp::kAdd;
  ElementType operand = ElementType::kF32, result = ElementType::kF32;
  bool gives_imaginary = false;
  // Whether an emitter may call the vector library instead.
  bool is_vector = false;
  Direction direction = Direction::kEq;
  bool total_order = false;
  int32_t exponent_bits = 0, mantissa_bits = 0;

  friend bool operator==(const Call&, const Call&) = default;
};

// `lanes` has a bit for each that needs a result. The others get zero.
void run_call(const Call& call, CallSlots& slots, uint32_t lanes);
inline constexpr std::string_view kRunCallSymbol = "run_call";

// Whether the vector library has an op for f32 and f64. Its functions take and return vectors in registers, and are
// within 1 ULP.
bool has_vector_function(ScalarOp op);
// The name of that function for vectors of `bytes` bytes, of f64 if `wide` and else of f32. `variant` is the
// library's name for the instruction set.
std::string vector_function(ScalarOp op, bool wide, int bytes, std::string_view variant);

// The address of a function that one of the above names.
const void* find_symbol(std::string_view name);

}  // namespace canter::cpu::vir
