#pragma once

#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

// A transpose that changes which dimension is last, a square of vectors at a time. See workspace.h for what holds of
// every kernel.
class TransposeKernel {
 public:
  // Whether the last dimensions of the two arrays are long enough, and differ.
  static bool suits(const Shape& input, DimsView permutation);

  TransposeKernel(Isa isa, const Shape& input, DimsView permutation);

  static ScratchSize scratch() { return {}; }
  void run(const void* input, void* output, const Workspace& workspace) const;

  // Writes element (i, j) of the source to (j, i). Strides count elements.
  struct Block {
    const std::byte* from;
    std::byte* to;
    int64_t rows, columns, from_stride, to_stride;
  };

 private:
  struct Axis {
    int64_t size, from_stride, to_stride;
  };
  using Axes = SmallVector<Axis, 4>;
  // In the output's order, with those that stay together merged.
  static Axes axes_of(const Shape& input, DimsView permutation);

  void (*move_)(const Block& block);
  int64_t bytes_;
  Axis rows_, columns_;  // The last of the output, and the last of the input.
  Axes batch_;
};

}  // namespace canter::cpu
