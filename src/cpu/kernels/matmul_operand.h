#pragma once

#include "cpu/kernels/matmul.h"
#include "cpu/kernels/microkernel.h"

// The matrices of one batch of a matmul.
namespace canter::cpu {

inline int64_t batch_count(const MatmulShape& shape) {
  int64_t count = 1;
  for (const MatmulShape::Batch& dim : shape.batch) count *= dim.extent;
  return count;
}

// The matmul whose result is the transpose of each matrix.
inline MatmulShape transposed(MatmulShape shape) {
  std::swap(shape.a_type, shape.b_type);
  std::swap(shape.a_encoding, shape.b_encoding);
  std::swap(shape.m, shape.n);
  std::swap(shape.a_row_stride, shape.b_column_stride);
  std::swap(shape.a_k_stride, shape.b_k_stride);
  for (MatmulShape::Batch& dim : shape.batch) std::swap(dim.a_stride, dim.b_stride);
  return shape;
}

// The offset of the batch with row-major number `batch`, under one of the strides of each batch dimension.
inline int64_t batch_offset(const MatmulShape& shape, int64_t MatmulShape::Batch::* stride, int64_t batch) {
  if (batch == 0) return 0;
  int64_t offset = 0;
  for (size_t d = shape.batch.size() - 1; d > 0; --d) {
    offset += batch % shape.batch[d].extent * shape.batch[d].*stride;
    batch /= shape.batch[d].extent;
  }
  return offset + batch * shape.batch[0].*stride;
}

inline MatrixView a_matrix(const MatmulShape& shape, const void* a, int64_t batch) {
  const MatrixView first{static_cast<const std::byte*>(a),
                         shape.a_type,
                         shape.m,
                         shape.k,
                         shape.a_row_stride,
                         shape.a_k_stride,
                         shape.a_encoding};
  return first.advanced(batch_offset(shape, &MatmulShape::Batch::a_stride, batch));
}

inline MatrixView b_matrix(const MatmulShape& shape, const void* b, int64_t batch) {
  const MatrixView first{static_cast<const std::byte*>(b),
                         shape.b_type,
                         shape.k,
                         shape.n,
                         shape.b_k_stride,
                         shape.b_column_stride,
                         shape.b_encoding};
  return first.advanced(batch_offset(shape, &MatmulShape::Batch::b_stride, batch));
}

}  // namespace canter::cpu
