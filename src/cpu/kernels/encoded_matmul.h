#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cpu/kernels/blocks.h"
#include "cpu/kernels/workspace.h"

namespace canter::cpu {

// A matrix of quantized weights, with a row for each column of a result.
struct EncodedMatrix {
  WeightFormat format;
  int64_t rows = 0;
  // For a format without blocks: f32, f16, bf16 or i8. A weight is (code - zero) * scale, with the code as WeightFormat
  // takes it, and there are zeros if the format has offsets.
  ElementType scale_type = ElementType::kF32, zero_type = ElementType::kF32;

  // The codes, and then any scales and zeros.
  int array_count() const { return format.has_blocks() ? 1 : format.has_offsets ? 3 : 2; }
};

// Some f32 vectors times the transposes of some matrices, which are read where they lie. See workspace.h for what holds
// of every kernel.
class EncodedMatmulKernel {
 public:
  // A longer sum would lose digits.
  static constexpr int64_t kMaxDepth = 1 << 16;

  // No size is zero, and `depth` is whole blocks or groups. `may_quantize` lets it round each 32 numbers of a vector to
  // bytes with a scale.
  EncodedMatmulKernel(Isa isa, int64_t vectors, int64_t depth, std::vector<EncodedMatrix> matrices, bool may_quantize);

  ScratchSize scratch() const;
  // `operands` has the vectors, and then the arrays of each matrix. There is a result for each matrix.
  void run(std::span<const std::byte* const> operands, std::span<std::byte* const> results,
           const Workspace& workspace) const;

 private:
  class Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace canter::cpu
