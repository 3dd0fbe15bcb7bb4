#pragma once

#include <optional>

#include "cpu/kernels/matmul.h"
#include "cpu/kernels/microkernel.h"
#include "cpu/kernels/partial_sums.h"

namespace canter::cpu {

// A matmul in which one side has so few vectors that reading the other side, the matrix, is all the cost. The matrix
// is read once, in the order of its memory, and never packed.
class Matvec {
 public:
  static constexpr int kMaxVectors = 4;

  // Nothing if the matmul, which is not empty, is of another kind.
  static std::optional<Matvec> plan(Isa isa, const MatmulShape& shape);

  const ScratchSize& scratch() const { return scratch_; }
  void run(const void* a, const void* b, std::byte* c, const Workspace& workspace) const;

  // Adds to `sums` the products of some vectors and a block of the matrix. The rows of `vectors` and of `sums` are
  // filled up to whole registers. `end` is that of the whole operand, if it is dense.
  using Routine = void (*)(const std::byte* vectors, int64_t vector_stride, const MatrixView& matrix, std::byte* sums,
                           int64_t sum_stride, const std::byte* end);

 private:
  Matvec(Isa isa, MatmulShape shape, bool swapped);
  // In matvec_bytes.cc: for one vector and a matrix with contiguous columns that are both stored as i8.
  static Routine routine_for_bytes(Isa isa);
  // In matvec_blocks.cc.
  static Routine routine_for_blocks(Isa isa, int64_t vectors, bool contiguous_rows);

  void run_task(const void* vectors, const void* matrix, std::byte* c, int64_t batch, int64_t part, int64_t column,
                std::byte* scratch) const;

  const Microkernel* microkernel_;
  MatmulShape shape_;  // With the vectors as the rows of A.
  bool swapped_;       // Whether that makes it the transpose of the matmul that was asked for.
  Routine routine_;
  int64_t block_columns_, block_depth_, part_depth_;
  PartialSums sums_;
  int64_t matrix_bytes_, vectors_offset_;
  ScratchSize scratch_;
};

}  // namespace canter::cpu
