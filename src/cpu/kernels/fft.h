#pragma once

#include <memory>

#include "base/geometry.h"
#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

// StableHLO's fft over the last one to three dimensions, in n log n time for every length. See workspace.h for what
// holds of every kernel.
class FftKernel {
 public:
  // `input` is f32 or f64 for kRfft, and otherwise c64 or c128. `lengths` is the op's fft_length.
  FftKernel(Isa isa, FftType type, const Shape& input, DimsView lengths);

  ScratchSize scratch() const;
  void run(const void* input, void* output, const Workspace& workspace) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace canter::cpu
