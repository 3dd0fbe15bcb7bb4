// The ops that work on each lane of a vector.
#include "cpu/emit/arm/emitter.h"

namespace canter::cpu::arm {
namespace {

using Mnemonic = a64::Inst;
using vir::Inst;
using vir::Op;

asmjit::InstId binary_instruction(Op op, bool on_floats) {
  switch (op) {
    case Op::kAdd: return on_floats ? Mnemonic::kIdFadd_v : Mnemonic::kIdAdd_v;
    case Op::kSub: return on_floats ? Mnemonic::kIdFsub_v : Mnemonic::kIdSub_v;
    case Op::kMul: return on_floats ? Mnemonic::kIdFmul_v : Mnemonic::kIdMul_v;
    case Op::kMin: return on_floats ? Mnemonic::kIdFmin_v : Mnemonic::kIdSmin_v;
    case Op::kMax: return on_floats ? Mnemonic::kIdFmax_v : Mnemonic::kIdSmax_v;
    case Op::kDiv: return Mnemonic::kIdFdiv_v;
    case Op::kAnd: return Mnemonic::kIdAnd_v;
    case Op::kOr: return Mnemonic::kIdOrr_v;
    case Op::kXor: return Mnemonic::kIdEor_v;
    default: unreachable("not a binary op");
  }
}

}  // namespace

void Emitter::emit_binary(const Inst& inst) {
  if (inst.type == Type::kI64 && (inst.op == Op::kMul || inst.op == Op::kMin || inst.op == Op::kMax))
    return emit_int64(inst);
  const Vec a = use(inst.in[0]), b = use(inst.in[1]), d = define();
  if (inst.op == Op::kMulHalves) {
    a_.xtn(kFirstScratch.s2(), a.d2());
    a_.xtn(kSecondScratch.s2(), b.d2());
    a_.umull(d.d2(), kFirstScratch.s2(), kSecondScratch.s2());
  } else if (inst.op == Op::kMulHigh) {
    a_.umull(kFirstScratch.d2(), a.s2(), b.s2());
    if (lanes() == 4) a_.umull2(kSecondScratch.d2(), a.s4(), b.s4());
    a_.uzp2(d.s4(), kFirstScratch.s4(), (lanes() == 4 ? kSecondScratch : kFirstScratch).s4());
  } else {
    const auto view = [&](const Vec& reg) {
      return class_of(inst.op) == vir::OpClass::kBits ? as_bits(reg, inst.type) : as(reg, inst.type);
    };
    a_.emit(binary_instruction(inst.op, is_float(inst.type)), view(d), view(a), view(b));
  }
}

// NEON has no instruction for these.
void Emitter::emit_int64(const Inst& inst) {
  const Vec a = use(inst.in[0]), b = use(inst.in[1]), d = define_apart();
  if (inst.op != Op::kMul) {
    inst.op == Op::kMax ? a_.cmgt(d.d2(), a.d2(), b.d2()) : a_.cmgt(d.d2(), b.d2(), a.d2());
    return void(a_.bsl(d.b16(), a.b16(), b.b16()));
  }
  // The two products of a lower and an upper half go above the product of the lower halves.
  a_.rev64(d.s4(), b.s4());
  a_.xtn(kFirstScratch.s2(), a.d2());
  a_.mul(d.s4(), d.s4(), a.s4());
  a_.xtn(kSecondScratch.s2(), b.d2());
  a_.uaddlp(d.d2(), d.s4());
  a_.shl(d.d2(), d.d2(), 32);
  a_.umlal(d.d2(), kFirstScratch.s2(), kSecondScratch.s2());
}

void Emitter::emit_unary(const Inst& inst) {
  constexpr asmjit::InstId kRoundings[] = {Mnemonic::kIdFrintn_v, Mnemonic::kIdFrintm_v, Mnemonic::kIdFrintp_v,
                                           Mnemonic::kIdFrintz_v};
  const Vec a = use(inst.in[0]), d = define();
  switch (inst.op) {
    case Op::kSqrt: a_.fsqrt(as(d, inst.type), as(a, inst.type)); break;
    case Op::kRound: a_.emit(kRoundings[inst.imm], as(d, inst.type), as(a, inst.type)); break;
    case Op::kFromHalf: a_.fcvtl(d.s4(), pack(a, inst.imm ? vir::Memory::kF16 : vir::Memory::kU16).h4()); break;
    case Op::kToHalf: a_.uxtl(d.s4(), pack(a, vir::Memory::kF16).h4()); break;
    default: unreachable("not a unary op");
  }
}

void Emitter::emit_shift(const Inst& inst) {
  const int width = 8 * lane_bytes(inst.type);
  const Vec a = as(use(inst.in[0]), inst.type);
  if (inst.op == Op::kRotate) {
    const Vec d = as(define_apart(), inst.type);
    a_.shl(d, a, inst.imm);
    return void(a_.sri(d, a, width - inst.imm));
  }
  if (const Inst& fixed = function_->insts[inst.in[1]]; fixed.op == Op::kConstant) {
    const uint64_t amount = std::min<uint64_t>(fixed.imm, inst.op == Op::kSar ? width - 1 : width);
    const Vec d = as(define(), inst.type);
    if (amount == width) return void(a_.movi(d.b16(), 0));
    if (amount == 0 || inst.op == Op::kShl) return void(a_.shl(d, a, amount));
    return void(inst.op == Op::kSar ? a_.sshr(d, a, amount) : a_.ushr(d, a, amount));
  }
  // The instruction takes its amount from a signed byte, and goes right if that is negative.
  const Vec b = as(use(inst.in[1]), inst.type), d = as(define(), inst.type), amount = as(kFirstScratch, inst.type);
  a_.uqshl(amount, b, width - 7);
  a_.ushr(amount, amount, width - 7);
  if (inst.op != Op::kShl) a_.neg(amount, amount);
  inst.op == Op::kSar ? a_.sshl(d, a, amount) : a_.ushl(d, a, amount);
}

// The instruction adds to its result.
void Emitter::emit_fma(const Inst& inst) {
  const vir::Id addend = inst.in[2];
  registers_->find(addend);
  const Vec a = as(use(inst.in[0]), inst.type), b = as(use(inst.in[1]), inst.type);
  const auto signs = static_cast<vir::Signs>(inst.imm);
  Vec d;
  if (signs == vir::Signs::kNegateAddend) {
    const Vec c = as(use(addend), inst.type);
    d = as(define_apart(), inst.type);
    a_.fneg(d, c);
  } else if (vir::is_given(function_->insts[addend].op)) {
    // A polynomial keeps the vector units busy, and a copy would need them too. A load does not.
    const int reg = registers_->define_apart();
    load(Bank::kVector, reg, addend);
    d = as(vector(reg), inst.type);
  } else {
    d = as(define_over(addend), inst.type);
  }
  signs == vir::Signs::kNegateProduct ? a_.fmls(d, a, b) : a_.fmla(d, a, b);
}

void Emitter::emit_compare(const Inst& inst) {
  // By Predicate, for b and a.
  constexpr asmjit::InstId kOfFloats[] = {Mnemonic::kIdFcmeq_v, Mnemonic::kIdFcmeq_v, Mnemonic::kIdFcmgt_v,
                                          Mnemonic::kIdFcmge_v};
  constexpr asmjit::InstId kOfIntegers[] = {Mnemonic::kIdCmeq_v, Mnemonic::kIdCmeq_v, Mnemonic::kIdCmgt_v,
                                            Mnemonic::kIdCmge_v};
  const Vec a = as(use(inst.in[0]), inst.operand), b = as(use(inst.in[1]), inst.operand),
            d = as(define(), inst.operand);
  a_.emit((is_float(inst.operand) ? kOfFloats : kOfIntegers)[inst.imm], d, b, a);
  if (static_cast<vir::Predicate>(inst.imm) == vir::Predicate::kNe)
    a_.mvn(as_bits(d, inst.operand), as_bits(d, inst.operand));
  if (lane_bytes(inst.operand) < mask_lane_bytes_) a_.sxtl(d.d2(), d);
}

void Emitter::emit_select(const Inst& inst) {
  const vir::Id mask = inst.in[0], on_true = inst.in[1], on_false = inst.in[2];
  const auto bits = [&](const Vec& reg) { return as_bits(reg, inst.type); };
  for (const vir::Id operand : {on_true, on_false}) registers_->find(operand);
  const bool is_narrowed = bytes_of(mask) > bytes_of(inst.type);
  Vec condition = bits(use(mask));
  if (is_narrowed) {
    a_.xtn(kFirstScratch.s2(), condition.d2());
    condition = bits(kFirstScratch);
  }
  if (immediate(on_true) == 0 || immediate(on_false) == 0) {
    const bool clears = immediate(on_true) == 0;
    const Vec kept = bits(use(clears ? on_false : on_true)), d = bits(define());
    return void(clears ? a_.bic(d, kept, condition) : a_.and_(d, kept, condition));
  }
  // There is an instruction that overwrites each of the three.
  if (registers_->is_spare(on_true) && !registers_->is_spare(on_false)) {
    const Vec other = bits(use(on_false));
    a_.bif(bits(define_over(on_true)), other, condition);
  } else if (registers_->is_spare(mask) && !registers_->is_spare(on_false) && !is_narrowed) {
    const Vec first = bits(use(on_true)), second = bits(use(on_false));
    a_.bsl(bits(define_over(mask)), first, second);
  } else {
    const Vec other = bits(use(on_true));
    a_.bit(bits(define_over(on_false)), other, condition);
  }
}

// Instructions change either the width or the kind of a number. The kind changes at the greater width.
void Emitter::emit_convert(const Inst& inst) {
  const bool is_unsigned = inst.imm != 0, from_float = is_float(inst.operand), to_float = is_float(inst.type);
  const bool widens = is_wide(inst.type) && !is_wide(inst.operand),
             narrows = is_wide(inst.operand) && !is_wide(inst.type);
  Vec a = use(inst.in[0]);
  const Vec d = define();
  if (widens) {
    a_.emit(from_float    ? Mnemonic::kIdFcvtl_v
            : is_unsigned ? Mnemonic::kIdUxtl_v
                          : Mnemonic::kIdSxtl_v,
            d.d2(), a.s2());
    a = d;
  }
  if (from_float != to_float) {
    const Type lanes = narrows ? inst.operand : inst.type;
    const asmjit::InstId of_signed = to_float ? Mnemonic::kIdScvtf_v : Mnemonic::kIdFcvtzs_v;
    const asmjit::InstId of_unsigned = to_float ? Mnemonic::kIdUcvtf_v : Mnemonic::kIdFcvtzu_v;
    a_.emit(is_unsigned ? of_unsigned : of_signed, as(d, lanes), as(a, lanes));
    a = d;
  }
  if (!narrows) return;
  const asmjit::InstId saturates = is_unsigned ? Mnemonic::kIdUqxtn_v : Mnemonic::kIdSqxtn_v;
  a_.emit(to_float ? Mnemonic::kIdFcvtn_v : from_float ? saturates : Mnemonic::kIdXtn_v, d.s2(), a.d2());
}

}  // namespace canter::cpu::arm
