// Activations that are rounded to bytes, and their products with the codes of weights, for AVX2, AVX-512 and NEON.
// Included once for each target, after <hwy/highway.h>.
#if defined(CANTER_BYTE_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_BYTE_PRODUCTS_INL_H
#undef CANTER_BYTE_PRODUCTS_INL_H
#else
#define CANTER_BYTE_PRODUCTS_INL_H
#endif

#include "cpu/kernels/blocks.h"
#include "cpu/kernels/dots-inl.h"

#if CANTER_IS_TUNED
HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

template <typename T, typename V>
HWY_INLINE Vec<T> as(V vector) {
  return hn::BitCast(Tag<T>(), vector);
}

// Rounds the numbers of a group to codes from -127 to 127. Each lane has the largest magnitude and the sum of its own.
class Rounding {
 public:
  HWY_INLINE Rounding(Vec<float> largest, Vec<float> sum) {
    const Tag<float> d;
    // Below this the reciprocal would overflow.
    largest = hn::Max(largest, hn::Set(d, 0x1p-120F));
    factor_ = hn::Div(hn::Set(d, 127), largest);
    scale_ = hn::MulAdd(sum, hn::Zero(d), hn::Div(largest, hn::Set(d, 127)));
  }

  // It is a NaN if a number is not finite.
  HWY_INLINE Vec<float> scale() const { return scale_; }

  // The codes of four numbers, as the bytes of each lane. Adds them to `sum`.
  HWY_INLINE Vec<int32_t> codes(const Vec<float>* four, Vec<int32_t>& sum) const {
    const Tag<int32_t> d;
    Vec<int32_t> all = hn::Zero(d);
    CANTER_UNROLL
    for (int j = 0; j < 4; ++j) {
      const Vec<int32_t> code = hn::NearestInt(hn::Mul(four[j], factor_));
      sum = hn::Add(sum, code);
      all = hn::Or(all, hn::ShiftLeftSame(hn::And(code, hn::Set(d, 255)), 8 * j));
    }
    return all;
  }

 private:
  Vec<float> factor_, scale_;
};

// Adds to `sums` the four products in each lane. With kInShorts the sums are pairs of 16 bits, for whole_sums. The
// weights are unsigned unless takes_signed_codes(kHow).
template <ByteProducts kHow>
HWY_INLINE Vec<int32_t> add_products(Vec<int32_t> weights, Vec<int32_t> vector, Vec<int32_t> sums) {
#if CANTER_IS_NEON
  if constexpr (kHow == ByteProducts::kBySignedDots) return add_signed_byte_dots(weights, vector, sums);
  // No code of the vector is -128, so 16 bits hold two products.
  const int8x16_t a = as<int8_t>(weights).raw, b = as<int8_t>(vector).raw;
  const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
  return Vec<int32_t>(vpadalq_s16(sums.raw, pairs));
#else
  if constexpr (kHow == ByteProducts::kByDots) return add_byte_dots(weights, vector, sums);
  if constexpr (kHow == ByteProducts::kBySigns) {
#if HWY_TARGET == HWY_AVX3
    vector = {_mm512_mask_sub_epi8(vector.raw, _mm512_movepi8_mask(weights.raw), _mm512_setzero_si512(), vector.raw)};
#else
    vector = {_mm256_sign_epi8(vector.raw, weights.raw)};
#endif
    weights = as<int32_t>(hn::Abs(as<int8_t>(weights)));
  }
  Vec<int32_t> pairs;
  if constexpr (kHow == ByteProducts::kInShorts) {
    asm("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0"
        : "+v"(sums.raw), "=&v"(pairs.raw)
        : "v"(weights.raw), "v"(vector.raw));
    return sums;
  }
  asm("vpmaddubsw %2, %1, %0" : "=v"(pairs.raw) : "v"(weights.raw), "v"(vector.raw));
  return add_i16_dots(pairs, as<int32_t>(hn::Set(Tag<int16_t>(), 1)), sums);
#endif
}

// The same with the four weights of one word in every lane.
template <ByteProducts kHow>
HWY_INLINE Vec<int32_t> add_products(int32_t weights, Vec<int32_t> vector, Vec<int32_t> sums) {
#if CANTER_IS_NEON
  if constexpr (kHow == ByteProducts::kBySignedDots) return add_signed_byte_dots(weights, vector, sums);
#endif
  return add_products<kHow>(hn::Set(Tag<int32_t>(), weights), vector, sums);
}

// `start` and what add_products has summed.
template <ByteProducts kHow>
HWY_INLINE Vec<int32_t> whole_sums(Vec<int32_t> sums, Vec<int32_t> start) {
  if constexpr (kHow != ByteProducts::kInShorts) return hn::Add(sums, start);
  return add_i16_dots(sums, as<int32_t>(hn::Set(Tag<int16_t>(), 1)), start);
}

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
