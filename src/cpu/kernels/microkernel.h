#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/encoding.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

// The vector code under matmuls, convolutions and factorizations: multiplying blocks that fit in the caches,
// and copying operands into the form for that. All on the calling thread.
//
// The microkernel goes along the depth by words, which have the size of a sum. A word is one element, or for the dot
// instructions a group of two or four narrow ones. Depths, strides and offsets count words, except in a MatrixView.
namespace canter::cpu {

// The microkernel keeps a tile of C in registers: this many rows, by one panel of columns.
inline constexpr int64_t kTileRows = 6;

// A matrix in memory, of f64, f32, bf16, f16, 8-bit or 32-bit integers, or in blocks that stay encoded.
//
// With a complex type, it stands for a real matrix with twice the rows and columns of the one in memory, and those are
// what it counts. Each stored row x is followed by i * x. Then the two parts of an element of a complex A are just two
// steps along the depth of a real matmul. Blocks start and end at even places.
struct MatrixView {
  const std::byte* data;
  ElementType type;
  int64_t rows, columns, row_stride, column_stride;
  // With blocks, `data` is the start of one, and the matrix begins `first` elements on.
  Encoding encoding = Encoding::kDense;
  int64_t first = 0;

  // The same shape, `elements` further on.
  MatrixView advanced(int64_t elements) const {
    MatrixView view = *this;
    if (encoding == Encoding::kDense) {
      view.data += elements * (byte_width(type) >> (is_complex(type) ? 1 : 0));
    } else {
      view.first += elements;
    }
    return view;
  }
  MatrixView block(int64_t row, int64_t column, int64_t block_rows, int64_t block_columns) const {
    MatrixView view = advanced(row * row_stride + column * column_stride);
    view.rows = block_rows;
    view.columns = block_columns;
    return view;
  }
  MatrixView transposed() const { return {data, type, columns, rows, column_stride, row_stride, encoding, first}; }
};

// Memory that will be read soon: `runs` stretches of `run_bytes` bytes that start `stride_bytes` apart.
struct Upcoming {
  const std::byte* data = nullptr;
  int64_t runs = 0, run_bytes = 0, stride_bytes = 0;

  // Nothing if neither the rows nor the columns are contiguous.
  static Upcoming of(const MatrixView& matrix);
};

// B as panels of Microkernel::panel_columns columns. Rows are read in whole vectors, also in a narrower last panel.
struct Panels {
  const std::byte* data;
  int64_t panel_stride;
  int64_t row_stride;     // Zero if B is packed: each panel's rows are then as long as its whole vectors.
  int64_t first_row = 0;  // Of each panel.
};

enum class Update : uint8_t { kAssign, kAdd, kSubtract };

// C[i, j] is updated with the sum over p, in order, of a[row_offsets[i] + depth_offsets[p]] * B[p, j]. The two tables
// describe a matrix with any strides, and just as well the overlapping windows of a convolution.
struct BlockMatmul {
  int64_t rows, columns, depth;
  const std::byte* a;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  Panels b;
  std::byte* c;
  int64_t c_row_stride;
  Update update;
  Upcoming upcoming;  // Fetched into the cache a little at a time, behind the arithmetic.
  // A promise of are_in_fours(depth_offsets). NEON then reads a row of A by whole vectors.
  bool depth_is_in_fours = false;
};

// Whether each offset is one more than the last, except at places that are multiples of four.
inline bool are_in_fours(std::span<const int64_t> offsets) {
  for (size_t p = 1; p < offsets.size(); ++p) {
    if (p % 4 != 0 && offsets[p] != offsets[p - 1] + 1) return false;
  }
  return true;
}

// What `pack` does to the words of B beyond putting them in panels, to suit an instruction.
enum class Packing : uint8_t { kPlain, kHalvesApart, kSignsFlipped, kRowsInPairs };

// The routines for one instruction set and for f32, f64 or 32-bit integers.
struct Microkernel {
  static const Microkernel& get(Isa isa, ElementType type);
  // The best for operands that are stored as `a` and `b`. With integer sums, those are `type`, or i8 and ui8 in either
  // order.
  static const Microkernel& get(Isa isa, ElementType type, ElementType a, ElementType b);

  // The words that hold so many steps of the depth.
  int64_t words(int64_t depth) const { return (depth + group - 1) / group; }

  // `columns` rounded up to whole vectors.
  int64_t padded(int64_t columns) const { return (columns + lanes - 1) & -lanes; }

  // A packed B has its panels one after the other, each with `depth` rows. This describes it from row `row` and from
  // column `column`, which starts a panel.
  Panels packed(const std::byte* data, int64_t depth, int64_t row = 0, int64_t column = 0) const {
    return {data + column * depth * bytes, depth * panel_columns, 0, row};
  }
  int64_t packed_bytes(int64_t depth, int64_t columns) const { return depth * padded(columns) * bytes; }
  // The memory of a block of a packed B.
  Upcoming upcoming(const Panels& b, int64_t depth, int64_t columns) const;

  int64_t bytes;  // Of a word.
  int64_t lanes, panel_columns;
  int64_t group = 1;                  // The elements in a word.
  Packing packing = Packing::kPlain;  // With any other, B must come from `pack`.

  void (*multiply)(const BlockMatmul& matmul);
  // Writes `from`, widened, as the rows from `row` on of a packed B with `depth` rows.
  void (*pack)(const MatrixView& from, std::byte* packed, int64_t depth, int64_t row);
  // Writes `from`, widened, as rows `row_stride` apart, each filled up with zeros to whole vectors.
  // Words run along the rows.
  void (*copy)(const MatrixView& from, std::byte* to, int64_t row_stride);
  // The same with words that run down the columns, so that each group of rows becomes one.
  void (*copy_down)(const MatrixView& from, std::byte* to, int64_t row_stride);
  // Adds to sum[0, count) each of `parts` arrays that start `part_stride` apart, in order.
  void (*add_parts)(const std::byte* first, int64_t parts, int64_t part_stride, int64_t count, std::byte* sum);

  // The rest are for substitution, and only for floats. They take consecutive rows of `width` numbers, in whole
  // vectors. Replaces `row` with the sum of `count` rows from `first`, each times its factor, over `divisor`.
  void (*combine_rows)(const std::byte* first, const void* factors, int64_t count, double divisor, int64_t width,
                       std::byte* row);
  // Writes a row of complex numbers, times i and times `sign`, as the next row.
  void (*turn_row)(std::byte* row, int sign, int64_t width);
};

}  // namespace canter::cpu
