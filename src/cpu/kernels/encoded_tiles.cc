#include "cpu/kernels/encoded_tiles.h"

#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/encoded_tiles.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

constexpr int kSide = kLanes<float>, kRows = encoded_tile_rows(kVectorRegisters),
              kPanelVectors = encoded_panel_vectors(kVectorRegisters);

template <int kVectors>
void multiply(const float* weights, const float* panel, int64_t columns, int64_t depth, float* sums,
              int64_t sum_stride) {
  if constexpr (kVectors > 1) {
    if (columns < kVectors * kSide) return multiply<kVectors - 1>(weights, panel, columns, depth, sums, sum_stride);
  }
  const Tag<float> d;
  Vec<float> tile[kRows][kVectors];
  CANTER_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) tile[i / kVectors][i % kVectors] = hn::Zero(d);
  for (const float* const end = weights + depth; weights != end; ++weights, panel += kVectors * kSide) {
    Vec<float> x[kVectors];
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) x[v] = load(panel + v * kSide);
    CANTER_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const Vec<float> weight = hn::Set(d, weights[i * UnpackedRow::kDepth]);
      CANTER_UNROLL
      for (int v = 0; v < kVectors; ++v) tile[i][v] = hn::MulAdd(weight, x[v], tile[i][v]);
    }
  }
  CANTER_UNROLL
  for (int i = 0; i < kRows; ++i) {
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      float* to = sums + i * sum_stride + v * kSide;
      store(hn::Add(load(to), tile[i][v]), to);
    }
  }
}

bool write_transposed(const float* sums, int64_t sum_stride, int64_t rows, int64_t columns, float* to,
                      int64_t to_stride) {
  const Tag<float> d;
  Vec<float> zeros = hn::Zero(d);
  for (int64_t j = 0; j < columns; j += kSide) {
    for (int64_t i = 0; i < rows; i += kSide) {
      Vec<float> square[kSide];
      CANTER_UNROLL
      for (int v = 0; v < kSide; ++v) square[v] = load(sums + (i + v) * sum_stride + j);
      transpose<float>(square);
      const int64_t count = std::min<int64_t>(kSide, rows - i);
      Vec<float> products = hn::Zero(d);
      CANTER_UNROLL
      for (int v = 0; v < kSide; ++v) {
        if (j + v >= columns) continue;
        store_up_to(square[v], to + (j + v) * to_stride + i, count);
        products = hn::Or(products, hn::Mul(square[v], hn::Zero(d)));
      }
      zeros = hn::Or(zeros, hn::IfThenElseZero(hn::FirstN(d, count), products));
    }
  }
  return hn::AllTrue(d, hn::Eq(zeros, hn::Zero(d)));
}

float dot(const float* weights, const float* vector, int64_t depth) {
  constexpr int kRun = 16, kChains = kRun / kSide;
  const Tag<float> d;
  Vec<float> sums[kChains];
  CANTER_UNROLL
  for (Vec<float>& sum : sums) sum = hn::Zero(d);
  for (int64_t p = 0; p < depth; p += kRun) {
    CANTER_UNROLL
    for (int v = 0; v < kChains; ++v)
      sums[v] = hn::MulAdd(load(weights + p + v * kSide), load(vector + p + v * kSide), sums[v]);
  }
  for (int v = 1; v < kChains; ++v) sums[0] = hn::Add(sums[0], sums[v]);
  return hn::GetLane(hn::SumOfLanes(d, sums[0]));
}

const EncodedTiles& encoded_tiles() {
  static constexpr EncodedTiles kTiles{kSide, kRows, kPanelVectors * kSide, &multiply<kPanelVectors>, &write_transposed,
                                       &dot};
  return kTiles;
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

const EncodedTiles& EncodedTiles::get(Isa isa) { return CANTER_FOR_ISA(isa, encoded_tiles)(); }

}  // namespace canter::cpu
#endif
