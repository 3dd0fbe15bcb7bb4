// Integers in general registers. vir/scalars.h lists their ops.

#include "cpu/vir/scalars.h"

#include "cpu/emit/x86/emitter.h"

namespace canter::cpu::x86 {
namespace {

using vir::Inst;
using vir::Op;

Xbyak::Reg32e general(int reg, vir::Type width) { return Xbyak::Reg32e(reg, 8 * lane_bytes(width)); }

}  // namespace

void Emitter::compare_scalars(const Inst& test) {
  const Xbyak::Reg32e a = general(registers_->use(test.in[0]), test.operand);
  const std::optional<int32_t> fixed = immediate(test.in[1], test.operand);
  fixed ? cmp(a, *fixed) : cmp(a, general(registers_->use(test.in[1]), test.operand));
}

void Emitter::emit_scalar_division(const Inst& inst) {
  const auto sized_like = [&](int reg) { return general(reg, inst.operand); };
  mov(sized_like(rax.getIdx()), sized_like(registers_->use(inst.in[0])));
  const Xbyak::Reg32e divisor = sized_like(registers_->use(inst.in[1]));
  if (inst.imm & vir::kDividesUnsigned) {
    xor_(edx, edx);
    div(divisor);
  } else {
    is_wide(inst.operand) ? cqo() : cdq();
    idiv(divisor);
  }
  mov(sized_like(registers_->define()), sized_like((inst.imm & vir::kGivesRemainder ? rdx : rax).getIdx()));
}

void Emitter::emit_clamp(const Inst& inst) {
  const Xbyak::Reg32e index = general(registers_->define_over(inst.in[0]), inst.operand);
  const Xbyak::Reg32e other = general(rax.getIdx(), inst.operand);
  const auto high = static_cast<int32_t>(inst.imm);
  const int32_t size = *immediate(inst.in[1]);
  cmp(index, high);
  rarely(When::kAbove, [this, index, other, high, size] {
    lea(other, ptr[index.cvt64() + size]);
    test(index, index);
    cmovs(index, other);
    xor_(eax, eax);
    test(index, index);
    cmovs(index, other);
    mov(eax, high);
    cmp(index, other);
    cmovg(index, other);
  });
}

void Emitter::emit_scalar(const Inst& inst) {
  if (inst.op == Op::kDiv) return emit_scalar_division(inst);
  if (inst.op == Op::kClamp) return emit_clamp(inst);
  if (inst.op == Op::kConvert) {
    const Xbyak::Reg32 from(registers_->use(inst.in[0]));
    const Xbyak::Reg64 to(registers_->define());
    return is_wide(inst.operand) ? movsxd(to, from) : mov(to.cvt32(), from);
  }
  if (inst.op == Op::kPick) {
    compare_scalars(inst);
    const Xbyak::Reg64 on_true = use_index(inst.in[2]), to(registers_->define_over(inst.in[3]));
    switch (static_cast<vir::Predicate>(inst.imm)) {
      case vir::Predicate::kEq: return cmove(to, on_true);
      case vir::Predicate::kNe: return cmovne(to, on_true);
      case vir::Predicate::kLt: return cmovl(to, on_true);
      case vir::Predicate::kLe: return cmovle(to, on_true);
    }
  }

  const std::optional<int32_t> fixed =
      inst.in[1] == vir::kNoId ? static_cast<int32_t>(inst.imm) : immediate(inst.in[1], inst.operand);
  const Xbyak::Reg32e b = general(fixed ? 0 : registers_->use(inst.in[1]), inst.operand);
  if (inst.op == Op::kAdd) {
    const Xbyak::Reg64 a = use_index(inst.in[0]);
    return lea(general(registers_->define(), inst.operand), fixed ? ptr[a + *fixed] : ptr[a + b.cvt64()]);
  }
  const Xbyak::Reg32e to = general(registers_->define_over(inst.in[0]), inst.operand);
  switch (inst.op) {
    case Op::kSub: return fixed ? sub(to, *fixed) : sub(to, b);
    case Op::kMul: return fixed ? imul(to, to, *fixed) : imul(to, b);
    case Op::kAnd: return fixed ? and_(to, *fixed) : and_(to, b);
    case Op::kOr: return fixed ? or_(to, *fixed) : or_(to, b);
    case Op::kXor: return fixed ? xor_(to, *fixed) : xor_(to, b);
    case Op::kShl: return shl(to, *fixed);
    case Op::kShr: return shr(to, *fixed);
    case Op::kSar: return sar(to, *fixed);
    case Op::kRotate: return rol(to, *fixed);
    default: unreachable("scalars have no such op");
  }
}

}  // namespace canter::cpu::x86
