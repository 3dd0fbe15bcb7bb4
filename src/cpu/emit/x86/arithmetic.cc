// The arithmetic that is spelled alike in AVX2 and AVX-512: Xbyak picks the encoding from the registers.
#include "cpu/emit/x86/emitter.h"

namespace canter::cpu::x86 {

using vir::Inst;
using vir::Op;

// Calls the form of an instruction for the type of `inst`.
#define BY_TYPE(i32, f32, i64, f64, ...)        \
  (inst.type == Type::kF32   ? f32(__VA_ARGS__) \
   : inst.type == Type::kF64 ? f64(__VA_ARGS__) \
   : inst.type == Type::kI64 ? i64(__VA_ARGS__) \
                             : i32(__VA_ARGS__))
#define BY_WIDTH(narrow, wide, ...) (is_wide(inst.type) ? wide(__VA_ARGS__) : narrow(__VA_ARGS__))

void Emitter::emit_binary(const Inst& inst) {
  if (registers_->bank(inst.in[0]) == Bank::kMask) {
    const Xbyak::Opmask a(registers_->use(inst.in[0]));
    const Xbyak::Opmask b(registers_->use(inst.in[1]));
    const Xbyak::Opmask d(registers_->define());
    return inst.op == Op::kAnd ? kandw(d, a, b) : inst.op == Op::kOr ? korw(d, a, b) : kxorw(d, a, b);
  }
  const bool commutes =
      inst.op == Op::kAdd || inst.op == Op::kMul || inst.op == Op::kAnd || inst.op == Op::kOr || inst.op == Op::kXor;
  const bool swap = commutes && registers_->find(inst.in[0]) == RegisterAllocator::kNone;
  registers_->find(inst.in[!swap]);
  const Xmm a = use(inst.in[swap]);
  const Source b = inst.op == Op::kMulHigh ? use(inst.in[1]) : source(inst.in[!swap]);
  const Xmm d = define(inst);
  switch (inst.op) {
    case Op::kAdd: return BY_TYPE(vpaddd, vaddps, vpaddq, vaddpd, d, a, b);
    case Op::kSub: return BY_TYPE(vpsubd, vsubps, vpsubq, vsubpd, d, a, b);
    case Op::kMul: return BY_TYPE(vpmulld, vmulps, vpmullq, vmulpd, d, a, b);
    case Op::kMin: return BY_TYPE(vpminsd, vminps, vpminsq, vminpd, d, a, b);
    case Op::kMax: return BY_TYPE(vpmaxsd, vmaxps, vpmaxsq, vmaxpd, d, a, b);
    case Op::kDiv: return BY_WIDTH(vdivps, vdivpd, d, a, b);
    case Op::kScale: return BY_WIDTH(vscalefps, vscalefpd, d, a, b);
    case Op::kAnd: return vandps(d, a, b);
    case Op::kOr: return vorps(d, a, b);
    case Op::kXor: return vxorps(d, a, b);
    case Op::kMulHalves: return vpmuludq(d, a, b);
    case Op::kMulHigh: {
      const Xmm even = scratch(0, bytes_of(inst.type));
      const Xmm odd = scratch(1, bytes_of(inst.type));
      vpsrlq(even, a, 32);
      vpsrlq(odd, b, 32);
      vpmuludq(odd, odd, even);
      vpmuludq(even, a, b);
      vshufps(d, even, odd, 0b11'01'11'01);
      return vshufps(d, d, d, 0b11'01'10'00);
    }
    default: unreachable("not a binary op");
  }
}

void Emitter::emit_shift(const Inst& inst) {
  const Xmm a = use(inst.in[0]);
  if (inst.op == Op::kRotate) return BY_WIDTH(vprold, vprolq, define(inst), a, inst.imm);
  if (const auto fixed = immediate(inst.in[1])) {
    const auto amount = static_cast<uint8_t>(std::min<uint32_t>(*fixed, 64));
    const Xmm d = define(inst);
    if (inst.op == Op::kShl) return BY_WIDTH(vpslld, vpsllq, d, a, amount);
    return inst.op == Op::kShr ? BY_WIDTH(vpsrld, vpsrlq, d, a, amount) : BY_WIDTH(vpsrad, vpsraq, d, a, amount);
  }
  const Source b = source(inst.in[1]);
  const Xmm d = define(inst);
  if (inst.op == Op::kShl) return BY_WIDTH(vpsllvd, vpsllvq, d, a, b);
  inst.op == Op::kShr ? BY_WIDTH(vpsrlvd, vpsrlvq, d, a, b) : BY_WIDTH(vpsravd, vpsravq, d, a, b);
}

// These instructions overwrite an operand, at best one that dies.
void Emitter::emit_fma(const Inst& inst) {
  vir::Id a = inst.in[0];
  vir::Id b = inst.in[1];
  const vir::Id c = inst.in[2];
  for (const vir::Id operand : {a, b, c}) registers_->find(operand);
  const auto over = [&](vir::Id operand) { return sized(registers_->define_over(operand), bytes_of(inst.type)); };
  if (inst.op == Op::kLogic) {
    const Xmm second = use(b);
    const Source third = source(c);
    return vpternlogd(over(a), second, third, inst.imm);
  }

  const auto is_spare = [&](vir::Id v) { return registers_->is_spare(v); };
  const auto signs = static_cast<vir::Signs>(inst.imm);
#define FMA(order, ...)                                                                                  \
  (signs == vir::Signs::kPlain           ? BY_WIDTH(vfmadd##order##ps, vfmadd##order##pd, __VA_ARGS__)   \
   : signs == vir::Signs::kNegateProduct ? BY_WIDTH(vfnmadd##order##ps, vfnmadd##order##pd, __VA_ARGS__) \
                                         : BY_WIDTH(vfmsub##order##ps, vfmsub##order##pd, __VA_ARGS__))
  if (is_spare(b) || registers_->find(a) == RegisterAllocator::kNone) std::swap(a, b);
  if (is_spare(c) || !is_spare(a)) {
    const Xmm first = use(a);
    const Source second = source(b);
    FMA(231, over(c), first, second);
  } else if (registers_->find(b) == RegisterAllocator::kNone) {
    const Xmm addend = use(c);
    const Source factor = source(b);
    FMA(132, over(a), addend, factor);
  } else {
    const Xmm factor = use(b);
    const Source addend = source(c);
    FMA(213, over(a), factor, addend);
  }
#undef FMA
}

void Emitter::emit_convert(const Inst& inst) {
  constexpr int kQuietRounding = 8;
  const Xmm a = use(inst.in[0]);
  const Xmm d = define(inst);
  const Xmm halves = scratch(0, 2 * lanes());
  switch (inst.op) {
    case Op::kSqrt: return BY_WIDTH(vsqrtps, vsqrtpd, d, a);
    case Op::kRound: return emit_round(d, a, kQuietRounding | static_cast<int>(inst.imm), is_wide(inst.type));
    case Op::kFromHalf: inst.imm ? vcvtps2ph(halves, a, 0) : pack_words(halves, a); return vcvtph2ps(d, halves);
    case Op::kToHalf: vcvtps2ph(halves, a, 0); return vpmovzxwd(d, halves);
    default: break;
  }
  switch (inst.operand) {
    case Type::kI32: return BY_TYPE(vmovaps, vcvtdq2ps, vpmovsxdq, vcvtdq2pd, d, a);
    case Type::kF32: return BY_TYPE(vcvttps2dq, vmovaps, vcvttps2qq, vcvtps2pd, d, a);
    case Type::kF64: return BY_TYPE(vcvttpd2dq, vcvtpd2ps, vcvttpd2qq, vmovaps, d, a);
    default: return BY_TYPE(pack_dwords, vcvtqq2ps, vmovaps, vcvtqq2pd, d, a);
  }
}

}  // namespace canter::cpu::x86
