#pragma once

#include <optional>

#include "cpu/kernels/matmul.h"
#include "cpu/kernels/microkernel.h"

namespace canter::cpu {

// Adds up the rows of an array X a stripe at a time, so that only that stripe need exist. There is one total for each
// batch of consecutive rows. See workspace.h for what holds of every kernel.
class TotalKernel {
 public:
  // The totals of the rows themselves, in f32 or f64.
  TotalKernel(Isa isa, ElementType type, int64_t batch_rows, int64_t columns);
  // A matmul whose A is the transpose of X, which is dense. A batch is cut into stripes of `stripe_rows`, and the rest.
  TotalKernel(Isa isa, const MatmulShape& shape, int64_t stripe_rows);

  ScratchSize scratch() const { return scratch_; }

  // Whether zeros in these rows of X would add nothing.
  bool ignores_zeros(const void* b, Range rows) const;
  // Takes the addresses of whole arrays, and rows over all batches. The first stripe of a batch starts its totals. The
  // other columns of X count as zeros.
  void add(const void* x, const void* b, void* totals, Range rows, Range columns, const Workspace& workspace) const;

 private:
  MatrixView factors(const void* b, Range rows) const;
  void add_rows(const std::byte* x, int64_t rows, std::byte* totals, const Workspace& workspace) const;

  const Microkernel* microkernel_;
  MatmulShape shape_;
  std::optional<MatmulKernel> whole_, last_;
  int64_t stripe_rows_ = 0;
  ScratchSize scratch_;
};

}  // namespace canter::cpu
