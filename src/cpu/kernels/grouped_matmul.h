#pragma once

#include <span>

#include "cpu/kernels/microkernel.h"

namespace canter::cpu {

// Matmuls in which each group takes only the rows that a mask gives it, as the experts of a mixture do. A row may be in
// any number of groups. The other rows count as zeros, and cost no time unless they meet what is not finite.
struct GroupedMatmul {
  // An array over the groups, the rows or the depth, and one more dimension. Strides count elements.
  struct Operand {
    ElementType type;
    int64_t offset = 0, group_stride = 0, row_stride = 0, column_stride = 0;
  };

  ElementType type;  // Of the sums: f32 or f64. An operand of f32 may be stored narrow, as for any matmul.
  // False: C[r, j] is the sum over g and p of A[g, r, p] B[g, p, j], where mask 0 shows row r to group g.
  // True: C[g, p, j] is the sum over r of A[g, r, p] B[g, r, j], where masks 0 and 1 show the rows of A and of B.
  bool sums_rows;
  int64_t groups, rows, a_columns, b_columns;
  Operand a, b;
  SmallVector<Operand, 2> masks;  // Bytes, which have no columns.
};

// See workspace.h for what holds of every kernel.
class GroupedMatmulKernel {
 public:
  GroupedMatmulKernel(Isa isa, const GroupedMatmul& problem);

  ScratchSize scratch() const { return scratch_; }
  // It reads A, B and the masks.
  void run(std::span<const std::byte* const> read, std::span<std::byte* const> written,
           const Workspace& workspace) const;

 private:
  class Task;

  const Microkernel* microkernel_;
  GroupedMatmul problem_;
  ScratchSize scratch_;
};

}  // namespace canter::cpu
