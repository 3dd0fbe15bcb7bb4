#include "cpu/kernels/linalg.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>

#include "cpu/kernels/microkernel.h"

namespace canter::cpu {
namespace {

// In multiply-adds, which take about 0.1 ns each in small problems.
constexpr int64_t kWorkPerTask = 50'000;
// With fewer matrices than this, threads share each factorization.
constexpr int64_t kEnoughMatrices = 8;
// In a matrix that fills the memory, so many rows, or tiles of them, take a few milliseconds.
constexpr int64_t kRowsPerStopCheck = 32;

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

// A few columns of a matrix in scratch, laid out as one panel of a packed B, so that rows that are finished can update
// other rows through the microkernel. Each complex row x is followed by i * x: then the real and imaginary parts of A
// are just two steps along the depth of a real matmul. With -i * x instead, A counts as conjugated.
template <typename T>
class Panel {
 public:
  static int64_t max_columns(const Microkernel& microkernel) { return microkernel.panel_columns / kParts<T>; }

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
      for (int64_t i = 0; i < rows_; ++i)
        for (int64_t j = 0; j < width_; ++j) x_(i, j) = j < columns_ ? from(i, j) : 0;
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
                           .b = microkernel_.packed(reinterpret_cast<const std::byte*>(x_.data), 0),
                           .c = reinterpret_cast<std::byte*>(c.data),
                           .c_row_stride = c.row_stride * kParts<T>,
                           .update = Update::kSubtract});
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

 private:
  std::byte* row_bytes(int64_t i) const { return reinterpret_cast<std::byte*>(&x_(i, 0)); }

  // Takes the rows of its own tile, which starts at `first`, out of row `i`.
  void subtract_rows(View<const T> lower, int64_t first, int64_t i) const {
    if (i == first) return;
    std::array<double, kParts<T> * kTileRows> factors;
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
    const double real = std::real(divisor), imaginary = std::imag(divisor), one = 1;
    if (imaginary == 0) return microkernel_.combine_rows(row_bytes(i), &one, 1, real, kParts<T> * width_, row_bytes(i));
    const double size = std::max(std::abs(real), std::abs(imaginary));
    const double x = real / size, y = imaginary / size, norm = x * x + y * y, reciprocal[] = {x / norm, -y / norm};
    microkernel_.turn_row(row_bytes(i), 1, 2 * width_);
    microkernel_.combine_rows(row_bytes(i), reciprocal, 2, size, 2 * width_, row_bytes(i));
  }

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

// Left-looking factorization of one matrix, in place in its lower triangle, a panel of columns at a time.
template <typename T>
class Cholesky {
 public:
  Cholesky(const Microkernel& microkernel, int64_t size)
      : microkernel_(microkernel), size_(size), block_(std::min(size, Panel<T>::max_columns(microkernel))) {}

  ScratchSize scratch() const {
    return {Panel<T>::scratch_bytes(microkernel_, size_, block_),
            Panel<T>::scratch_bytes(microkernel_, block_, block_)};
  }

  void run(const T* a, bool lower, T* result, const Workspace& workspace) const {
    // The upper factor of a matrix is the transpose of the lower factor of its transpose.
    const View<const T> input = lower ? View<const T>{a, size_, 1} : View<const T>{a, 1, size_};
    const View<T> factor{result, size_, 1};
    StopCheck is_stopped(kRowsPerStopCheck);
    for (int64_t i = 0; i < size_; ++i) {
      if (is_stopped()) return;
      for (int64_t j = 0; j <= i; ++j) factor(i, j) = input(i, j);
      std::fill(&factor(i, i) + 1, &factor(i, 0) + size_, 0);
    }
    bool definite = true;
    for (int64_t first = 0; first < size_ && definite; first += block_) {
      if (first > 0 && run_is_stopped()) return;
      const int64_t columns = std::min(block_, size_ - first);
      take_out_earlier_columns(factor, first, columns, workspace);
      definite = factor_block(factor.from(first, first), columns, workspace.worker_scratch(scratch(), 0));
      solve_below(factor, first, columns, workspace);
    }
    if (lower && definite) return;
    constexpr auto kNan = std::numeric_limits<decltype(std::real(T{}))>::quiet_NaN();
    for (int64_t i = 0; i < size_ && !is_stopped(); ++i) {
      for (int64_t j = 0; j <= i; ++j) {
        const T value = definite ? factor(i, j) : T{1} * kNan;
        factor(i, j) = 0;
        (lower ? factor(i, j) : factor(j, i)) = value;
      }
    }
  }

 private:
  void take_out_earlier_columns(View<T> factor, int64_t first, int64_t columns, const Workspace& workspace) const {
    if (first == 0) return;
    const Panel<T> adjoint(microkernel_, first, columns, false, workspace.scratch);
    adjoint.set_a_column_stride(1);
    adjoint.load(factor.from(first, 0).transposed());
    for (int64_t p = 0; kParts<T> == 2 && p < first; ++p) {
      for (int64_t j = 0; j < columns; ++j) adjoint.view()(p, j) = conjugate(adjoint.view()(p, j));
      adjoint.finish_row(p);
    }
    share_out(ceil_div(size_ - first, kTileRows), kTileRows * first * columns, workspace, [&](int64_t tile, int) {
      const int64_t row = first + tile * kTileRows;
      adjoint.subtract_product(factor.from(row, 0), std::min(kTileRows, size_ - row), first, factor.from(row, first));
    });
  }

  // The transposed factor U solves U^H U = the transposed block, which is substitution with a matrix that fills in as
  // it goes. Returns whether all pivots were positive.
  bool factor_block(View<T> block, int64_t size, std::byte* scratch) const {
    const Panel<T> upper(microkernel_, size, size, true, scratch);
    const View<T> u = upper.view();
    upper.load(block.transposed());
    bool definite = true;
    std::array<T, kMaxBlock> roots;  // So few rows are never cut short.
    upper.substitute(u.transposed(), [&](int64_t i) {
      definite &= std::real(u(i, i)) > 0;
      return roots[i] = std::sqrt(std::real(u(i, i)));
    });
    for (int64_t i = 0; i < size; ++i)
      for (int64_t j = 0; j < size; ++j) block(i, j) = j < i ? u(j, i) : j == i ? roots[i] : 0;
    return definite;
  }

  // X L^H = B is conj(L) X^T = B^T.
  void solve_below(View<T> factor, int64_t first, int64_t columns, const Workspace& workspace) const {
    const View<const T> block = factor.from(first, first);
    const int64_t below = first + columns;
    share_out(ceil_div(size_ - below, block_), block_ * block_ * block_, workspace, [&](int64_t item, int worker) {
      const int64_t row = below + item * block_;
      const Panel<T> panel(microkernel_, columns, std::min(block_, size_ - row), true,
                           workspace.worker_scratch(scratch(), worker));
      panel.load(factor.from(row, first).transposed());
      panel.substitute(block, [&](int64_t i) { return block(i, i); });
      panel.store(factor.from(row, first).transposed());
    });
  }

  static constexpr int64_t kMaxBlock = 64;  // The widest panel of any microkernel.

  const Microkernel& microkernel_;
  int64_t size_, block_;
};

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

int64_t matrix_count(const Shape& shape) { return product(DimsView(shape.dims).first(shape.rank() - 2)); }

// The size of a triangular system and the number of its right-hand sides.
std::pair<int64_t, int64_t> system_size(const Shape& b, bool left_side) {
  const int64_t rows = b.dims[b.rank() - 2], columns = b.dims.back();
  return left_side ? std::pair(rows, columns) : std::pair(columns, rows);
}

// Solves for right-hand sides [first, first + count) of one system, turned into a lower one on the left side.
template <typename T>
void solve_panel(const Microkernel& microkernel, const TriangularSolve& options, int64_t size, View<const T> a,
                 View<const T> b, View<T> x, int64_t first, int64_t count, std::byte* scratch) {
  if (!options.left_side) {
    b = b.transposed();
    x = x.transposed();
  }
  const bool transposed = (options.transpose_a != TriangularSolve::Transpose::kNo) == options.left_side;
  if (transposed) a = a.transposed();
  if (options.lower == transposed) {
    a = a.upside_down(size).transposed().upside_down(size).transposed();
    b = b.upside_down(size);
    x = x.upside_down(size);
  }
  const bool adjoint = options.transpose_a == TriangularSolve::Transpose::kAdjoint;
  const Panel<T> panel(microkernel, size, count, adjoint, scratch);
  panel.load(b.from(0, first));
  panel.substitute(a, [&](int64_t i) { return options.unit_diagonal ? T{1} : adjoint ? conjugate(a(i, i)) : a(i, i); });
  panel.store(x.from(0, first));
}

}  // namespace

CholeskyKernel::CholeskyKernel(Isa isa, const Shape& a, bool lower) : isa_(isa), a_(a), lower_(lower) {}

ScratchSize CholeskyKernel::scratch() const {
  if (a_.count() == 0) return {};
  const ScratchSize one = with_element(a_.type, [&]<typename T>(T) {
    return Cholesky<T>(Microkernel::get(isa_, real_type(a_.type)), a_.dims.back()).scratch();
  });
  return matrix_count(a_) < kEnoughMatrices ? one : ScratchSize{.per_worker = one.total(1)};
}

void CholeskyKernel::run(const void* a, void* factor, const Workspace& workspace) const {
  if (a_.count() == 0) return;
  const int64_t size = a_.dims.back(), matrices = matrix_count(a_);
  const ScratchSize scratch_size = scratch();
  with_element(a_.type, [&]<typename T>(T) {
    const Cholesky<T> cholesky(Microkernel::get(isa_, real_type(a_.type)), size);
    const auto run_one = [&](int64_t i, const Workspace& own) {
      cholesky.run(static_cast<const T*>(a) + i * size * size, lower_, static_cast<T*>(factor) + i * size * size, own);
    };
    if (matrices < kEnoughMatrices) {
      for (int64_t i = 0; i < matrices; ++i) run_one(i, workspace);
    } else {
      share_out(matrices, size * size * size, workspace,
                [&](int64_t i, int worker) { run_one(i, {nullptr, workspace.worker_scratch(scratch_size, worker)}); });
    }
  });
}

TriangularSolveKernel::TriangularSolveKernel(Isa isa, const TriangularSolve& options, const Shape& b)
    : isa_(isa), options_(options), b_(b) {}

ScratchSize TriangularSolveKernel::scratch() const {
  if (b_.count() == 0) return {};
  const Microkernel& microkernel = Microkernel::get(isa_, real_type(b_.type));
  return {.per_worker = with_element(b_.type, [&]<typename T>(T) {
            const auto [size, sides] = system_size(b_, options_.left_side);
            return Panel<T>::scratch_bytes(microkernel, size, std::min(sides, Panel<T>::max_columns(microkernel)));
          })};
}

void TriangularSolveKernel::run(const void* a, const void* b, void* x, const Workspace& workspace) const {
  if (b_.count() == 0) return;
  const Microkernel& microkernel = Microkernel::get(isa_, real_type(b_.type));
  const ScratchSize scratch_size = scratch();
  with_element(b_.type, [&]<typename T>(T) {
    const auto [size, sides] = system_size(b_, options_.left_side);
    const int64_t width = std::min(sides, Panel<T>::max_columns(microkernel)), panels = ceil_div(sides, width);
    share_out(matrix_count(b_) * panels, size * size * width, workspace, [&](int64_t item, int worker) {
      const int64_t matrix = item / panels, first = item % panels * width, start = matrix * size * sides;
      solve_panel<T>(microkernel, options_, size, {static_cast<const T*>(a) + matrix * size * size, size, 1},
                     {static_cast<const T*>(b) + start, b_.dims.back(), 1},
                     {static_cast<T*>(x) + start, b_.dims.back(), 1}, first, std::min(width, sides - first),
                     workspace.worker_scratch(scratch_size, worker));
    });
  });
}

}  // namespace canter::cpu
