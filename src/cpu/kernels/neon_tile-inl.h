// The microkernel's inner loop for NEON, whose instructions multiply a vector by one lane of another. Included once for
// each target, after <hwy/highway.h>.
//
// A tile fills all 32 registers: 24 sums, a vector for each of the 6 rows of A, and two for B. One of those is
// multiplied while the other is loaded. The arithmetic is volatile assembly, which keeps it in this order among the
// loads. A compiler's own order spills sums, and makes an in-order core wait. bench/arm_gemm.py checks the result.
#if defined(CANTER_NEON_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_NEON_TILE_INL_H
#undef CANTER_NEON_TILE_INL_H
#else
#define CANTER_NEON_TILE_INL_H
#endif

#include "cpu/kernels/microkernel-inl.h"

#if CANTER_IS_NEON
HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

// A load that stays where it is written. A compiler would join two into one load of a pair, and so delay the first.
template <typename T>
HWY_INLINE auto load_now(const T* from) {
  using Unaligned [[gnu::aligned(sizeof(T)), gnu::may_alias]] = decltype(Vec<T>::raw);
  const decltype(Vec<T>::raw) raw = *reinterpret_cast<const volatile Unaligned*>(from);
  return raw;
}

// What most instructions have in common. Each also has an add<kLane>(a, b, sum, pass), which adds to `sum` the products
// of each word of `b` and word kLane of `a`.
template <typename T>
struct LaneInstruction {
  using Word = T;
  // What a single word of A is loaded as, so that it goes straight to the first lane of a register.
  using Single = std::conditional_t<sizeof(T) == 8, double, float>;
  // The instructions that one product takes.
  static constexpr int kPasses = 1;
};

template <typename T>
struct MultiplyAdd : LaneInstruction<T> {
  template <int kLane, typename A>
  static HWY_INLINE void add(A a, Vec<T> b, Vec<T>& sum, int /*pass*/) {
    if constexpr (std::is_same_v<T, float>) {
      asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum.raw) : "w"(b.raw), "w"(a), "i"(kLane));
    } else if constexpr (std::is_same_v<T, double>) {
      asm volatile("fmla %0.2d, %1.2d, %2.d[%3]" : "+w"(sum.raw) : "w"(b.raw), "w"(a), "i"(kLane));
    } else {
      asm volatile("mla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum.raw) : "w"(b.raw), "w"(a), "i"(kLane));
    }
  }
};

// Goes along the depth of a tile in groups of kSteps, whose words of A are consecutive and take one load.
template <typename Instruction, int kSteps, int kRows, int kVectors>
class LaneWalk {
  using T = typename Instruction::Word;
  using A = std::conditional_t<kSteps == 1, typename Instruction::Single, decltype(Vec<T>::raw)>;

 public:
  // Takes the steps from `offset` to `end`, at least one group, and moves `terms.b` past them.
  static HWY_INLINE void add(TileTerms<T, kRows>& terms, const int64_t* offset, const int64_t* end,
                             Vec<T> (&sums)[kRows][kVectors]) {
    LaneWalk walk;
    CANTER_UNROLL
    for (int i = 0; i < kRows; ++i) walk.load_a(terms, i, *offset);
    walk.b_ = load_now(terms.b);
    while ((offset += kSteps) != end) walk.step<0, true>(terms, *offset, sums);
    walk.step<0, false>(terms, 0, sums);
  }

 private:
  HWY_INLINE void load_a(const TileTerms<T, kRows>& terms, int row, int64_t along) {
    const std::byte* const from = terms.a[row] + along * sizeof(T);
    if constexpr (kSteps > 1 || std::is_arithmetic_v<A>) {
      std::memcpy(&a_[row], from, sizeof(A));
    } else {
      T word;
      std::memcpy(&word, from, sizeof word);
      a_[row] = hn::Set(Tag<T>(), word).raw;
    }
  }

  // The steps of a group from kLane on. If another group follows, at the offset `next`, they load its first operands.
  template <int kLane, bool kHasNext>
  HWY_INLINE void step(TileTerms<T, kRows>& terms, int64_t next, Vec<T> (&sums)[kRows][kVectors]) {
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const bool ends_step = v == kVectors - 1, ends_group = ends_step && kLane == kSteps - 1;
      const Vec<T> b(b_);
      if (ends_step) terms.b += terms.b_stride;
      if (kHasNext || !ends_group) b_ = load_now(terms.b + (ends_step ? 0 : v + 1) * kLanes<T>);
      CANTER_UNROLL
      for (int i = 0; i < Instruction::kPasses * kRows; ++i) {
        const int row = i % kRows, pass = i / kRows;
        Instruction::template add<kLane>(a_[row], b, sums[row][v], pass);
        if (kHasNext && ends_group && pass == Instruction::kPasses - 1) load_a(terms, row, next);
      }
    }
    if constexpr (kLane + 1 < kSteps) step<kLane + 1, kHasNext>(terms, next, sums);
  }

  A a_[kRows];
  decltype(Vec<T>::raw) b_;
};

// The product for `multiply` that such an instruction makes.
template <typename Instruction>
struct ProductByLanes {
  using Word = typename Instruction::Word;

  template <int kRows, int kVectors>
  static HWY_INLINE void add_up(const BlockMatmul& matmul, TileTerms<Word, kRows> terms, Prefetcher& prefetcher,
                                Vec<Word> (&sums)[kRows][kVectors]) {
    const int64_t* const first = matmul.depth_offsets;
    const int64_t* const middle = first + (matmul.depth_is_in_fours ? matmul.depth & -kLanes<Word> : 0);
    add_bursts<kLanes<Word>>(terms, first, middle, prefetcher, sums);
    add_bursts<1>(terms, middle, first + matmul.depth, prefetcher, sums);
  }

 private:
  template <int kSteps, int kRows, int kVectors>
  static HWY_INLINE void add_bursts(TileTerms<Word, kRows>& terms, const int64_t* offset, const int64_t* end,
                                    Prefetcher& prefetcher, Vec<Word> (&sums)[kRows][kVectors]) {
    while (offset != end) {
      prefetcher.burst();
      const int64_t* const pause = offset + std::min(kStepsPerBurst, end - offset);
      LaneWalk<Instruction, kSteps, kRows, kVectors>::add(terms, offset, pause, sums);
      offset = pause;
    }
  }
};

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
