#include "cpu/kernels/linalg.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>

#include "cpu/kernels/panel.h"

namespace canter::cpu {
namespace {

using namespace blocked;

// Left-looking factorization of one matrix, in place in its lower triangle, a panel of columns at a time.
template <typename T>
class Cholesky {
 public:
  Cholesky(const Microkernel& microkernel, int64_t size)
      : microkernel_(microkernel),
        size_(size),
        block_(std::min({size, Panel<T>::max_columns(microkernel, size),
                         std::max(block_for(size), Panel<T>::tile_columns(microkernel))})),
        solved_rows_(std::min(size, Panel<T>::max_columns(microkernel, block_))) {}

  ScratchSize scratch() const {
    return {Panel<T>::scratch_bytes(microkernel_, size_, block_),
            Panel<T>::scratch_bytes(microkernel_, block_, std::max(block_, solved_rows_))};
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
    share_out(ceil_div(size_ - below, solved_rows_), block_ * block_ * solved_rows_, workspace,
              [&](int64_t item, int worker) {
                const int64_t row = below + item * solved_rows_;
                const Panel<T> panel(microkernel_, columns, std::min(solved_rows_, size_ - row), true,
                                     workspace.worker_scratch(scratch(), worker));
                panel.load(factor.from(row, first).transposed());
                panel.substitute(block, [&](int64_t i) { return block(i, i); });
                panel.store(factor.from(row, first).transposed());
              });
  }

  const Microkernel& microkernel_;
  int64_t size_, block_;
  int64_t solved_rows_;  // At a time, below the block.
};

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
  return batch_scratch(matrix_count(a_), one);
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
    for_each_matrix(matrices, size * size * size, scratch_size, workspace, run_one);
  });
}

TriangularSolveKernel::TriangularSolveKernel(Isa isa, const TriangularSolve& options, const Shape& b)
    : isa_(isa), options_(options), b_(b) {}

ScratchSize TriangularSolveKernel::scratch() const {
  if (b_.count() == 0) return {};
  const Microkernel& microkernel = Microkernel::get(isa_, real_type(b_.type));
  return {.per_worker = with_element(b_.type, [&]<typename T>(T) {
            const auto [size, sides] = system_size(b_, options_.left_side);
            return Panel<T>::scratch_bytes(microkernel, size,
                                           std::min(sides, Panel<T>::max_columns(microkernel, size)));
          })};
}

void TriangularSolveKernel::run(const void* a, const void* b, void* x, const Workspace& workspace) const {
  if (b_.count() == 0) return;
  const Microkernel& microkernel = Microkernel::get(isa_, real_type(b_.type));
  const ScratchSize scratch_size = scratch();
  with_element(b_.type, [&]<typename T>(T) {
    const auto [size, sides] = system_size(b_, options_.left_side);
    // How the right-hand sides are cut changes no sum. Unless they are few, each thread gets equally many panels.
    int64_t cuts = ceil_div(sides, Panel<T>::max_columns(microkernel, size));
    if (size * size * sides >= 2 * kWorkPerTask) cuts = round_up(cuts, ceil_div(workspace.threads(), matrix_count(b_)));
    const int64_t width = std::min(sides, round_up(ceil_div(sides, cuts), Panel<T>::tile_columns(microkernel)));
    const int64_t panels = ceil_div(sides, width);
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
