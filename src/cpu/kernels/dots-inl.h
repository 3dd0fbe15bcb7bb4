// The dot instructions, each of which adds to a 32-bit lane the products of the narrow elements in two others. Included
// once for each target, after <hwy/highway.h>.
#if defined(CANTER_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_DOTS_INL_H
#undef CANTER_DOTS_INL_H
#else
#define CANTER_DOTS_INL_H
#endif

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

// Every target has this one. Sums wrap.
HWY_INLINE Vec<int32_t> add_i16_dots(Vec<int32_t> a, Vec<int32_t> b, Vec<int32_t> sum) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  // In one statement, or the compiler would put the additions off and run out of registers.
  Vec<int32_t> products;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum.raw), "=&v"(products.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  const auto low = [](Vec<int32_t> x) HWY_ATTR { return hn::ShiftRight<16>(hn::ShiftLeft<16>(x)); };
  return hn::Add(hn::Add(sum, hn::Mul(low(a), low(b))), hn::Mul(hn::ShiftRight<16>(a), hn::ShiftRight<16>(b)));
#endif
}

// The others are in assembly, which saves compiling every kernel for more of Highway's targets.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
// Needs has_byte_dots().
HWY_INLINE Vec<int32_t> add_byte_dots(Vec<int32_t> unsigned_bytes, Vec<int32_t> signed_bytes, Vec<int32_t> sum) {
#if HWY_TARGET == HWY_AVX2
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(unsigned_bytes.raw), "x"(signed_bytes.raw));
#else
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
#endif
  return sum;
}
#endif

#if CANTER_IS_NEON
// Needs has_byte_dots().
HWY_INLINE Vec<int32_t> add_signed_byte_dots(Vec<int32_t> a, Vec<int32_t> b, Vec<int32_t> sum) {
  asm(CANTER_ALLOW_DOTS "sdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
  return sum;
}

// The same with one word of bytes for all lanes. Loading it as a float puts it straight into a vector register.
HWY_INLINE Vec<int32_t> add_signed_byte_dots(int32_t word, Vec<int32_t> b, Vec<int32_t> sum) {
  asm(CANTER_ALLOW_DOTS "sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sum.raw) : "w"(b.raw), "w"(std::bit_cast<float>(word)));
  return sum;
}
#endif

#if HWY_TARGET == HWY_AVX3
// Needs has_bf16_dots(). It takes subnormal operands and sums for zero.
HWY_INLINE Vec<float> add_bf16_dots(Vec<float> a, Vec<float> b, Vec<float> sum) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#endif

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
