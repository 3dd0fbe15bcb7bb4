#pragma once

#include <memory>

#include "base/geometry.h"
#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

// A convolution as an implicit GEMM, in any layout. It is fastest when the features are the last dimension of
// the input and the output features the last of the other two. Padding and the holes of a dilated input count as zeros
// that are multiplied, as in the spec, though holes cost no time while the kernel is finite. See workspace.h for what
// holds of every kernel.
class ConvolutionKernel {
 public:
  // The three shapes have one element type, f32 or f64. The window's sizes are taken from `kernel`.
  ConvolutionKernel(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel,
                    const Shape& output);

  ScratchSize scratch() const;
  // An epilogue needs the output features last.
  void run(const void* input, const void* kernel, void* output, const Workspace& workspace,
           const Epilogue& epilogue = {}) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace canter::cpu
