#pragma once

#include <cstdint>
#include <memory>

#include "base/encoding.h"
#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

// C[batch..., i, j] = sum over p of A[batch..., i, p] * B[batch..., p, j]. C is dense. Strides count elements, and any
// may be zero.
struct MatmulShape {
  struct Batch {
    int64_t extent, a_stride, b_stride;
  };

  // Of C and of the sums: f32, f64, c64, c128, i32 or ui32.
  ElementType type = ElementType::kF32;
  // As stored: `type`, or if that is f32 also bf16, f16, i8, or ui8 for the bytes of blocks. With sums of integers,
  // one may be i8 if the other is ui8.
  ElementType a_type = type, b_type = type;
  SmallVector<Batch, 3> batch;  // Outermost first.
  int64_t m = 0, n = 0, k = 0;
  int64_t a_row_stride = 0, a_k_stride = 0;
  int64_t b_k_stride = 0, b_column_stride = 0;
  // For an operand in blocks. It starts with a block, and its strides count the numbers that they hold.
  Encoding a_encoding = Encoding::kDense, b_encoding = Encoding::kDense;
};

// A matmul. See workspace.h for what holds of every kernel.
class MatmulKernel {
 public:
  MatmulKernel(Isa isa, const MatmulShape& shape);

  ElementType packed_type() const;  // Of the real numbers in a packed B of floats.

  // The whole matmul. scratch() serves both forms.
  ScratchSize scratch() const;
  void run(const void* a, const void* b, void* c, const Workspace& workspace, const Epilogue& epilogue = {}) const;
  void run_packed(const void* a, const std::byte* packed_b, void* c, const Workspace& workspace,
                  const Epilogue& epilogue = {}) const;

  // Rearranges all of B, each distinct batch once, into packed_b_bytes() bytes that are aligned to 64. `pool` may be
  // null.
  int64_t packed_b_bytes() const;
  void pack_b(const void* b, std::byte* packed_b, runtime::ThreadPool* pool) const;
  // The same for some of the distinct matrices, of which the first goes to `packed_b`.
  void pack_b(const void* b, std::byte* packed_b, runtime::ThreadPool* pool, Range matrices) const;
  int64_t packed_matrix_bytes() const;
  // Two kernels with equal descriptions pack one B into the same bytes.
  Dims describe_packing() const;
  // If there are several matrices, and C's rows take them in order: how many rows each serves. Otherwise zero.
  int64_t rows_per_b() const;
  // Whether run_packed is faster than run, so that a B that is used many times is worth packing once.
  bool gains_from_packed_b() const;
  // Whether B is stored in fewer bits than the floats that it is packed as.
  bool widens_floats() const;

  // Computes some rows of C, seen as [batches * m, n], on the calling thread. `a` and `c` are the addresses of the
  // whole arrays, of which only those rows are touched. `scratch` holds rows_scratch_bytes() bytes, aligned to 64. A
  // row's value does not depend on the range that it is computed in.
  struct Part {
    Range rows;                   // A complex matmul takes no other range.
    Range columns{0, INT64_MAX};  // From a multiple of 64.
    Range depth{0, INT64_MAX};    // The terms to sum: at least one, if there are any.
    bool adds = false;            // To what C holds.
  };
  void run_rows(const void* a, const std::byte* packed_b, void* c, Part part, std::byte* scratch) const;
  int64_t rows_scratch_bytes() const;
  // A bound on the magnitude of those rows of C, if no element of B is larger than 1.
  double bound_rows(const void* a, Range rows) const;
  // run_rows is fastest on a multiple of this many rows.
  int64_t row_multiple() const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace canter::cpu
