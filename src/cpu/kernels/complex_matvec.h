#pragma once

#include <optional>

#include "cpu/kernels/matmul.h"

namespace canter::cpu {

// A complex matmul in which one side has only one or two vectors. The other side is read once and in place, as a real
// matrix whose lines are twice as long. Each vector becomes two real ones, and their products are put together.
class ComplexMatvec {
 public:
  // Nothing if the matmul, which is complex and not empty, is of another kind.
  static std::optional<ComplexMatvec> plan(Isa isa, const MatmulShape& shape);

  ScratchSize scratch() const;
  void run(const void* a, const void* b, std::byte* c, const Workspace& workspace) const;

 private:
  ComplexMatvec(Isa isa, MatmulShape shape, bool swapped);

  template <typename T>
  void split_vectors(const void* vectors, std::byte* real_vectors) const;
  template <typename T>
  void join_sums(const std::byte* sums, std::byte* c) const;

  MatmulShape shape_;  // With the vectors as the rows of A.
  bool swapped_;       // Whether that makes it the transpose of the matmul that was asked for.
  MatmulShape real_shape_;
  MatmulKernel real_kernel_;
  int64_t sums_offset_, own_bytes_;  // The scratch has the real vectors, their sums, and what the real kernel needs.
};

}  // namespace canter::cpu
