#pragma once

// Debian's package lacks <asmjit/a64.h>, which would include these.
#include <asmjit/arm/a64assembler.h>
#include <asmjit/arm/a64utils.h>
#include <asmjit/core.h>

#include "cpu/emit/arm/arm.h"

namespace canter::cpu::arm {

namespace a64 = asmjit::a64;
using a64::Gp;
using a64::Vec;
using emit::Bank;
using emit::ChainPart;
using emit::RegisterAllocator;
using vir::Type;

// The registers that the allocator does not hand out. x18 is left alone, since some systems keep it for themselves.
inline constexpr Gp kArguments = a64::x19, kConstants = a64::x20;
inline constexpr Gp kLaneBits = a64::x15;  // Of a mask. Sequences that have none may borrow it.
inline constexpr Gp kAddress = a64::x16;   // Of a load or store. Likewise.
inline constexpr Gp kScratch = a64::x17;   // Any call of the allocator may overwrite it.
inline constexpr Vec kFirstScratch = a64::v0, kSecondScratch = a64::v1;

// The frame holds the slots of calls, then the two arguments of a chain, then spilled values.
inline constexpr int kSlotBytes = 16;
inline constexpr int kChainAddresses = sizeof(vir::CallSlots);
inline constexpr int kChainCount = kChainAddresses + sizeof(uintptr_t);
inline constexpr int kFirstSpill = kChainAddresses + kSlotBytes;

// A vector register as so many lanes of so many bytes, which must make 8 or 16.
Vec arranged(const Vec& reg, int lanes, int lane_bytes);
// Its first 1, 2, 4, 8 or 16 bytes, as a load or store names them.
Vec first_bytes(const Vec& reg, int bytes);
// One of its lanes.
Vec lane_of(const Vec& reg, int lane, int lane_bytes);

// Writes ARMv8.0 code with NEON. A vector has four lanes of 32 bits, or two of any width. A mask is a vector whose
// lanes are all ones or all zeros. In a function with 64-bit values those lanes have 64 bits.
class Emitter final : public emit::Assembler, private asmjit::ErrorHandler {
 public:
  Emitter();

 private:
  using When = a64::CondCode;

  // errors.cc
  void handleError(asmjit::Error error, const char* message, asmjit::BaseEmitter* origin) override;

  // emitter.cc: frames, operands and loops.
  std::span<const std::byte> instructions() const override {
    return std::as_bytes(std::span(a_.bufferData(), a_.offset()));
  }
  void repeat_instructions(size_t begin, size_t end) override;
  void begin_body() override;
  size_t end_body(size_t body, int slots) override;
  void emit(const vir::Inst& inst) override;
  Jump skip_loop_if_done(const vir::Inst& loop) override;
  void repeat_loop(const vir::Inst& end, size_t head) override;
  void hold_condition(const vir::Inst& exit) override;
  Jump jump_unless_it_held(const vir::Inst& exit) override;
  Jump jump_always(std::optional<size_t> target) override { return jump(When::kAL, target); }
  void land(Jump jump) override { a_.bind(asmjit::Label(static_cast<uint32_t>(jump))); }
  void load(Bank bank, int reg, vir::Id value) override;
  void store(Bank bank, int reg, vir::Id value) override;
  void move(Bank bank, int to, int from) override;

  Jump jump(When when, std::optional<size_t> target = {});
  void compare_counter(const vir::Inst& loop);
  static When condition(vir::Predicate predicate);

  // The allocator's vectors are numbered so that those which a function must preserve, v8 to v15, come last.
  static Vec vector(int reg) { return a64::v((reg + 16) % 32); }
  Vec use(vir::Id value) { return vector(registers_->use(value)); }
  Vec define() { return vector(registers_->define()); }
  Vec define_apart() { return vector(registers_->define_apart()); }
  Vec define_over(vir::Id operand) { return vector(registers_->define_over(operand)); }
  Gp use_index(vir::Id value) { return a64::x(registers_->use(value)); }
  Gp define_index() { return a64::x(registers_->define()); }
  Vec as(const Vec& reg, Type type) const { return arranged(reg, lanes(), bytes_of(type) / lanes()); }
  Vec as_bits(const Vec& reg, Type type) const { return arranged(reg, bytes_of(type), 1); }

  // These may use kScratch, and leave the flags alone.
  void add_constant(const Gp& to, const Gp& from, int64_t constant);
  a64::Mem at(const Gp& base, int64_t offset, int bytes);
  a64::Mem home(vir::Id value, int bytes);
  // Whether a load or store of so many bytes can have this offset.
  static bool is_in_reach(int64_t offset, int bytes);

  // scalars.cc: indices, and integers in general registers.
  void emit_offset(const vir::Inst& inst);
  void emit_index(const vir::Inst& inst);
  void emit_scalar(const vir::Inst& inst);
  void emit_scalar_arithmetic(const vir::Inst& inst);
  void emit_clamp(const vir::Inst& inst);
  void compare_with(const Gp& reg, int64_t constant);
  void compare_scalars(const vir::Inst& test);

  // arithmetic.cc
  void emit_binary(const vir::Inst& inst);
  void emit_int64(const vir::Inst& inst);
  void emit_unary(const vir::Inst& inst);
  void emit_shift(const vir::Inst& inst);
  void emit_fma(const vir::Inst& inst);
  void emit_compare(const vir::Inst& inst);
  void emit_select(const vir::Inst& inst);
  void emit_convert(const vir::Inst& inst);

  // permutes.cc
  void emit_permute(const vir::Inst& inst);
  bool try_known_permute(const vir::Inst& inst, const Vec& a, const Vec& b);

  // memory.cc
  // Where an access starts. An indexed one adds its indices to that.
  struct Place {
    Gp base;
    int64_t offset = 0;
  };
  void emit_access(const vir::Inst& inst);
  void emit_element_access(const vir::Inst& inst);
  Place place_of(const vir::Inst& inst, int bytes);
  a64::Mem address_of_element(const vir::Inst& inst);
  void move_vector(const vir::Inst& inst, const Vec& packed, const Place& place);
  bool try_join_narrow(const vir::Inst& inst, const Vec& value, const Place& place);
  void load_joined(vir::Memory memory, std::span<const Vec> values, const a64::Mem& from);
  void store_joined(vir::Memory memory, std::span<const Vec> values, const a64::Mem& to);
  void move_all_indexed(const vir::Inst& inst, const Vec& packed, const Gp& base, const Vec& indices);
  void move_lanes(const vir::Inst& inst, const Vec& packed, const Place& place, std::optional<Vec> indices);
  // Between lanes and elements as memory has them.
  void unpack(const Vec& reg, vir::Memory memory);
  Vec pack(const Vec& lanes, vir::Memory memory);
  // Gives each lane an equal share of the bits of kLaneBits.
  void mask_to_bits(vir::Id mask);

  // calls.cc
  void emit_call(const vir::Inst& inst);
  void emit_rare_call(const vir::Inst& inst);
  void call_library(const vir::Inst& inst, std::span<const Vec> operands);

  // chain.cc
  void begin_chain(int slots) override;
  void pass_arguments(const ChainPart& kernel) override;
  void copy_bytes(const ChainPart& copy) override;
  Jump jump_if_false(ChainPart::Address flag) override;
  void repeat_chain(size_t head) override;
  // The table of addresses is in kAddress.
  void locate(const Gp& to, ChainPart::Address address);

  asmjit::CodeHolder holder_;
  a64::Assembler a_;
  // The copies of an unrolled access follow each other, so that they can share an address and go in pairs.
  struct {
    const vir::Inst* inst = nullptr;
    Place place;
    size_t end = 0;  // Of its instruction, if that moved a whole register and has no partner yet.
    Vec reg;
  } last_access_;
  // Consecutive loads or stores of narrow elements, which are written again as one when they fill a register.
  struct {
    const vir::Inst* last = nullptr;
    size_t begin = 0, end = 0;  // Of their instructions.
    Place place;                // Of the first.
    std::vector<Vec> values;
  } narrow_run_;
};

}  // namespace canter::cpu::arm
