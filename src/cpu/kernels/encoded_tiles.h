#pragma once

#include <cstdint>

#include "cpu/kernels/blocks.h"

// The arithmetic of an encoded matmul on rows of weights that have been decoded. Lanes run along the vectors, so the
// weights need no transposing: only the vectors and the sums do, which are far fewer.
namespace canter::cpu {

// A tile has 24 sums in the 32 registers of AVX-512 or NEON, or else 12. Eight rows keep the multipliers busy even with
// one register of vectors.
constexpr int encoded_tile_rows(int registers) { return registers == 32 ? 8 : 6; }
constexpr int encoded_panel_vectors(int registers) { return registers == 32 ? 3 : 2; }

struct EncodedTiles {
  static const EncodedTiles& get(Isa isa);

  int64_t lanes, rows, panel_columns;

  // Adds to `rows` rows of `sums`. The weights' rows are UnpackedRow::kDepth apart, and the panel's have `columns`
  // numbers, in whole registers.
  void (*multiply)(const float* weights, const float* panel, int64_t columns, int64_t depth, float* sums,
                   int64_t sum_stride);
  // Writes the transpose of `sums`, which is filled up to whole registers both ways. Says whether all are finite.
  bool (*write_transposed)(const float* sums, int64_t sum_stride, int64_t rows, int64_t columns, float* to,
                           int64_t to_stride);
  // `depth` is a multiple of 16.
  float (*dot)(const float* weights, const float* vector, int64_t depth);
};

// The same for rows that are only unpacked, and vectors that are rounded to bytes. They are null where
// BlockRoutines::unpack is.
struct QuantizedTiles {
  // A quantized panel has so many rows of words for each group of the depth.
  static constexpr int64_t kGroupRows = 11;

  static QuantizedTiles get(Isa isa, const WeightFormat& format);

  void (*quantize)(const float* panel, int64_t columns, int64_t depth, int32_t* to);
  // A sum that is not finite may be wrong.
  void (*multiply)(const UnpackedRow* rows, const BlockRoutines& routines, const int32_t* panel, int64_t columns,
                   int64_t depth, float* sums, int64_t sum_stride);
};

}  // namespace canter::cpu
