// Calls of the vector library, and of the scalar arithmetic.

#include "cpu/emit/x86/emitter.h"

namespace canter::cpu::x86 {
namespace {

using vir::Inst;

constexpr uint32_t kCallerSaved = 0b0000'1111'1100'0000;  // rsi, rdi and r8 to r11.

int slot_offset(int operand) { return operand * vir::kCallSlotBytes; }

}  // namespace

void Emitter::call_library(const Inst& inst) {
  const vir::Call& callee = function_->calls[inst.imm];
  if (callee.is_vector) {
    const int bytes = bytes_of(inst.type);
    for (int i = 0; i < inst.call_operands(); ++i) vmovups(sized(i, bytes), ptr[rsp + slot_offset(i)]);
    const std::string_view variant = bytes == 64 ? "avx512f" : bytes == 32 ? "avx2" : "avx2128";
    call(qword[r15 + import(vir::vector_function(callee.op, is_wide(inst.type), bytes, variant))]);
    return vmovups(ptr[rsp], sized(0, bytes));
  }
  vzeroupper();
  lea(rdi, ptr[pooled(&callee, sizeof callee)]);
  mov(rsi, rsp);
  mov(edx, ecx);
  call(qword[r15 + import(vir::kRunCallSymbol)]);
}

void Emitter::emit_call(const Inst& inst) {
  for (int i = 0; i < inst.call_operands(); ++i) vmovups(ptr[rsp + slot_offset(i)], use(inst.in[i]));
  registers_->end();
  registers_->flush();
  mov(ecx, (1U << lanes()) - 1);
  call_library(inst);
  vmovups(define(inst), ptr[rsp]);
}

void Emitter::move_register(Bank bank, int reg, const Xbyak::Address& at, bool stores) {
  const Xmm vector = sized(reg, bytes_of(Type::kMask));
  switch (bank) {
    case Bank::kVector: return stores ? vmovups(at, vector) : vmovups(vector, at);
    case Bank::kMask: return stores ? kmovw(at, Xbyak::Opmask(reg)) : kmovw(Xbyak::Opmask(reg), at);
    case Bank::kGeneral: return stores ? mov(at, Xbyak::Reg64(reg)) : mov(Xbyak::Reg64(reg), at);
  }
}

// Only the path that makes the call saves the registers, so the code around it is as if there were none.
void Emitter::emit_rare_call(const Inst& inst) {
  SmallVector<Xmm, 4> operands;
  for (int i = 0; i < inst.call_operands(); ++i) operands.push_back(use(inst.in[i]));
  mask_to_bits(inst.in.back());
  const Xmm result = define(inst);
  and_(ecx, (1U << lanes()) - 1);

  rarely(When::kNotZero, [this, &inst, operands, result, saved = registers_to_save(kCallerSaved)] {
    const auto move_all = [&](bool stores) {
      for (const auto& [bank, reg, slot] : saved)
        move_register(bank, reg, ptr[rsp + kFirstSpill + slot * kSlotBytes], stores);
    };
    move_all(true);
    for (int i = 0; i < operands.size(); ++i) vmovups(ptr[rsp + slot_offset(i)], operands[i]);
    call_library(inst);
    move_all(false);
    vmovups(result, ptr[rsp]);
  });
}

}  // namespace canter::cpu::x86
