#include "cpu/kernels/complex_matvec.h"

#include <complex>

#include "base/shape.h"
#include "cpu/kernels/matmul_operand.h"
#include "cpu/kernels/matvec.h"

namespace canter::cpu {
namespace {

// The vectors and the sums are rearranged by one thread, an element at a time. With a shorter side, that would show.
constexpr int64_t kMinSide = 8;

bool streams(const MatmulShape& shape) {
  return 2 * shape.m <= Matvec::kMaxVectors && std::min(shape.n, shape.k) >= kMinSide &&
         (shape.b_column_stride == 1 || shape.b_k_stride == 1);
}

// Whether the two parts of an element of the matrix are consecutive terms of a sum, and not consecutive columns.
bool has_parts_in_depth(const MatmulShape& shape) { return shape.b_column_stride != 1; }

// A is dense.
MatmulShape real_shape_of(MatmulShape shape) {
  shape.type = shape.a_type = shape.b_type = real_type(shape.type);
  const bool in_depth = has_parts_in_depth(shape);
  (in_depth ? shape.k : shape.n) *= 2;
  (in_depth ? shape.b_column_stride : shape.b_k_stride) *= 2;
  shape.m *= 2;
  shape.a_k_stride = 1;
  shape.a_row_stride = shape.k;
  int64_t stride = shape.m * shape.k;
  for (size_t d = shape.batch.size(); d-- > 0; stride *= shape.batch[d].extent) {
    shape.batch[d].a_stride = stride;
    shape.batch[d].b_stride *= 2;
  }
  return shape;
}

}  // namespace

std::optional<ComplexMatvec> ComplexMatvec::plan(Isa isa, const MatmulShape& shape) {
  if (streams(shape)) return ComplexMatvec(isa, shape, false);
  if (MatmulShape other = transposed(shape); streams(other)) return ComplexMatvec(isa, std::move(other), true);
  return std::nullopt;
}

ComplexMatvec::ComplexMatvec(Isa isa, MatmulShape shape, bool swapped)
    : shape_(std::move(shape)), swapped_(swapped), real_shape_(real_shape_of(shape_)), real_kernel_(isa, real_shape_) {
  const int64_t column_bytes = batch_count(shape_) * real_shape_.m * byte_width(real_shape_.type);
  sums_offset_ = round_up(column_bytes * real_shape_.k, kCacheLine);
  own_bytes_ = sums_offset_ + round_up(column_bytes * real_shape_.n, kCacheLine);
}

ScratchSize ComplexMatvec::scratch() const {
  ScratchSize size = real_kernel_.scratch();
  size.shared += own_bytes_;
  return size;
}

// With the parts in the depth, the two real vectors give the real and the imaginary parts of the result. Otherwise they
// are the vector's own real and imaginary parts.
template <typename T>
void ComplexMatvec::split_vectors(const void* vectors, std::byte* real_vectors) const {
  const int64_t length = real_shape_.k, stride = shape_.a_k_stride, count = shape_.k;
  T* to = reinterpret_cast<T*>(real_vectors);
  for (int64_t batch = 0, batches = batch_count(shape_); batch < batches; ++batch) {
    for (int64_t i = 0; i < shape_.m; ++i, to += 2 * length) {
      const auto* from = static_cast<const std::complex<T>*>(vectors) +
                         batch_offset(shape_, &MatmulShape::Batch::a_stride, batch) + i * shape_.a_row_stride;
      for (int64_t p = 0; p < count; ++p) {
        const std::complex<T> x = from[p * stride];
        if (length > count) {
          to[2 * p] = to[length + 2 * p + 1] = x.real();
          to[2 * p + 1] = -x.imag();
          to[length + 2 * p] = x.imag();
        } else {
          to[p] = x.real();
          to[length + p] = x.imag();
        }
      }
    }
  }
}

template <typename T>
void ComplexMatvec::join_sums(const std::byte* sums, std::byte* c) const {
  const int64_t length = real_shape_.n, m = shape_.m, n = shape_.n, stride = swapped_ ? m : 1;
  const T* first = reinterpret_cast<const T*>(sums);
  for (int64_t batch = 0, batches = batch_count(shape_); batch < batches; ++batch) {
    for (int64_t i = 0; i < m; ++i, first += 2 * length) {
      const T* const second = first + length;
      auto* const to = reinterpret_cast<std::complex<T>*>(c) + batch * m * n + (swapped_ ? i : i * n);
      for (int64_t j = 0; j < n; ++j) {
        to[j * stride] = length == n
                             ? std::complex<T>(first[j], second[j])
                             : std::complex<T>(first[2 * j] - second[2 * j + 1], first[2 * j + 1] + second[2 * j]);
      }
    }
  }
}

void ComplexMatvec::run(const void* a, const void* b, std::byte* c, const Workspace& workspace) const {
  if (swapped_) std::swap(a, b);
  const bool is_wide = real_shape_.type == ElementType::kF64;
  std::byte* const sums = workspace.scratch + sums_offset_;
  is_wide ? split_vectors<double>(a, workspace.scratch) : split_vectors<float>(a, workspace.scratch);
  real_kernel_.run(workspace.scratch, b, sums, {workspace.pool, workspace.scratch + own_bytes_});
  is_wide ? join_sums<double>(sums, c) : join_sums<float>(sums, c);
}

}  // namespace canter::cpu
