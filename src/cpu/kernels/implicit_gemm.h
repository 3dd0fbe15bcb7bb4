#pragma once

#include <cstdint>
#include <vector>

#include "base/geometry.h"
#include "cpu/kernels/blocked_matmul.h"
#include "cpu/kernels/boxes.h"

namespace canter::cpu {

// Some of the elements of a dense array. Strides and the offset count elements.
struct Subarray {
  explicit Subarray(const Shape& whole) : type(whole.type), dims(whole.dims), strides(row_major_strides(dims)) {}

  // Keeps every `step`-th index of dimension `d`, from `first` on.
  void thin_out(int64_t d, int64_t first, int64_t step) {
    offset += first * strides[d];
    dims[d] = ceil_div(dims[d] - first, step);
    strides[d] *= step;
    is_whole = false;
  }

  ElementType type;
  Dims dims, strides;
  int64_t offset = 0;
  bool is_whole = true;
};

// A convolution whose kernel and output are not empty, and may be parts of larger arrays.
//
// Each group is a matmul. Its rows are the output's positions, over the batch and the spatial dimensions in the
// output's order. Its depth runs over the input features and the window in the kernel's order. A block of either is a
// box, so together they need a box of the padded and dilated input: the patch. That is copied to scratch, and there an
// element's address is the sum of an offset for its row and one for its depth, which is what the microkernel takes.
//
// If the microkernel's words hold several elements, the input and the kernel have their input features last, in whole
// words.
class ImplicitGemm {
 public:
  ImplicitGemm(const Microkernel& microkernel, const Convolution& convolution, const Shape& input,
               const Subarray& kernel, const Subarray& output);

  const ScratchSize& scratch() const { return blocked_.scratch(); }
  // Takes the addresses of the whole arrays. An epilogue sees features as columns, and needs finishes_blocks().
  // `packed` is what `pack` has made of the kernel, or null.
  void run(const void* input, const void* kernel, const std::byte* packed, void* output, const Workspace& workspace,
           const Epilogue& epilogue = {}) const;
  int64_t packed_bytes() const { return groups_ * microkernel_.packed_bytes(depth_.total(), group_features_); }
  void pack(const void* kernel, std::byte* packed, const Workspace& workspace) const;
  bool finishes_blocks() const { return blocked_.finishes_blocks(); }

 private:
  class Operands;

  // A dimension of the input. In the padded and dilated input, the coordinate along it is
  // group * group_step + row coordinate * row_step + depth coordinate * depth_step.
  struct Axis {
    int64_t size, stride;
    int row_dim = -1, depth_dim = -1;  // None for the features and the batch respectively.
    int64_t group_step = 0, row_step = 0, depth_step = 0;
    int64_t pad_low = 0, dilation = 1;
    // The patch holds `runs` runs of `length` coordinates each, and `inner` elements for each of those.
    int64_t runs = 1, run_step = 0, length = 1, step = 1, inner = 1;
  };

  // The kernel or the output, as a matrix whose columns are the output features.
  struct Matrix {
    Matrix(const Subarray& array, int64_t feature_dim, int64_t max_block);

    Boxes rows;
    Dims row_strides;
    Boxes::Run run;
    int64_t offset, column_stride;
  };

  // The sizes count words.
  void describe_axes(const Convolution& convolution, const Dims& input, const Dims& kernel, const Dims& output);
  void lay_out_patch();
  // In elements, of the piece's first column in a row.
  int64_t corner_offset(const Matrix& matrix, int64_t row, const Piece& piece) const;
  // The piece's columns from word `first` of the depth, for as many of `count` words as have one stride.
  MatrixView kernel_part(const void* kernel, const Piece& piece, int64_t first, int64_t count) const;
  // Packs a piece as the rows from `row` on of a B with `depth` rows.
  void pack_piece(const void* kernel, const Piece& piece, std::byte* to, int64_t depth, int64_t row) const;

  const Microkernel& microkernel_;
  ElementType input_type_, kernel_type_;
  int64_t input_word_bytes_;  // As stored. The patch has them widened.
  Matrix kernel_, output_;
  Boxes depth_;  // Of words.
  int64_t groups_, group_features_;
  SmallVector<Axis, 5> axes_;
  size_t copied_axes_ = 0;  // The axes after these are whole in the patch, and so are copied as one.
  bool input_in_place_ = false;
  int64_t patch_bytes_ = 0;
  std::vector<int64_t> row_offsets_, depth_offsets_;
  bool depth_is_in_fours_ = false;
  // Empty if the microkernel can write the output directly. Otherwise a block goes there through scratch.
  std::vector<int64_t> output_offsets_;
  BlockedMatmul blocked_;
};

}  // namespace canter::cpu
