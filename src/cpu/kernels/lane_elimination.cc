// Cholesky and LU factorizations, and triangular solves, with a matrix in each lane.
#include "cpu/kernels/lane_routines.h"
#include "cpu/kernels/lane_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/lane_elimination.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/lane_numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

template <int kColumns, typename N>
HWY_INLINE void subtract_from_columns(N* y, int64_t y_stride, const N* x, int64_t x_stride, const Matrix<N> m) {
  N sums[kColumns];
  CANTER_UNROLL
  for (int j = 0; j < kColumns; ++j) sums[j] = y[j * y_stride];
  for (int64_t p = 0; p < m.rows; ++p) {
    CANTER_UNROLL
    for (int j = 0; j < kColumns; ++j) sums[j] = minus_product(sums[j], x[p * x_stride], m(p, j));
  }
  CANTER_UNROLL
  for (int j = 0; j < kColumns; ++j) y[j * y_stride] = sums[j];
}

// Subtracts from row `i` of `y` its earlier rows, each times an element of row `i` of `factors`.
template <typename N>
HWY_INLINE void take_out_earlier_rows(const Matrix<N> y, const Matrix<N> factors, int64_t i) {
  if (i == 0) return;
  const N* const x = &factors(i, 0);
  int64_t j = 0;
  for (; j + kColumnsAtOnce <= y.columns; j += kColumnsAtOnce) {
    subtract_from_columns<kColumnsAtOnce>(&y(i, j), y.column_stride, x, factors.column_stride,
                                          y.block(0, j, i, kColumnsAtOnce));
  }
  for (; j < y.columns; ++j) subtract_from_columns<1>(&y(i, j), 0, x, factors.column_stride, y.block(0, j, i, 1));
}

// Left-looking. Until the end, the other triangle holds the adjoint of the factor.
template <typename N>
struct Cholesky {
  static void run(const MatrixProblem& problem, const LaneGroup& group) {
    using R = RealOf<N>;
    const int64_t n = problem.rows();
    const auto stored = Matrix<N>::dense(group.operands[0], n, n);
    const Matrix<N> a = problem.triangle.lower ? stored : stored.transposed();
    auto is_definite = R(0).equals(0);
    for (int64_t k = 0; k < n; ++k) {
      take_out_earlier_rows(a.transposed().from(0, k), a.transposed(), k);
      is_definite = is_definite & (real(a(k, k)) > 0);
      const R root = sqrt(real(a(k, k)));
      a(k, k) = N(root);
      for (int64_t i = k + 1; i < n; ++i) a(k, i) = conj(a(i, k) = a(i, k) / root);
    }
    for (int64_t i = 0; i < n; ++i)
      for (int64_t j = i + 1; j < n; ++j) a(i, j) = zero<N>();
    if (!(~is_definite).any()) return;
    const N nan = zero<N>() * R(std::numeric_limits<typename N::Scalar>::quiet_NaN());
    for (int64_t i = 0; i < n; ++i)
      for (int64_t j = 0; j <= i; ++j) a(i, j) = select(is_definite, a(i, j), nan);
  }
};

// Crout's order, in which each element is written once.
template <typename N>
struct Lu {
  static void run(const MatrixProblem& problem, const LaneGroup& group) {
    using R = RealOf<N>;
    const auto a = Matrix<N>::dense(group.operands[0], problem.rows(), problem.columns());
    R info = 0;
    for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
      take_out_earlier_rows(a.transposed().from(0, k), a.transposed(), k);
      R largest = magnitude(a(k, k)), pivot = 0, row = 0;
      for (int64_t i = k + 1; i < a.rows; ++i) {
        row = row + 1;
        const R size = magnitude(a(i, k));
        pivot = select(size > largest, row, pivot);
        largest = select(size > largest, size, largest);
      }
      swap_first_row(a.from(k, 0), pivot);
      reinterpret_cast<R*>(group.results[1])[k] = pivot + (k + 1);
      const auto is_singular = largest.equals(0);
      info = select(is_singular & info.equals(0), k + 1, info);
      const Divisor<N> divisor(select(is_singular, N(R(1)), a(k, k)));
      for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) = divisor.divide(a(i, k));
      take_out_earlier_rows(a.from(0, k + 1), a, k);
    }
    *reinterpret_cast<R*>(group.results[2]) = info;
  }
};

template <typename N>
struct Solve {
  // With few right-hand sides, the sums that are taken at once are those of several rows.
  static void substitute_column(const Matrix<N> a, const Matrix<N> x, bool unit_diagonal) {
    for (int64_t first = 0; first < a.rows; first += kColumnsAtOnce) {
      const bool is_whole = first + kColumnsAtOnce <= a.rows;
      if (is_whole && first > 0) {
        subtract_from_columns<kColumnsAtOnce>(&x(first, 0), x.row_stride, x.data, x.row_stride,
                                              a.block(first, 0, kColumnsAtOnce, first).transposed());
      }
      for (int64_t i = first; i < std::min(a.rows, first + kColumnsAtOnce); ++i) {
        N sum = x(i, 0);
        for (int64_t p = is_whole ? first : 0; p < i; ++p) sum = minus_product(sum, a(i, p), x(p, 0));
        x(i, 0) = unit_diagonal ? sum : Divisor<N>(a(i, i)).divide(sum);
      }
    }
  }

  static void substitute_rows(const Matrix<N> a, const Matrix<N> x, bool unit_diagonal) {
    for (int64_t i = 0; i < a.rows; ++i) {
      take_out_earlier_rows(x, a, i);
      if (unit_diagonal) continue;
      const Divisor<N> divisor(a(i, i));
      for (int64_t j = 0; j < x.columns; ++j) x(i, j) = divisor.divide(x(i, j));
    }
  }

  // Views turn every system into a lower one on the left side.
  static void run(const MatrixProblem& problem, const LaneGroup& group) {
    const TriangularSolve& options = problem.triangle;
    auto x = Matrix<N>::dense(group.operands[1], problem.rows(), problem.columns());
    if (!options.left_side) x = x.transposed();
    auto a = Matrix<N>::dense(group.operands[0], x.rows, x.rows);
    if (kIsComplex<N> && options.transpose_a == TriangularSolve::Transpose::kAdjoint) {
      for (int64_t i = 0; i < a.rows * a.rows; ++i) a.data[i] = conj(a.data[i]);
    }
    const bool is_transposed = (options.transpose_a != TriangularSolve::Transpose::kNo) == options.left_side;
    if (is_transposed) a = a.transposed();
    if (options.lower == is_transposed) {
      a = a.reversed();
      x = x.upside_down();
    }
    if (x.columns >= kColumnsAtOnce) return substitute_rows(a, x, options.unit_diagonal);
    for (int64_t j = 0; j < x.columns; ++j) substitute_column(a, x.from(0, j), options.unit_diagonal);
  }
};

LaneRoutine routine_for(const MatrixProblem& problem) {
  if (problem.kind == MatrixProblem::Kind::kCholesky) return for_type<Cholesky>(problem.matrices.type);
  if (problem.kind == MatrixProblem::Kind::kLu) return for_type<Lu>(problem.matrices.type);
  return for_type<Solve>(problem.matrices.type);
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

LaneRoutine elimination_routine(Isa isa, const MatrixProblem& problem) {
  return CANTER_FOR_ISA(isa, routine_for)(problem);
}

}  // namespace canter::cpu
#endif
