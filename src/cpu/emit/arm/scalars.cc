// Indices, and the integers in general registers whose ops vir/scalars.h lists.

#include "cpu/vir/scalars.h"

#include "cpu/emit/arm/emitter.h"
#include "cpu/emit/reciprocal.h"

namespace canter::cpu::arm {
namespace {

using vir::Inst;
using vir::Op;

Gp sized(const Gp& reg, Type width) { return is_wide(width) ? Gp(reg.x()) : Gp(reg.w()); }

// Whether an addition or a comparison takes it in one instruction.
bool is_short(int64_t constant) {
  constexpr int64_t kLimit = 1 << 12;
  const int64_t steps = constant % kLimit == 0 ? constant / kLimit : constant;
  return steps > -kLimit && steps < kLimit;
}

}  // namespace

void Emitter::emit_offset(const Inst& inst) {
  if (const Inst& distance = function_->insts[inst.in[1]]; distance.op == Op::kConstant && inst.imm == 1) {
    const Gp base = use_index(inst.in[0]);
    return add_constant(define_index(), base, distance.imm);
  }
  const Gp base = immediate(inst.in[0]) == 0 ? Gp(a64::xzr) : use_index(inst.in[0]);
  const Gp step = use_index(inst.in[1]), result = define_index();
  const uint64_t size = inst.imm < 0 ? -static_cast<uint64_t>(inst.imm) : inst.imm;
  if (std::has_single_bit(size)) {
    a_.emit(inst.imm < 0 ? a64::Inst::kIdSub : a64::Inst::kIdAdd, result, base, step,
            asmjit::Imm(a64::lsl(std::countr_zero(size))));
  } else {
    a_.mov(kScratch, size);
    a_.emit(inst.imm < 0 ? a64::Inst::kIdMsub : a64::Inst::kIdMadd, result, step, kScratch, base);
  }
}

void Emitter::emit_index(const Inst& inst) {
  if (inst.op == Op::kFirstLane) {
    const Vec from = use(inst.in[0]);
    const Gp to = define_index();
    is_wide(inst.operand) ? a_.fmov(to, from.d()) : inst.imm ? a_.fmov(to.w(), from.s()) : a_.smov(to, from.s(0));
    return;
  }
  const Gp a = use_index(inst.in[0]);
  if (inst.op == Op::kSplatIndex) return void(a_.dup(as(define(), inst.type), sized(a, inst.type)));
  const Gp result = define_index();
  const auto limit = static_cast<uint64_t>(inst.imm);
  if (inst.op == Op::kBound) {
    compare_with(a, inst.imm);
    a_.mov(kScratch, function_->insts[inst.in[1]].imm);
    a_.csel(result, a, kScratch, When::kLS);
  } else if (std::has_single_bit(limit)) {
    a_.lsr(result, a, std::countr_zero(limit));
  } else {
    const emit::Reciprocal reciprocal(limit);
    a_.mov(kScratch, reciprocal.factor);
    a_.umulh(result, a, kScratch);
    a_.lsr(result, result, reciprocal.shift);
  }
}

void Emitter::compare_with(const Gp& reg, int64_t constant) {
  if (is_short(constant)) return void(constant < 0 ? a_.cmn(reg, -constant) : a_.cmp(reg, constant));
  const Gp whole = reg.isGpW() ? Gp(kScratch.w()) : kScratch;
  a_.mov(whole, reg.isGpW() ? static_cast<uint32_t>(constant) : constant);
  a_.cmp(reg, whole);
}

void Emitter::compare_scalars(const Inst& test) {
  const Gp a = sized(use_index(test.in[0]), test.operand);
  if (const auto fixed = immediate(test.in[1], test.operand)) return compare_with(a, *fixed);
  a_.cmp(a, sized(use_index(test.in[1]), test.operand));
}

void Emitter::emit_clamp(const Inst& inst) {
  const Gp index = sized(a64::x(registers_->define_over(inst.in[0])), inst.operand);
  compare_with(index, inst.imm);
  resume_after(jump(When::kHI), [this, &inst, index] {
    const Gp other = sized(kAddress, inst.operand), zero = sized(a64::xzr, inst.operand);
    add_constant(other, index, function_->insts[inst.in[1]].imm);
    a_.cmp(index, 0);
    a_.csel(index, other, index, When::kLT);
    a_.cmp(index, 0);
    a_.csel(index, zero, index, When::kLT);
    a_.mov(other, inst.imm);
    a_.cmp(index, other);
    a_.csel(index, other, index, When::kGT);
  });
}

void Emitter::emit_scalar(const Inst& inst) {
  if (inst.op == Op::kClamp) return emit_clamp(inst);
  if (inst.op == Op::kPick) {
    compare_scalars(inst);
    const auto choice = [&](vir::Id value) { return immediate(value) == 0 ? Gp(a64::xzr) : use_index(value); };
    const Gp on_true = choice(inst.in[2]), on_false = choice(inst.in[3]);
    return void(a_.csel(define_index(), on_true, on_false, condition(static_cast<vir::Predicate>(inst.imm))));
  }
  if (inst.in[1] != vir::kNoId) return emit_scalar_arithmetic(inst);

  const Gp a = sized(use_index(inst.in[0]), inst.operand), to = sized(define_index(), inst.operand);
  const int width = 8 * lane_bytes(inst.operand);
  switch (inst.op) {
    case Op::kConvert: is_wide(inst.operand) ? a_.sxtw(to, a.w()) : a_.mov(to, a); break;
    case Op::kShl: a_.lsl(to, a, inst.imm); break;
    case Op::kShr: a_.lsr(to, a, inst.imm); break;
    case Op::kSar: a_.asr(to, a, inst.imm); break;
    case Op::kRotate: a_.ror(to, a, (width - inst.imm) % width); break;
    default: unreachable("scalars have no such op");
  }
}

void Emitter::emit_scalar_arithmetic(const Inst& inst) {
  const Gp a = sized(use_index(inst.in[0]), inst.operand);
  const auto result = [&] { return sized(define_index(), inst.operand); };
  const Inst& second = function_->insts[inst.in[1]];
  if (const auto fixed = immediate(inst.in[1], inst.operand);
      fixed && is_short(*fixed) && (inst.op == Op::kAdd || inst.op == Op::kSub))
    return add_constant(result(), a, inst.op == Op::kAdd ? *fixed : -*fixed);
  if (class_of(inst.op) == vir::OpClass::kBits) {
    const asmjit::InstId op = inst.op == Op::kAnd  ? a64::Inst::kIdAnd
                              : inst.op == Op::kOr ? a64::Inst::kIdOrr
                                                   : a64::Inst::kIdEor;
    const uint64_t pattern = is_wide(inst.operand) ? second.imm : static_cast<uint32_t>(second.imm);
    if (second.op == Op::kConstant && a64::Utils::isLogicalImm(pattern, 8 * lane_bytes(inst.operand)))
      return void(a_.emit(op, result(), a, pattern));
    const Gp b = sized(use_index(inst.in[1]), inst.operand);
    return void(a_.emit(op, result(), a, b));
  }

  const Gp b = sized(use_index(inst.in[1]), inst.operand), to = result();
  switch (inst.op) {
    case Op::kAdd: a_.add(to, a, b); break;
    case Op::kSub: a_.sub(to, a, b); break;
    case Op::kMul: a_.mul(to, a, b); break;
    case Op::kDiv: {
      const Gp quotient = inst.imm & vir::kGivesRemainder ? sized(kScratch, inst.operand) : to;
      inst.imm& vir::kDividesUnsigned ? a_.udiv(quotient, a, b) : a_.sdiv(quotient, a, b);
      if (inst.imm & vir::kGivesRemainder) a_.msub(to, quotient, b, a);
      break;
    }
    default: unreachable("scalars have no such op");
  }
}

}  // namespace canter::cpu::arm
