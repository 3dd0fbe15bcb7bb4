// Calls of the vector library, and of the scalar arithmetic.
#include "cpu/emit/arm/emitter.h"

namespace canter::cpu::arm {
namespace {

using vir::Inst;

constexpr uint32_t kCallerSaved = (1U << 18) - 1;  // x0 to x17.

a64::Mem slot_of(int operand) { return a64::ptr(a64::sp, operand * vir::kCallSlotBytes); }

}  // namespace

// A rare call has its mask in kLaneBits. The result is left in the first scratch register.
void Emitter::call_library(const Inst& inst, std::span<const Vec> operands) {
  const vir::Call& callee = function_->calls[inst.imm];
  const auto call = [&](std::string_view symbol) {
    a_.ldr(kAddress, at(kConstants, static_cast<int64_t>(import(symbol)), sizeof(uintptr_t)));
    a_.blr(kAddress);
  };
  if (callee.is_vector) {
    // The scratch registers are also those of the two arguments. Half a vector is doubled, since stale lanes could send
    // the library down a slow path.
    for (int i = 0; i < operands.size(); ++i) {
      const Vec argument = a64::v(i);
      bytes_of(inst.type) == 16 ? a_.mov(argument.b16(), operands[i].b16()) : a_.dup(argument.d2(), operands[i].d(0));
    }
    return call(vir::vector_function(callee.op, is_wide(inst.type), 16, "advsimd"));
  }
  for (int i = 0; i < operands.size(); ++i) a_.str(operands[i].q(), slot_of(i));
  add_constant(a64::x0, kConstants, static_cast<int64_t>(pool(&callee, sizeof callee)));
  a_.mov(a64::x1, a64::sp);
  a_.mov(a64::w2, inst.is_rare_call() ? 0 : (1U << lanes()) - 1);
  for (int lane = 0; lane < lanes() && inst.is_rare_call(); ++lane) {
    a_.ubfx(kScratch, kLaneBits, lane * 64 / lanes(), 1);
    a_.orr(a64::x2, a64::x2, kScratch, a64::lsl(lane));
  }
  call(vir::kRunCallSymbol);
  a_.ldr(kFirstScratch.q(), slot_of(0));
}

// Sending values home leaves the registers as they are.
void Emitter::emit_call(const Inst& inst) {
  std::vector<Vec> operands;
  for (int i = 0; i < inst.call_operands(); ++i) operands.push_back(use(inst.in[i]));
  registers_->end();
  registers_->flush();
  call_library(inst, operands);
  a_.mov(define().b16(), kFirstScratch.b16());
}

// Only the path that makes the call saves the registers, so the code around it is as if there were none.
void Emitter::emit_rare_call(const Inst& inst) {
  std::vector<Vec> operands;
  for (int i = 0; i < inst.call_operands(); ++i) operands.push_back(use(inst.in[i]));
  mask_to_bits(inst.in.back());
  const Vec result = define();
  a_.cmp(kLaneBits, 0);
  resume_after(jump(When::kNE), [this, &inst, operands, result, saved = registers_to_save(kCallerSaved)] {
    const auto move_all = [&](asmjit::InstId of_general, asmjit::InstId of_vectors) {
      for (const auto& [bank, reg, slot] : saved) {
        const a64::Mem place = at(a64::sp, kFirstSpill + int64_t{slot} * kSlotBytes, sizeof(uintptr_t));
        bank == Bank::kGeneral ? a_.emit(of_general, a64::x(reg), place) : a_.emit(of_vectors, vector(reg).q(), place);
      }
    };
    move_all(a64::Inst::kIdStr, a64::Inst::kIdStr_v);
    call_library(inst, operands);
    move_all(a64::Inst::kIdLdr, a64::Inst::kIdLdr_v);
    a_.mov(result.b16(), kFirstScratch.b16());
  });
}

}  // namespace canter::cpu::arm
