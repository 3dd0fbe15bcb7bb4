#pragma once

#include <vector>

#include "base/geometry.h"
#include "cpu/kernels/microkernel.h"

namespace canter::cpu {

// A 3 x 3 convolution of f32 by Winograd's minimal filtering algorithm F(2 x 2, 3 x 3), as in Lavin and Gray, "Fast
// Algorithms for Convolutional Neural Networks". Each tile of 2 x 2 outputs takes 16 multiplications for each pair of
// features, in place of 36. Its transforms only add, subtract and halve. Larger tiles would save more, but lose digits.
class Winograd {
 public:
  // Whole numbers stay exact if a direct sum of their products could grow by this factor and still be exact.
  static constexpr int kHeadroom = 36;

  // Whether the algorithm applies. The input and the output must be NHWC.
  static bool fits(const Convolution& convolution, const Shape& input, const Shape& kernel);
  // Whether there are enough tiles to pay for the transformed kernel, which is 16/9 as large.
  static bool pays(const Shape& output, bool is_packed_once);

  Winograd(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel, const Shape& output,
           bool is_packed_once);

  const ScratchSize& scratch() const { return scratch_; }
  int64_t packed_bytes() const { return kPoints * point_bytes_ + 1; }  // The last says whether it takes the kernel.
  void pack(const void* kernel, std::byte* packed, const Workspace& workspace) const;
  // `packed` may be null unless it `is_packed_once`. Declines a kernel with many zeros, such as a causal mask: the
  // inputs under those would still reach the result as rounding errors.
  bool try_run(const void* input, const void* kernel, const std::byte* packed, void* output, const Workspace& workspace,
               const Epilogue& epilogue) const;

  // The vector code. A tile of the input has 4 x 4 points, which are taken a row at a time.
  struct Transforms {
    // Takes 9 taps and gives 16 points, each `count` numbers in whole vectors. The points are `stride` apart.
    void (*kernel)(const float* taps, int64_t count, float* points, int64_t stride);
    // Gives 4 points from the 4 pixels of `first` plus `sign` times those of `second`.
    void (*input)(const float* const* first, const float* const* second, float sign, int64_t count, float* points,
                  int64_t stride);
    // By row of the points. Adds that row's share to the 2 x 2 pixels. Says whether those that it completes are finite.
    bool (*output[4])(const float* points, int64_t stride, int64_t count, float* const* pixels);
  };

 private:
  static constexpr int64_t kSide = 4, kPoints = kSide * kSide;
  class Block;

  const Microkernel& microkernel_;
  const Transforms& transforms_;
  Dims input_, output_;
  Dims kernel_strides_;  // For the rows, the columns, the input features and the output features.
  Dims pad_low_;
  int64_t tile_rows_, tile_columns_, tiles_;
  int64_t block_tiles_, block_columns_;
  int64_t depth_stride_, point_bytes_;
  std::vector<int64_t> row_offsets_, depth_offsets_;
  std::vector<float> zeros_;  // A pixel of the padding.
  ScratchSize scratch_;
};

// In winograd_transforms.cc.
const Winograd::Transforms& winograd_transforms(Isa isa);

}  // namespace canter::cpu
