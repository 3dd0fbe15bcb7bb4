#pragma once

#include <vector>

#include "base/geometry.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

// A convolution of f32 in which each feature has one filter of its own. The lanes run along the features.
class Depthwise {
 public:
  // The input and the output must have the batch first and the features last. The kernel may have any layout.
  static bool suits(const Convolution& convolution, const Shape& input, const Shape& output);

  // The kernel has its output features last.
  Depthwise(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel, const Shape& output);

  void run(const void* input, const void* kernel, void* output, const Workspace& workspace,
           const Epilogue& epilogue) const;

  // The features of one pixel of the input, and the weights that they meet.
  struct Tap {
    const float *input, *weights;
  };
  // Writes `count` consecutive pixels. The taps are those of the first, and their inputs move on by `step` for each
  // next.
  using Routine = void (*)(std::span<const Tap> taps, int64_t step, int64_t count, int64_t features, float* output);

 private:
  // A line is the pixels along the last spatial dimension.
  void run_line(const float* input, const float* kernel, float* output, int64_t line, Range pixels,
                bool skips_padding) const;

  Routine routine_;
  Window window_;
  Dims input_, input_strides_, kernel_strides_, output_;
  int64_t features_, width_;
  Range inner_;  // The pixels of a line whose windows do not pass its ends.
  std::vector<float> zeros_;
};

}  // namespace canter::cpu
