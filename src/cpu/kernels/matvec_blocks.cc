// Matvec's routines for a matrix in blocks that EncodedMatmulKernel does not take, such as one whose blocks run along
// the result.
#include <cmath>

#include "cpu/kernels/blocks.h"
#include "cpu/kernels/encoded_tiles.h"
#include "cpu/kernels/matvec.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/matvec_blocks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// So many numbers are decoded, prepared or summed on the stack at a time. It is whole blocks of any encoding.
constexpr int64_t kStretch = 1024;

// The lines of a matrix whose blocks run along its rows.
EncodedRows rows_of(const MatrixView& matrix) {
  return {{matrix.encoding},
          matrix.data + bytes_before(matrix.encoding, matrix.first),
          matrix.rows,
          matrix.columns,
          bytes_before(matrix.encoding, matrix.row_stride)};
}

// For blocks that run down the columns.
void dot_columns(const float* vector, const MatrixView& matrix, float* sums) {
  const BlockRoutines routines = BlockRoutines::get(kIsa, {matrix.encoding});
  const RunDecoder decode(kIsa, matrix.encoding);
  const EncodedTiles& tiles = EncodedTiles::get(kIsa);
  alignas(kCacheLine) std::byte prepared[BlockRoutines::prepared_bytes(kStretch)];
  alignas(kCacheLine) float quick[kStretch], column[kStretch];
  for (int64_t first = 0; first < matrix.rows; first += kStretch) {
    const int64_t depth = std::min(kStretch, matrix.rows - first);
    if (routines.dot) routines.prepare(vector + first, depth, prepared);
    for (int64_t j = 0; j < matrix.columns; j += kStretch) {
      const MatrixView part = matrix.block(first, j, depth, std::min(kStretch, matrix.columns - j));
      if (routines.dot) routines.dot(rows_of(part.transposed()), prepared, quick, 0);
      for (int64_t i = 0; i < part.columns; ++i) {
        if (!routines.dot || !std::isfinite(quick[i])) {
          decode(part.data, part.first + i * part.column_stride, depth, column);
          quick[i] = tiles.dot(column, vector + first, depth);
        }
        sums[j + i] += quick[i];
      }
    }
  }
}

// A routine that takes the vectors one by one, while a task's part of the matrix is in the cache.
template <void (*kForOne)(const float*, const MatrixView&, float*), int kVectors>
void one_by_one(const std::byte* vectors, int64_t vector_stride, const MatrixView& matrix, std::byte* sums,
                int64_t sum_stride, const std::byte* /*end*/) {
  for (int i = 0; i < kVectors; ++i)
    kForOne(reinterpret_cast<const float*>(vectors) + i * vector_stride, matrix,
            reinterpret_cast<float*>(sums) + i * sum_stride);
}

#if CANTER_IS_TUNED

// For one unit of some rows, the sums of each row times its factor, by the place of a code in its lane.
template <typename Format, int kVectors>
struct UnitSums {
  static constexpr int kParts = Format::kUnit / kLanes<float>;

  HWY_INLINE void start_row(int64_t row) { factors = vectors + row; }

  HWY_INLINE void operator()(int64_t first, const Step& step) {
    const Tag<float> d;
    const Vec<float> down = hn::Set(d, 1 / kTopByte);
    const Vec<float> scale = Format::kHasTinyScales ? step.scale : hn::Mul(step.scale, down);
    Vec<float> codes[4];
    widen_by_place(signed_codes<Format>(step), codes);
    CANTER_UNROLL
    for (int j = 0; j < 4; ++j) {
      const Vec<float> code = Format::kHasTinyScales ? hn::Mul(codes[j], down) : codes[j];
      const Vec<float> weight = Format::kHasOffsets ? hn::MulAdd(scale, code, step.offset) : hn::Mul(scale, code);
      CANTER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Vec<float>& total = totals[v][first / kLanes<float> + j];
        total = hn::MulAdd(hn::Set(d, factors[v * vector_stride]), weight, total);
      }
    }
  }

  const float *vectors, *factors;
  int64_t vector_stride;
  Vec<float> totals[kVectors][kParts];
};

// For blocks that run along the rows.
template <typename Format, int kVectors>
HWY_NOINLINE void add_rows(const EncodedRows& rows, const float* vectors, int64_t vector_stride, float* sums,
                           int64_t sum_stride) {
  // These rows repay putting their sums in order.
  constexpr int64_t kRowsAtOnce = 16;
  const Tag<float> d;
  RowReader<Format> reader(rows);
  for (int64_t row = 0; row < rows.count; row += kRowsAtOnce) {
    for (int64_t first = 0; first < rows.depth; first += Format::kUnit) {
      UnitSums<Format, kVectors> take{vectors, vectors, vector_stride};
      CANTER_UNROLL
      for (int i = 0; i < kVectors * take.kParts; ++i) take.totals[i / take.kParts][i % take.kParts] = hn::Zero(d);
      reader.read_down(row, std::min(rows.count, row + kRowsAtOnce), first, take);
      alignas(kCacheLine) float in_order[kVectors][Format::kUnit];
      CANTER_UNROLL
      for (int i = 0; i < kVectors * take.kParts; i += 4) {
        const Vec<float>* parts = &take.totals[i / take.kParts][i % take.kParts];
        hn::StoreInterleaved4(parts[0], parts[1], parts[2], parts[3], d,
                              &in_order[i / take.kParts][i % take.kParts * kLanes<float>]);
      }
      for (int v = 0; v < kVectors; ++v) {
        float* const to = sums + v * sum_stride + first;
        for (int64_t j = 0; j < std::min<int64_t>(Format::kUnit, rows.depth - first); j += kLanes<float>)
          store(hn::Add(load(to + j), load(in_order[v] + j)), to + j);
      }
    }
  }
}

// Vectors go in pairs, whose sums fit the registers of AVX2 too.
template <int kVectors, int... kIndex>
void add_rows_of_any(const MatrixView& matrix, const float* vectors, int64_t vector_stride, float* sums,
                     int64_t sum_stride, std::integer_sequence<int, kIndex...>) {
  for (int64_t v = 0; v < kVectors; v += 2) {
    const auto routines =
        v + 1 < kVectors ? std::array{&add_rows<Blocks<kIndex>, 2>...} : std::array{&add_rows<Blocks<kIndex>, 1>...};
    routines[layout_index(matrix.encoding)](rows_of(matrix), vectors + v * vector_stride, vector_stride,
                                            sums + v * sum_stride, sum_stride);
  }
}

template <int kVectors>
void add_rows(const std::byte* vectors, int64_t vector_stride, const MatrixView& matrix, std::byte* sums,
              int64_t sum_stride, const std::byte* /*end*/) {
  add_rows_of_any<kVectors>(matrix, reinterpret_cast<const float*>(vectors), vector_stride,
                            reinterpret_cast<float*>(sums), sum_stride,
                            std::make_integer_sequence<int, std::size(kBlockLayouts)>());
}

template <int kVectors>
constexpr Matvec::Routine kAddRows = &add_rows<kVectors>;

#else

void add_rows(const float* vector, const MatrixView& matrix, float* sums) {
  const RunDecoder decode(kIsa, matrix.encoding);
  alignas(kCacheLine) float row[kStretch];
  for (int64_t p = 0; p < matrix.rows; ++p) {
    const Vec<float> factor = hn::Set(Tag<float>(), vector[p]);
    for (int64_t first = 0; first < matrix.columns; first += kStretch) {
      const int64_t count = std::min(kStretch, matrix.columns - first);
      decode(matrix.data, matrix.first + p * matrix.row_stride + first, count, row);
      for (int64_t j = 0; j < count; j += kLanes<float>)
        store(hn::MulAdd(factor, load(row + j), load(sums + first + j)), sums + first + j);
    }
  }
}

template <int kVectors>
constexpr Matvec::Routine kAddRows = &one_by_one<add_rows, kVectors>;

#endif

template <int kVectors>
Matvec::Routine routine_for(int64_t vectors, bool contiguous_rows) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return routine_for<kVectors - 1>(vectors, contiguous_rows);
  }
  return contiguous_rows ? kAddRows<kVectors> : &one_by_one<dot_columns, kVectors>;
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
