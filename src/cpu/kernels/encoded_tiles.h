#pragma once

#include <cstdint>

#include "cpu/machine/isa.h"

// The arithmetic of an encoded matmul on rows of weights that have been decoded. Lanes run along the vectors, so the
// weights need no transposing: only the vectors and the sums do, which are far fewer.
namespace canter::cpu {

struct EncodedTiles {
  // Rows are decoded this deep at a time: whole blocks of any encoding, and with `rows` rows most of an L1 cache.
  static constexpr int64_t kDepth = 768;

  static const EncodedTiles& get(Isa isa);

  int64_t lanes, rows, panel_columns;

  // Sets or adds to `rows` rows of `sums`. The weights' rows are kDepth apart, and the panel's have `columns` numbers,
  // in whole registers.
  void (*multiply)(const float* weights, const float* panel, int64_t columns, int64_t depth, bool adds, float* sums,
                   int64_t sum_stride);
  // Writes the transpose of `sums`, which is filled up to whole registers both ways.
  void (*write_transposed)(const float* sums, int64_t sum_stride, int64_t rows, int64_t columns, float* to,
                           int64_t to_stride);
  // `depth` is a multiple of 16.
  float (*dot)(const float* weights, const float* vector, int64_t depth);
};

}  // namespace canter::cpu
