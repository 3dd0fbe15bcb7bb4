// Matvec's routines for a matrix in blocks that EncodedMatmulKernel does not take, such as one whose blocks run along
// the result. A stretch of a line is decoded into the cache at a time.
#include "cpu/kernels/blocks.h"
#include "cpu/kernels/encoded_tiles.h"
#include "cpu/kernels/matvec.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/matvec_blocks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kStretch = 1024;

// For blocks that run along the rows.
template <int kVectors>
void add_rows(const std::byte* vector_bytes, int64_t vector_stride, const MatrixView& matrix, std::byte* sum_bytes,
              int64_t sum_stride, const std::byte* /*end*/) {
  const RunDecoder decode(kIsa, matrix.encoding);
  alignas(kCacheLine) float row[kStretch];
  for (int64_t p = 0; p < matrix.rows; ++p) {
    for (int64_t first = 0; first < matrix.columns; first += kStretch) {
      const int64_t count = std::min(kStretch, matrix.columns - first);
      decode(matrix.data, matrix.first + p * matrix.row_stride + first, count, row);
      for (int i = 0; i < kVectors; ++i) {
        const Vec<float> factor =
            hn::Set(Tag<float>(), reinterpret_cast<const float*>(vector_bytes)[i * vector_stride + p]);
        float* const sums = reinterpret_cast<float*>(sum_bytes) + i * sum_stride + first;
        for (int64_t j = 0; j < count; j += kLanes<float>)
          store(hn::MulAdd(factor, load(row + j), load(sums + j)), sums + j);
      }
    }
  }
}

// For blocks that run down the columns.
template <int kVectors>
void dot_columns(const std::byte* vector_bytes, int64_t vector_stride, const MatrixView& matrix, std::byte* sum_bytes,
                 int64_t sum_stride, const std::byte* /*end*/) {
  const RunDecoder decode(kIsa, matrix.encoding);
  const EncodedTiles& tiles = EncodedTiles::get(kIsa);
  alignas(kCacheLine) float column[kStretch];
  for (int64_t j = 0; j < matrix.columns; ++j) {
    for (int64_t first = 0; first < matrix.rows; first += kStretch) {
      const int64_t count = std::min(kStretch, matrix.rows - first);
      decode(matrix.data, matrix.first + j * matrix.column_stride + first, count, column);
      for (int i = 0; i < kVectors; ++i) {
        reinterpret_cast<float*>(sum_bytes)[i * sum_stride + j] +=
            tiles.dot(column, reinterpret_cast<const float*>(vector_bytes) + i * vector_stride + first, count);
      }
    }
  }
}

template <int kVectors>
Matvec::Routine routine_for(int64_t vectors, bool contiguous_rows) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return routine_for<kVectors - 1>(vectors, contiguous_rows);
  }
  return contiguous_rows ? &add_rows<kVectors> : &dot_columns<kVectors>;
}

Matvec::Routine blocks_routine(int64_t vectors, bool contiguous_rows) {
  return routine_for<Matvec::kMaxVectors>(vectors, contiguous_rows);
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

Matvec::Routine Matvec::routine_for_blocks(Isa isa, int64_t vectors, bool contiguous_rows) {
  return CANTER_FOR_ISA(isa, blocks_routine)(vectors, contiguous_rows);
}

}  // namespace canter::cpu
#endif
