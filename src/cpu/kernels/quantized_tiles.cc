// QuantizedTiles of encoded_tiles.h.
#include "cpu/kernels/encoded_tiles.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/quantized_tiles.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/byte_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

#if CANTER_IS_TUNED

constexpr int kSide = kLanes<float>, kRows = encoded_tile_rows(kVectorRegisters),
              kPanelVectors = encoded_panel_vectors(kVectorRegisters);
constexpr int kGroup = BlockRoutines::kQuantizedGroup, kWords = kGroup / 4;
// The rows of a group in a panel: its words of codes, the sums of the codes of each half, and its scale.
constexpr int kSumRow = kWords, kScaleRow = kWords + 2, kGroupRows = QuantizedTiles::kGroupRows;

void quantize(const float* panel, int64_t columns, int64_t depth, int32_t* to) {
  const Tag<float> d;
  for (int64_t first = 0; first < depth; first += kGroup, to += kGroupRows * columns) {
    for (int64_t j = 0; j < columns; j += kSide) {
      Vec<float> numbers[kGroup], largest = hn::Zero(d), sum = hn::Zero(d);
      for (int p = 0; p < kGroup; ++p) {
        numbers[p] = first + p < depth ? load(panel + (first + p) * columns + j) : hn::Zero(d);
        largest = hn::Max(largest, hn::Abs(numbers[p]));
        sum = hn::Add(sum, numbers[p]);
      }
      const Rounding rounding(largest, sum);
      for (int half = 0; half < 2; ++half) {
        Vec<int32_t> total = hn::Zero(Tag<int32_t>());
        for (int word = half * kWords / 2; word < (half + 1) * kWords / 2; ++word)
          store(rounding.codes(numbers + 4 * word, total), to + word * columns + j);
        store(total, to + (kSumRow + half) * columns + j);
      }
      store(as<int32_t>(rounding.scale()), to + kScaleRow * columns + j);
    }
  }
}

// The exact sums of kCount words of each row, from `word` on, times a group of the panel.
template <ByteProducts kHow, int kVectors, int kCount>
HWY_INLINE void multiply_words(const UnpackedRow* rows, int64_t word, const int32_t* codes,
                               Vec<int32_t> (&tile)[kRows][kVectors]) {
  const Tag<int32_t> d;
  CANTER_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) tile[i / kVectors][i % kVectors] = hn::Zero(d);
#pragma GCC unroll 2
  for (int step = 0; step < kCount; ++step, codes += kVectors * kSide) {
    Vec<int32_t> x[kVectors];
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) x[v] = load(codes + v * kSide);
    CANTER_UNROLL
    for (int i = 0; i < kRows; ++i) {
      int32_t four = 0;
      std::memcpy(&four, rows[i].codes + 4 * (word + step), sizeof four);
      CANTER_UNROLL
      for (int v = 0; v < kVectors; ++v) tile[i][v] = add_products<kHow>(four, x[v], tile[i][v]);
    }
  }
}

// kParts scales of the weights share one of the vectors.
template <ByteProducts kHow, int kParts, int kVectors>
void multiply(const UnpackedRow* rows, const BlockRoutines& routines, const int32_t* panel, int64_t columns,
              int64_t depth, float* sums, int64_t sum_stride) {
  if constexpr (kVectors > 1) {
    if (columns < kVectors * kSide)
      return multiply<kHow, kParts, kVectors - 1>(rows, routines, panel, columns, depth, sums, sum_stride);
  }
  constexpr int kWidth = kVectors * kSide, kCount = kWords / kParts;
  const Tag<float> d;
  const Vec<int32_t> less_bias = hn::Set(Tag<int32_t>(), takes_signed_codes(kHow) ? 0 : -routines.bias);
  const bool has_offsets = routines.has_offsets;
  for (int64_t word = 0; word < depth / 4; word += kCount) {
    const int32_t* const group = panel + word / kWords * kGroupRows * kWidth;
    const int part = kParts == 1 ? 0 : word / kCount % kParts;
    Vec<int32_t> tile[kRows][kVectors];
    multiply_words<kHow, kVectors, kCount>(rows, word, group + part * kCount * kWidth, tile);
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      Vec<int32_t> total = load(group + (kSumRow + part) * kWidth + v * kSide);
      if constexpr (kParts == 1) total = hn::Add(total, load(group + (kSumRow + 1) * kWidth + v * kSide));
      const Vec<float> scale = as<float>(load(group + kScaleRow * kWidth + v * kSide));
      const Vec<int32_t> start = hn::Mul(total, less_bias);
      if (has_offsets) {
        const Vec<float> wide_total = hn::ConvertTo(d, total);
        CANTER_UNROLL
        for (int i = 0; i < kRows; ++i) {
          const Vec<float> sum =
              hn::MulAdd(hn::ConvertTo(d, whole_sums<kHow>(tile[i][v], start)), hn::Set(d, rows[i].scales[word]),
                         hn::Mul(wide_total, hn::Set(d, rows[i].offsets[word])));
          float* const to = sums + i * sum_stride + v * kSide;
          store(hn::MulAdd(sum, scale, load(to)), to);
        }
        continue;
      }
      CANTER_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const Vec<float> sum =
            hn::Mul(hn::ConvertTo(d, whole_sums<kHow>(tile[i][v], start)), hn::Set(d, rows[i].scales[word]));
        float* const to = sums + i * sum_stride + v * kSide;
        store(hn::MulAdd(sum, scale, load(to)), to);
      }
    }
  }
}

template <ByteProducts kHow>
QuantizedTiles tiles_for(bool has_short_groups) {
  return {&quantize, has_short_groups ? &multiply<kHow, 2, kPanelVectors> : &multiply<kHow, 1, kPanelVectors>};
}

QuantizedTiles quantized_tiles(ByteProducts how, bool has_short_groups) {
#if CANTER_IS_NEON
  return how == ByteProducts::kBySignedDots ? tiles_for<ByteProducts::kBySignedDots>(has_short_groups)
                                            : tiles_for<ByteProducts::kByWidening>(has_short_groups);
#else
  switch (how) {
    case ByteProducts::kByDots: return tiles_for<ByteProducts::kByDots>(has_short_groups);
    case ByteProducts::kInShorts: return tiles_for<ByteProducts::kInShorts>(has_short_groups);
    case ByteProducts::kByPairs: return tiles_for<ByteProducts::kByPairs>(has_short_groups);
    default: return tiles_for<ByteProducts::kBySigns>(has_short_groups);
  }
#endif
}

#else
QuantizedTiles quantized_tiles(ByteProducts, bool) { return {}; }
#endif

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

QuantizedTiles QuantizedTiles::get(Isa isa, const WeightFormat& format) {
  const int64_t group = format.has_blocks() ? layout_of(format.encoding).group : int64_t{1} << format.group_bits;
  return CANTER_FOR_ISA(isa, quantized_tiles)(BlockRoutines::get(isa, format).byte_products,
                                              group != 0 && group < BlockRoutines::kQuantizedGroup);
}

}  // namespace canter::cpu
#endif
