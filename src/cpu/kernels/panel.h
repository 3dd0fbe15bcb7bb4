#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "base/shape.h"
#include "cpu/kernels/microkernel.h"

// What the blocked factorizations and solves share. `T` is float, double, or a std::complex of one.
namespace canter::cpu::blocked {

// In multiply-adds, which take about 0.1 ns each in small problems.
inline constexpr int64_t kWorkPerTask = 50'000;
// In a matrix that fills the memory, so many rows, or tiles of them, take a few milliseconds.
inline constexpr int64_t kRowsPerStopCheck = 32;
// The most columns that a step of a factorization takes: the widest panel of any microkernel.
inline constexpr int64_t kMaxBlock = 64;

// The columns that a step should take. More make the matmuls deeper, but add to the work that is no matmul.
inline int64_t block_for(int64_t size) { return size < 256 ? 16 : 32; }

// Real numbers in an element.
template <typename T>
constexpr int64_t kParts = std::is_floating_point_v<T> ? 1 : 2;

template <typename T>
T conjugate(T x) {
  if constexpr (kParts<T> == 2)
    return std::conj(x);
  else
    return x;
}

// A matrix with strides of either sign.
template <typename T>
struct View {
  T* data;
  int64_t row_stride, column_stride;

  T& operator()(int64_t row, int64_t column) const { return data[row * row_stride + column * column_stride]; }
  View from(int64_t row, int64_t column) const { return {&(*this)(row, column), row_stride, column_stride}; }
  View transposed() const { return {data, column_stride, row_stride}; }
  View upside_down(int64_t rows) const { return {&(*this)(rows - 1, 0), -row_stride, column_stride}; }
  operator View<const T>() const { return {data, row_stride, column_stride}; }
};

// Some columns of a matrix in scratch, with rows of whole vectors, so that rows that are finished can update
// other rows through the microkernel. Each complex row x is followed by i * x: then the real and imaginary parts of A
// are just two steps along the depth of a real matmul. With -i * x instead, A counts as conjugated.
template <typename T>
class Panel {
 public:
  // The columns of one tile of the microkernel.
  static int64_t tile_columns(const Microkernel& microkernel) { return microkernel.panel_columns / kParts<T>; }

  // A few tiles share the cost of each step of a substitution, as long as so many `rows` of them stay in the L2 cache.
  static int64_t max_columns(const Microkernel& microkernel, int64_t rows) {
    constexpr int64_t kMaxTiles = 4, kMaxBytes = 128 << 10;
    const int64_t tile_bytes = microkernel.packed_bytes(rows * kParts<T>, microkernel.panel_columns);
    return std::clamp<int64_t>(kMaxBytes / tile_bytes, 1, kMaxTiles) * tile_columns(microkernel);
  }

  static int64_t scratch_bytes(const Microkernel& microkernel, int64_t rows, int64_t columns) {
    return offsets_bytes(rows) + round_up(microkernel.packed_bytes(rows * kParts<T>, columns * kParts<T>), kCacheLine);
  }

  // Every A that this multiplies counts as conjugated if `conjugate_a`.
  Panel(const Microkernel& microkernel, int64_t rows, int64_t columns, bool conjugate_a, std::byte* scratch)
      : microkernel_(microkernel),
        rows_(rows),
        columns_(columns),
        width_(microkernel.padded(columns * kParts<T>) / kParts<T>),
        conjugate_a_(conjugate_a),
        depth_offsets_(reinterpret_cast<int64_t*>(scratch)),
        x_{reinterpret_cast<T*>(scratch + offsets_bytes(rows)), width_ * kParts<T>, 1} {}

  const View<T>& view() const { return x_; }

  // Must come before any matmul with an A of this stride.
  void set_a_column_stride(int64_t stride) const {
    for (int64_t p = 0; p < rows_ * kParts<T>; ++p)
      depth_offsets_[p] = p / kParts<T> * stride * kParts<T> + p % kParts<T>;
  }

  void load(View<const T> from) const {
    if constexpr (kParts<T> == 1) {
      constexpr ElementType kType = sizeof(T) == 4 ? ElementType::kF32 : ElementType::kF64;
      microkernel_.copy(
          {reinterpret_cast<const std::byte*>(from.data), kType, rows_, columns_, from.row_stride, from.column_stride},
          reinterpret_cast<std::byte*>(x_.data), width_);
    } else {
      const View<T> x = x_;
      for (int64_t i = 0, columns = columns_; i < rows_; ++i) {
        for (int64_t j = 0; j < columns; ++j) x(i, j) = from(i, j);
        std::fill(&x(i, columns), &x(i, width_), 0);
      }
    }
  }

  void store(View<T> to) const {
    if (to.column_stride == 1) {
      for (int64_t i = 0; i < rows_; ++i) std::copy_n(&x_(i, 0), columns_, &to(i, 0));
    } else {
      for (int64_t j = 0; j < columns_; ++j)
        for (int64_t i = 0; i < rows_; ++i) to(i, j) = x_(i, j);
    }
  }

  void swap_columns(int64_t first, int64_t second) const {
    for (T* row = x_.data; row != x_.data + rows_ * x_.row_stride; row += width_) std::swap(row[first], row[second]);
  }

  // Makes a row ready to be multiplied.
  void finish_row(int64_t i) const {
    if constexpr (kParts<T> == 2) microkernel_.turn_row(row_bytes(i), conjugate_a_ ? -1 : 1, 2 * width_);
  }

  // Subtracts from `rows` rows of c, at most kTileRows, the matmul of those of `a` and the first `depth` rows of this.
  void subtract_product(View<const T> a, int64_t rows, int64_t depth, View<T> c) const {
    if (depth == 0) return;
    std::array<int64_t, kTileRows> row_offsets{};
    for (int64_t i = 0; i < rows; ++i) row_offsets[i] = i * a.row_stride * kParts<T>;
    microkernel_.multiply({.rows = rows,
                           .columns = columns_ * kParts<T>,
                           .depth = depth * kParts<T>,
                           .a = reinterpret_cast<const std::byte*>(a.data),
                           .row_offsets = row_offsets.data(),
                           .depth_offsets = depth_offsets_,
                           .b = {row_bytes(0), microkernel_.panel_columns, width_ * kParts<T>},
                           .c = reinterpret_cast<std::byte*>(c.data),
                           .c_row_stride = c.row_stride * kParts<T>,
                           .update = Update::kSubtract,
                           .depth_is_in_fours = a.column_stride == 1});
  }

  // Forward substitution with the part of `lower` below its diagonal. Once the earlier rows are taken out of row i, it
  // is divided by pivot(i).
  template <typename Pivot>
  void substitute(View<const T> lower, const Pivot& pivot) const {
    set_a_column_stride(lower.column_stride);
    StopCheck is_stopped(kRowsPerStopCheck);
    for (int64_t first = 0; first < rows_ && !is_stopped(); first += kTileRows) {
      const int64_t end = std::min(rows_, first + kTileRows);
      subtract_product(lower.from(first, 0), end - first, first, x_.from(first, 0));
      for (int64_t i = first; i < end; ++i) {
        subtract_rows(lower, first, i);
        if (const T divisor = pivot(i); divisor != T{1}) divide_row(i, divisor);
        finish_row(i);
      }
    }
  }

  // Takes the finished rows from `first` on, at most kMaxBlock, out of row `i`.
  void subtract_rows(View<const T> lower, int64_t first, int64_t i) const {
    if (i == first) return;
    std::array<Real, kParts<T> * kMaxBlock + 1> factors;
    int64_t count = 0;
    for (int64_t p = first; p < i; ++p) {
      factors[count++] = -std::real(lower(i, p));
      if constexpr (kParts<T> == 2) factors[count++] = -lower(i, p).imag();
    }
    factors[count++] = 1;
    microkernel_.combine_rows(row_bytes(first), factors.data(), count, 1, kParts<T> * width_, row_bytes(i));
  }

  // A complex divisor is split into a number of about 1, whose reciprocal is safe, and a real one.
  void divide_row(int64_t i, T divisor) const {
    const Real real = std::real(divisor), imaginary = std::imag(divisor), one = 1;
    if (imaginary == 0) return microkernel_.combine_rows(row_bytes(i), &one, 1, real, kParts<T> * width_, row_bytes(i));
    const Real size = std::max(std::abs(real), std::abs(imaginary));
    const Real x = real / size, y = imaginary / size, norm = x * x + y * y, reciprocal[] = {x / norm, -y / norm};
    microkernel_.turn_row(row_bytes(i), 1, 2 * width_);
    microkernel_.combine_rows(row_bytes(i), reciprocal, 2, size, 2 * width_, row_bytes(i));
  }

 private:
  using Real = decltype(std::real(T{}));

  std::byte* row_bytes(int64_t i) const { return reinterpret_cast<std::byte*>(&x_(i, 0)); }

  static int64_t offsets_bytes(int64_t rows) { return round_up(rows * kParts<T> * sizeof(int64_t), kCacheLine); }

  const Microkernel& microkernel_;
  int64_t rows_, columns_, width_;
  bool conjugate_a_;
  int64_t* depth_offsets_;
  View<T> x_;
};

// Calls fn(item, worker) for `count` items of `work` multiply-adds each.
template <typename Fn>
void share_out(int64_t count, int64_t work, const Workspace& workspace, const Fn& fn) {
  const int64_t bundle = ceil_div(kWorkPerTask, work + 1000);
  workspace.parallel_for(ceil_div(count, bundle), [&](int64_t task, int worker) {
    for (int64_t i = task * bundle; i < std::min(count, (task + 1) * bundle); ++i) fn(i, worker);
  });
}

// The scratch for a batch of factorizations, of which one needs this much.
inline ScratchSize batch_scratch(int64_t matrices, const ScratchSize& one) {
  return matrices == 1 ? one : ScratchSize{.per_worker = one.total(1)};
}

// Calls fn(matrix, workspace) for each matrix of a batch. Threads take whole matrices, unless there are too few of
// them and each is large. That changes no sum.
template <typename Fn>
void for_each_matrix(int64_t matrices, int64_t work, const ScratchSize& scratch, const Workspace& workspace,
                     const Fn& fn) {
  constexpr int64_t kWorkToShare = 256 * 256 * 256;  // The steps of a smaller one are too short for many threads.
  if (matrices == 1 || (matrices < workspace.threads() && work >= kWorkToShare)) {
    for (int64_t i = 0; i < matrices; ++i) fn(i, workspace);
    return;
  }
  share_out(matrices, work, workspace,
            [&](int64_t i, int worker) { fn(i, {nullptr, workspace.worker_scratch(scratch, worker)}); });
}

// Calls `fn` with a value of the C++ type of `type`.
template <typename Fn>
auto with_element(ElementType type, const Fn& fn) {
  switch (type) {
    case ElementType::kF32: return fn(float{});
    case ElementType::kF64: return fn(double{});
    case ElementType::kC64: return fn(std::complex<float>{});
    default: return fn(std::complex<double>{});
  }
}

inline int64_t matrix_count(const Shape& shape) { return product(DimsView(shape.dims).first(shape.rank() - 2)); }

}  // namespace canter::cpu::blocked
