#pragma once

#include <xbyak/xbyak.h>

#include <optional>

#include "cpu/emit/x86/x86.h"

namespace canter::cpu::x86 {

using emit::Bank;
using emit::ChainPart;
using emit::RegisterAllocator;

inline constexpr int kSlotBytes = 64;

// What AVX2 and AVX-512 share: frames, loops, indices, calls and arithmetic. A subclass for each supplies masks, and
// the instructions that differ.
//
// rbx points at the arguments and r15 at the constants. rax, rcx, rdx and the last two vector registers are scratch.
// The frame holds the slots of calls, which other sequences borrow, then the caller's rsp, then spilled values.
class Emitter : public emit::Assembler, protected Xbyak::CodeGenerator {
 protected:
  using Type = vir::Type;  // Hides Xbyak's.
  using Xmm = Xbyak::Xmm;  // A vector register of any width.

  // A vector in a register or in memory.
  class Source {
   public:
    Source(const Xmm& reg) : reg_(reg) {}
    Source(const Xbyak::Address& address) : address_(address) {}
    operator const Xbyak::Operand&() const {
      return address_ ? static_cast<const Xbyak::Operand&>(*address_) : static_cast<const Xbyak::Operand&>(reg_);
    }

   private:
    Xmm reg_;
    std::optional<Xbyak::Address> address_;
  };

  // `mask_registers` has a bit for each that the allocator may hand out.
  Emitter(const Machine& machine, uint32_t mask_registers);

  virtual void emit_compare(const vir::Inst& inst) = 0;
  virtual void emit_select(const vir::Inst& inst) = 0;
  virtual void emit_permute(const vir::Inst& inst) = 0;
  virtual void emit_round(const Xmm& to, const Xmm& from, int control, bool wide) = 0;
  // These keep the low half of each i64 or i32 lane. They may use the second scratch register.
  virtual void pack_dwords(const Xmm& to, const Xmm& from) = 0;
  virtual void pack_words(const Xmm& to, const Xmm& from) = 0;
  // Stores the low `bytes` of each i32 lane, with no mask.
  virtual void store_narrow(const Xbyak::RegExp& to, const Xmm& from, int bytes) = 0;
  virtual void emit_masked_access(const vir::Inst& inst) = 0;
  // Says whether the instruction set can do it. If not, it is done a lane at a time.
  virtual bool emit_indexed_access(const vir::Inst& inst) = 0;
  // Sets a bit in ecx for each lane of the mask that is on.
  virtual void mask_to_bits(vir::Id mask) = 0;

  static Xmm sized(int reg, int bytes);
  Xmm scratch(int which, int bytes) const { return sized(vector_registers_ + which, bytes); }
  Xmm use(vir::Id value) { return sized(registers_->use(value), bytes_of(value)); }
  Source source(vir::Id value);
  Xmm define(const vir::Inst& inst) { return sized(registers_->define(), bytes_of(inst.type)); }
  Xbyak::Reg64 use_index(vir::Id value) { return Xbyak::Reg64(registers_->use(value)); }
  // The address of a load or store; for an indexed one, without its indices. It may use rax.
  Xbyak::RegExp address(const vir::Inst& inst);
  Xbyak::RegExp pooled(const void* data, size_t size) { return r15 + pool(data, size); }
  // Where each 32-bit piece of a permute's result comes from.
  using Dwords = std::array<int32_t, 16>;
  Dwords dwords_of(const vir::Inst& permute) const;
  // Any permute of one vector. It uses the first scratch register.
  void permute_dwords(const Xmm& to, const Xmm& from, const Dwords& picks);
  void load_extended(const Xmm& to, const Xbyak::Address& from, vir::Memory memory);

  // Jumps are written by hand, since Xbyak's labels cost a hash table entry each.
  enum class When : uint8_t { kZero = 4, kNotZero = 5, kAbove = 7, kLess = 12, kNotLess = 13, kGreater = 15, kAlways };
  Jump jump(When when, size_t target = 0);
  void rarely(When when, std::function<void()> write) { resume_after(jump(when), std::move(write)); }

  // Accesses the element of each lane whose bit is set in ecx, from the address in rax. The values, and any indices
  // after them, are in the frame's slots.
  void visit_lanes(const vir::Inst& inst);

  static constexpr int kPageBytes = 4096;

 private:
  static constexpr int kSavedStackPointer = sizeof(vir::CallSlots);
  // A chain keeps its two arguments beside that.
  static constexpr int kChainAddresses = kSavedStackPointer + sizeof(uintptr_t);
  static constexpr int kChainCount = kChainAddresses + sizeof(uintptr_t);
  static constexpr int kFirstSpill = kSavedStackPointer + kSlotBytes;

  std::span<const std::byte> instructions() const final { return std::as_bytes(std::span(getCode(), getSize())); }
  void repeat_instructions(size_t begin, size_t end) final;
  void begin_body() final;
  size_t end_body(size_t body, int slots) final;
  void emit(const vir::Inst& inst) final;
  Jump skip_loop_if_done(const vir::Inst& loop) final;
  void repeat_loop(const vir::Inst& end, size_t head) final;
  void hold_condition(const vir::Inst& exit) final;
  Jump jump_unless_it_held(const vir::Inst& exit) final;
  Jump jump_always(std::optional<size_t> target) final { return jump(When::kAlways, target.value_or(0)); }
  void land(Jump jump) final;

  void begin_chain(int slots) final;
  void pass_arguments(const ChainPart& kernel) final;
  void copy_bytes(const ChainPart& copy) final;
  Jump jump_if_false(ChainPart::Address flag) final;
  void repeat_chain(size_t head) final;
  // The table of addresses is in rdx.
  void locate(const Xbyak::Reg64& to, ChainPart::Address address);

  void load(Bank bank, int reg, vir::Id value) final;
  void store(Bank bank, int reg, vir::Id value) final;
  void move(Bank bank, int to, int from) final;

  Xbyak::RegExp home(vir::Id value);

  void emit_index(const vir::Inst& inst);
  void emit_offset(const vir::Inst& inst);
  void emit_binary(const vir::Inst& inst);
  void emit_shift(const vir::Inst& inst);
  void emit_fma(const vir::Inst& inst);
  void emit_convert(const vir::Inst& inst);
  void emit_call(const vir::Inst& inst);
  void emit_rare_call(const vir::Inst& inst);
  // With the operands in the frame's slots and the lanes in ecx. It leaves the result in the first slot.
  void call_library(const vir::Inst& inst);
  void move_register(Bank bank, int reg, const Xbyak::Address& at, bool stores);

  // scalars.cc
  void emit_scalar(const vir::Inst& inst);
  void emit_scalar_division(const vir::Inst& inst);
  void emit_clamp(const vir::Inst& inst);
  void compare_scalars(const vir::Inst& test);

  void emit_access(const vir::Inst& inst);
  void emit_store_first(const vir::Inst& inst);
  void emit_access_by_lanes(const vir::Inst& inst);
  void load_scalar(const Xbyak::Reg64& to, const Xbyak::RegExp& from, vir::Memory memory);
  void compare_counter(const vir::Inst& loop);

  const int vector_bytes_;
  const int vector_registers_;  // Those that the allocator may hand out.
};

std::unique_ptr<emit::Assembler> make_avx2_emitter(const Machine& machine);
std::unique_ptr<emit::Assembler> make_avx512_emitter(const Machine& machine);

}  // namespace canter::cpu::x86
