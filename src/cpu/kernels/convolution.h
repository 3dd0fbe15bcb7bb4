#pragma once

#include <memory>

#include "base/geometry.h"
#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

struct ConvolutionOptions {
  bool may_transform = false;   // Whether Winograd's algorithm is allowed, whose sums have other terms.
  bool is_packed_once = false;  // Whether one packed kernel will serve many runs.
};

// A convolution as an implicit GEMM, in any layout. It is fastest when the features are the last dimension of
// the input and the output features the last of the other two. Padding and the holes of a dilated input count as zeros
// that are multiplied, as in the spec, though holes cost no time while the kernel is finite. See workspace.h for what
// holds of every kernel.
class ConvolutionKernel {
 public:
  // The output is f32, f64 or i32. The operands have its type, or with f32 may both be bf16. With i32, one is i8 and
  // the other ui8. Such narrow operands need the input features last in the input, and a multiple of four bytes of them
  // in each group. The window's sizes are taken from `kernel`.
  ConvolutionKernel(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel,
                    const Shape& output, ConvolutionOptions options = {});

  ScratchSize scratch() const;
  // An epilogue needs the output features last. `packed` is what `pack` has made of the kernel, or null.
  void run(const void* input, const void* kernel, const std::byte* packed, void* output, const Workspace& workspace,
           const Epilogue& epilogue = {}) const;

  // Rearranges the kernel into packed_b_bytes() bytes that are aligned to 64. There are none if that would gain
  // nothing.
  int64_t packed_b_bytes() const;
  void pack_b(const void* kernel, std::byte* packed, runtime::ThreadPool* pool) const;
  // Two convolutions with equal descriptions pack one kernel into the same bytes.
  Dims describe_packing() const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace canter::cpu
