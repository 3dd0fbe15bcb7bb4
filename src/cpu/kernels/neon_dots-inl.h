// The microkernel's products of narrow elements on NEON, each with the form in which it wants B packed. Included once
// for each target, after <hwy/highway.h>.
//
// The instructions beyond ARMv8.0 are in assembly, so that no other code can come to need them.
#if defined(CANTER_NEON_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_NEON_DOTS_INL_H
#undef CANTER_NEON_DOTS_INL_H
#else
#define CANTER_NEON_DOTS_INL_H
#endif

#include "cpu/kernels/neon_tile-inl.h"

#if CANTER_IS_NEON
HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

// For ARMv8.0, with words of two bytes that are widened to 16 bits.
struct WideningMultiplyAdd : LaneInstruction<int32_t> {
  // A lane of 16 bits must be in the first 16 registers, and Clang can ask that only for a whole vector.
  using Single = int32x4_t;
  static constexpr int kPasses = 2;

  template <int kLane>
  static HWY_INLINE void add(int32x4_t a, Vec<Word> b, Vec<Word>& sum, int pass) {
    if (pass == 0) {
      asm volatile("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sum.raw) : "w"(b.raw), "x"(a), "i"(2 * kLane));
    } else {
      asm volatile("smlal2 %0.4s, %1.8h, %2.h[%3]" : "+w"(sum.raw) : "w"(b.raw), "x"(a), "i"(2 * kLane + 1));
    }
  }

  // The first elements of the four words, and then the second ones.
  static HWY_INLINE Vec<Word> packed(Vec<Word> words) {
    const int16x8_t halves = vreinterpretq_s16_s32(words.raw);
    return Vec<Word>(vreinterpretq_s32_s16(
        vcombine_s16(vget_low_s16(vuzp1q_s16(halves, halves)), vget_low_s16(vuzp2q_s16(halves, halves)))));
  }
};

// Needs has_byte_dots(). sdot and udot take two operands of one kind, so packing turns B's bytes into the kind of A's.
// That moves each by 128, which multiply_flipped takes back.
template <bool kAIsSigned>
struct ByteDot : LaneInstruction<int32_t> {
  template <int kLane, typename A>
  static HWY_INLINE void add(A a, Vec<Word> b, Vec<Word>& sum, int /*pass*/) {
    if constexpr (kAIsSigned) {
      asm volatile(CANTER_ALLOW_DOTS "sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum.raw) : "w"(b.raw), "w"(a), "i"(kLane));
    } else {
      asm volatile(CANTER_ALLOW_DOTS "udot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum.raw) : "w"(b.raw), "w"(a), "i"(kLane));
    }
  }

  static HWY_INLINE Vec<Word> packed(Vec<Word> words) {
    return hn::Xor(words, hn::Set(Tag<Word>(), static_cast<Word>(0x80808080)));
  }
};

// The sum of the bytes of a row of A.
template <bool kAIsSigned>
HWY_INLINE uint32_t sum_of_row(const BlockMatmul& matmul, int64_t row) {
  const Tag<int32_t> d;
  const Vec<int32_t> ones = hn::Set(d, 0x01010101);
  const std::byte* const a = matmul.a + matmul.row_offsets[row] * sizeof(int32_t);
  Vec<int32_t> sums = hn::Zero(d);
  const auto add = [&](int64_t step, int64_t count) HWY_ATTR {
    Vec<int32_t> words = hn::Zero(d);
    std::memcpy(&words.raw, a + matmul.depth_offsets[step] * sizeof(int32_t), count * sizeof(int32_t));
    ByteDot<kAIsSigned>::template add<0>(ones.raw, words, sums, 0);
  };
  int64_t step = 0;
  for (; matmul.depth_is_in_fours && step + 4 <= matmul.depth; step += 4) add(step, 4);
  for (; step < matmul.depth; ++step) add(step, 1);
  return vaddvq_u32(vreinterpretq_u32_s32(sums.raw));
}

// sum a b = sum a (b - 128) + 128 sum a, for a signed A. For an unsigned one the two signs change.
template <bool kAIsSigned>
void multiply_flipped(const BlockMatmul& matmul) {
  multiply<ProductByLanes<ByteDot<kAIsSigned>>>(matmul);
  const uint32_t factor = kAIsSigned == (matmul.update != Update::kSubtract) ? 128 : -128;
  for (int64_t i = 0; i < matmul.rows; ++i) {
    const Vec<uint32_t> missing = hn::Set(Tag<uint32_t>(), factor * sum_of_row<kAIsSigned>(matmul, i));
    uint32_t* c = reinterpret_cast<uint32_t*>(matmul.c) + i * matmul.c_row_stride;
    int64_t left = matmul.columns;
    for (; left >= kLanes<uint32_t>; left -= kLanes<uint32_t>, c += kLanes<uint32_t>)
      store(hn::Add(load(c), missing), c);
    store_first(hn::Add(load_first(c, left), missing), c, left);
  }
}

// Needs has_bf16_dots(). Whatever the thread's mode, it takes subnormal operands and sums for zero, and rounds to odd.
struct Bf16Dot : LaneInstruction<float> {
  template <int kLane, typename A>
  static HWY_INLINE void add(A a, Vec<Word> b, Vec<Word>& sum, int /*pass*/) {
    asm volatile(CANTER_ALLOW_DOTS "bfdot %0.4s, %1.8h, %2.2h[%3]" : "+w"(sum.raw) : "w"(b.raw), "w"(a), "i"(kLane));
  }
};

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
