#pragma once

#include <optional>

#include "cpu/kernels/matmul.h"
#include "cpu/kernels/microkernel.h"

namespace canter::cpu {

// A matmul whose B is so small that blocking and packing would take longer than the arithmetic. One function with one
// shape of tile does a whole matrix. Tiles at the edges overlap their neighbours, so that hardly a store needs a mask.
class SmallMatmul {
 public:
  // Nothing if the matmul, which is not empty and has a real type, is of another kind.
  static std::optional<SmallMatmul> plan(Isa isa, const MatmulShape& shape);

  const ScratchSize& scratch() const { return scratch_; }
  void run(const void* a, const void* b, std::byte* c, const Workspace& workspace, const Epilogue& epilogue) const;

  // Some rows of one matrix. B has contiguous rows, and C is dense. Strides count elements.
  struct Operands {
    const std::byte* a;
    const std::byte* b;
    std::byte* c;
    const std::byte* c_end;  // Up to here, memory after those rows may be overwritten.
    int64_t m, n, k;
    int64_t a_row_stride, a_k_stride, b_k_stride;
  };
  using Routine = void (*)(const Operands& operands);

 private:
  SmallMatmul(Isa isa, const MatmulShape& shape);

  // Returns the copy's row stride.
  int64_t copy(const MatrixView& from, std::byte* to) const;
  // For these matrices, and the same `rows` of each.
  void run_task(const void* a, const void* b, std::byte* c, Range batches, Range rows, std::byte* scratch,
                const Epilogue& epilogue) const;

  const Microkernel* microkernel_;
  MatmulShape shape_;
  int64_t batches_, task_batches_, task_rows_;
  bool copies_a_, copies_b_, is_worth_sharing_;
  Routine for_task_rows_, for_last_rows_;
  int64_t a_offset_;  // In scratch, after B.
  ScratchSize scratch_;
};

}  // namespace canter::cpu
