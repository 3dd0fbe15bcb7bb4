// The microkernel's product of bytes for has_byte_matrices(). Included once for each target, after <hwy/highway.h>.
//
// usmmla takes two steps of the depth for two rows and two columns, which is twice the work of a dot instruction. So
// the rows of a packed panel lie in pairs, 0 with 1 and 2 with 3, and each column has its two words together. An odd
// last row lies as usual.
#if defined(CANTER_NEON_BYTE_MATRICES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_NEON_BYTE_MATRICES_INL_H
#undef CANTER_NEON_BYTE_MATRICES_INL_H
#else
#define CANTER_NEON_BYTE_MATRICES_INL_H
#endif

#include "cpu/kernels/neon_tile-inl.h"

#if CANTER_IS_NEON
HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

// Writes `count` rows of `width` words as those from `row` on of a panel that has `depth` rows. It leaves the other
// half of a pair alone, which another thread may be writing.
inline void write_in_pairs(const int32_t* from, int64_t count, int64_t width, int32_t* panel, int64_t depth,
                           int64_t row) {
  for (const int64_t end = row + count; row < end; ++row, from += width) {
    int32_t* const pair = panel + (row & -2) * width;
    if (row == (depth & -2)) {
      std::copy_n(from, width, pair);
    } else if (row % 2 == 1 || row + 1 == end) {
      for (int64_t j = 0; j < width; ++j) pair[2 * j + row % 2] = from[j];
    } else {
      for (int64_t j = 0; j < width; j += kLanes<int32_t>)
        hn::StoreInterleaved2(load(from + j), load(from + width + j), Tag<int32_t>(), pair + 2 * j);
      ++row;
      from += width;
    }
  }
}

// Microkernel::pack, from the routine that makes rows of words.
template <void (*kCopyDown)(const MatrixView&, std::byte*, int64_t)>
void pack_in_pairs(const MatrixView& from, std::byte* packed, int64_t depth, int64_t row) {
  constexpr int64_t kGroup = 4, kMaxSweep = 256, kColumns = kPanelColumns<int32_t>;
  const int64_t sweep = from.column_stride == 1 && from.columns > kColumns ? kRowsPerSweep : kMaxSweep;
  alignas(kCacheLine) int32_t words[kMaxSweep / kGroup * kColumns];
  for (int64_t i = 0; i < from.rows; i += sweep) {
    for (int64_t j = 0; j < from.columns; j += kColumns) {
      const MatrixView part = from.block(i, j, std::min(sweep, from.rows - i), std::min(kColumns, from.columns - j));
      const int64_t width = round_up(part.columns, kLanes<int32_t>);
      kCopyDown(part, reinterpret_cast<std::byte*>(words), width);
      write_in_pairs(words, ceil_div(part.rows, kGroup), width, reinterpret_cast<int32_t*>(packed) + j * depth, depth,
                     row + i / kGroup);
    }
  }
}

// For `multiply`, with such a B.
template <bool kAIsSigned>
struct ProductOfByteMatrices {
  using Word = int32_t;

  template <int kRows, int kVectors>
  static HWY_INLINE void add_up(const BlockMatmul& matmul, TileTerms<Word, kRows> terms, Prefetcher& prefetcher,
                                Vec<Word> (&sums)[kRows][kVectors]) {
    const int64_t first_row = matmul.b.first_row, depth = matmul.depth;
    // The steps from `begin` to `end` are whole pairs.
    const int64_t begin = std::min(first_row % 2, depth), end = begin + ((depth - begin) & -2);
    if (matmul.depth_is_in_fours && begin == 0) {
      add_pairs<true>(terms, matmul.depth_offsets, begin, end, prefetcher, sums);
    } else {
      add_pairs<false>(terms, matmul.depth_offsets, begin, end, prefetcher, sums);
    }
    if (begin > 0) add_single(matmul, terms, 0, sums);
    if (end < depth) add_single(matmul, terms, end, sums);
  }

 private:
  // The words of a row of A for two steps.
  template <bool kAreAdjacent>
  static HWY_INLINE int32x2_t load_pair(const std::byte* row, int64_t first, int64_t second) {
    int32x2_t pair;
    if constexpr (kAreAdjacent) {
      std::memcpy(&pair, row + first * sizeof(Word), sizeof pair);
    } else {
      Word words[2];
      std::memcpy(&words[0], row + first * sizeof(Word), sizeof(Word));
      std::memcpy(&words[1], row + second * sizeof(Word), sizeof(Word));
      pair = int32x2_t{words[0], words[1]};
    }
    return pair;
  }

  // Sets `sums`. The unsigned operand comes first, and gives the rows of a square, so a signed A transposes it.
  template <bool kAreAdjacent, int kRows, int kVectors>
  static HWY_INLINE void add_pairs(const TileTerms<Word, kRows>& terms, const int64_t* offsets, int64_t step,
                                   int64_t end, Prefetcher& prefetcher, Vec<Word> (&sums)[kRows][kVectors]) {
    constexpr int kHigh = (kRows + 1) / 2, kWide = 2 * kVectors;
    const Tag<Word> d;
    Vec<Word> squares[kHigh][kWide];
    CANTER_UNROLL
    for (int i = 0; i < kHigh * kWide; ++i) squares[i / kWide][i % kWide] = hn::Zero(d);
    const Word* b = terms.b + step * terms.b_stride;
    while (step != end) {
      prefetcher.burst();
      const int64_t pause = std::min(step + kStepsPerBurst, end);
      do {
        const int64_t first = offsets[step], second = offsets[step + 1];
        int32x4_t a[kHigh], next = load_now(b);
        CANTER_UNROLL
        for (int i = 0; i < kHigh; ++i) {
          a[i] = vcombine_s32(load_pair<kAreAdjacent>(terms.a[2 * i], first, second),
                              load_pair<kAreAdjacent>(terms.a[std::min(2 * i + 1, kRows - 1)], first, second));
        }
        CANTER_UNROLL
        for (int v = 0; v < kWide; ++v) {
          const int32x4_t columns = next;
          if (v + 1 < kWide) next = load_now(b + (v + 1) * kLanes<Word>);
          CANTER_UNROLL
          for (int i = 0; i < kHigh; ++i) {
            int32x4_t square = squares[i][v].raw;  // GCC would keep an operand that is part of an array in memory.
            asm volatile(CANTER_ALLOW_DOTS "usmmla %0.4s, %1.16b, %2.16b"
                         : "+w"(square)
                         : "w"(kAIsSigned ? columns : a[i]), "w"(kAIsSigned ? a[i] : columns));
            squares[i][v].raw = square;
          }
        }
        b += kWide * kLanes<Word>;
      } while ((step += 2) != pause);
    }
    CANTER_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int row = i / kVectors, v = i % kVectors;
      const Vec<Word> left = squares[row / 2][2 * v], right = squares[row / 2][2 * v + 1];
      if constexpr (kAIsSigned) {
        sums[row][v] = row % 2 == 0 ? hn::ConcatEven(d, right, left) : hn::ConcatOdd(d, right, left);
      } else {
        sums[row][v] = row % 2 == 0 ? hn::ConcatLowerLower(d, right, left) : hn::ConcatUpperUpper(d, right, left);
      }
    }
  }

  // Adds a step whose partner is in another block of the depth, or that has none.
  template <int kRows, int kVectors>
  static HWY_INLINE void add_single(const BlockMatmul& matmul, const TileTerms<Word, kRows>& terms, int64_t step,
                                    Vec<Word> (&sums)[kRows][kVectors]) {
    const Tag<Word> d;
    const int64_t row = matmul.b.first_row + step, panel_rows = matmul.b.panel_stride / kPanelColumns<Word>;
    const Word* const pair = terms.b + (step - row % 2) * terms.b_stride;
    const int64_t along = matmul.depth_offsets[step];
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      Vec<Word> b = load(pair + v * kLanes<Word>);
      if (row < (panel_rows & -2)) {
        Vec<Word> even, odd;
        hn::LoadInterleaved2(d, pair + 2 * v * kLanes<Word>, even, odd);
        b = row % 2 == 0 ? even : odd;
      }
      CANTER_UNROLL
      for (int i = 0; i < kRows; ++i) {
        Word word = 0;
        std::memcpy(&word, terms.a[i] + along * sizeof word, sizeof word);
        const Vec<Word> a = hn::Set(d, word);
        asm(CANTER_ALLOW_DOTS "usdot %0.4s, %1.16b, %2.16b"
            : "+w"(sums[i][v].raw)
            : "w"(kAIsSigned ? b.raw : a.raw), "w"(kAIsSigned ? a.raw : b.raw));
      }
    }
  }
};

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
