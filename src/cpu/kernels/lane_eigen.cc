// Hermitian eigenproblems with a matrix in each lane: reflectors make it tridiagonal, and the implicit QL method makes
// that diagonal. Where the method leaves a choice, this takes LAPACK's, so that the vectors nearly always get its
// signs.
#include "cpu/kernels/lane_routines.h"
#include "cpu/kernels/lane_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/lane_eigen.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/lane_reflectors-inl.h"
#include "cpu/kernels/lane_rotations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// A real symmetric tridiagonal matrix with elements of about 1 at most. Both diagonals have room for `size` numbers.
template <typename T>
class Tridiagonal {
 public:
  using R = Real<T>;

  Tridiagonal(R* diagonal, R* beside, const Matrix<R>& vectors)
      : d_(diagonal), e_(beside), size_(vectors.rows), vectors_(vectors), is_turned_(abs(d_[size_ - 1]) < abs(d_[0])) {}

  // Leaves the eigenvalues on the diagonal, in order. Returns where it has failed.
  HWY_NOINLINE Mask<T> diagonalize() {
    set_identity(vectors_);
    e_[size_ - 1] = 0;
    turn();
    Mask<T> has_failed = R(0).equals(1);
    for (int64_t first = 0; first + 1 < size_; ++first) has_failed = has_failed | isolate(first);
    turn();
    sort_values(d_, size_, false, vectors_, {});
    return has_failed;
  }

 private:
  // A value takes two or three sweeps. If it takes many more, underflow is holding it up.
  static constexpr int kPatientSweeps = 12;
  // Squares of numbers that are so much larger than the elements do not overflow, and those of tiny ones do not vanish.
  static constexpr T kMagnification = sizeof(T) == 4 ? 0x1p55 : 0x1p500;

  // The values converge from the top, which should be the smaller end.
  void turn() {
    reverse_where(is_turned_, d_, size_);
    reverse_where(is_turned_, e_, size_ - 1);
    reverse_where(is_turned_, vectors_.data, size_ * vectors_.columns);
  }

  // Iterates until row `first` stands alone, and returns where it does not.
  Mask<T> isolate(int64_t first) {
    for (int sweeps = 0;; ++sweeps) {
      const R last = end_of_block(first, sweeps < kPatientSweeps ? kMagnification : 1);
      const Mask<T> is_pair = last.equals(first + 1), is_longer = last > first + 1;
      if (is_pair.any()) solve_pair(is_pair, first);
      if (!is_longer.any() || sweeps == kMaxSweeps) return is_longer;
      sweep(first, select(is_longer, last, first));
    }
  }

  // Drops what is negligible beside the diagonal, or whose square underflows at the given scale. Returns the last row
  // that is still coupled to `first`.
  R end_of_block(int64_t first, T scale) {
    const T roundoff = kRoundoff<T> * scale;
    R last = size_ - 1;
    for (int64_t i = size_ - 2; i >= first; --i) {
      const R beside = e_[i] * scale;
      const Mask<T> is_cut = beside * beside <= abs(d_[i] * roundoff * (d_[i + 1] * roundoff)) + kLeastNormal<T>;
      e_[i] = select(is_cut, 0, e_[i]);
      last = select(is_cut, i, last);
    }
    return last;
  }

  // A block of two rows, in closed form. The value of larger magnitude goes first in the order before the turn.
  void solve_pair(Mask<T> mask, int64_t i) {
    R a = d_[i], c = d_[i + 1];
    swap_where(is_turned_, a, c);
    const R b = e_[i], sum = a + c, difference = a - c, gap = abs(Rotation<T>::where(mask, difference, b * 2).length);
    R larger = (sum + select(sum < 0, -gap, gap)) * 0.5;
    const Mask<T> a_is_larger = abs(a) > abs(c);
    R smaller = select(a_is_larger, a, c) / larger * select(a_is_larger, c, a) - b / larger * b;

    // (x, y) is an eigenvector. Its larger element is made positive.
    R x = b * -2, y = difference + select(difference < 0, -gap, gap);
    const Mask<T> y_is_larger = abs(y) > abs(x);
    swap_where(y_is_larger, x, y);
    const auto unit = Rotation<T>::where(mask, x, y);
    x = select(y_is_larger, unit.sine, unit.cosine);
    y = select(y_is_larger, unit.cosine, unit.sine);
    const Mask<T> is_of_smaller = ((sum < 0) & (difference < 0)) | ~((sum < 0) | (difference < 0));
    const R cosine = select(is_of_smaller, -y, x), sine = select(is_of_smaller, x, y);
    rotate(vectors_, i, select(mask, cosine, 1), select(mask, select(is_turned_, -sine, sine), 0));

    swap_where(is_turned_, larger, smaller);
    d_[i] = select(mask, larger, d_[i]);
    d_[i + 1] = select(mask, smaller, d_[i + 1]);
    e_[i] = select(mask, 0, b);
  }

  // One QL step with Wilkinson's shift, which chases a bulge from row `last` up to row `first`.
  void sweep(int64_t first, R last) {
    const R ratio = (d_[first + 1] - d_[first]) / (e_[first] * 2);
    const R shift = d_[first] - e_[first] / (ratio + copysign(sqrt(plus_square(1, ratio)), ratio));
    R cosine = 1, sine = 1, moved = 0, beside = 0;
    for (int64_t i = size_ - 2; i >= first; --i) {
      const Mask<T> is_inside = last > i, starts = last.equals(i + 1);
      if (!is_inside.any()) continue;
      const R bulge = select(starts, e_[i], sine * e_[i]), kept = cosine * e_[i];
      const auto rotation = Rotation<T>::where(is_inside, select(starts, d_[i + 1] - shift, beside), bulge);
      cosine = rotation.cosine;
      sine = rotation.sine;
      e_[i + 1] = select(last > i + 1, rotation.length, e_[i + 1]);
      // In the lanes outside, the sine is zero and nothing moves.
      const R lower = d_[i + 1] - moved, mixed = plus_product(cosine * (kept + kept), d_[i] - lower, sine);
      moved = sine * mixed;
      d_[i + 1] = lower + moved;
      beside = plus_product(-kept, cosine, mixed);
      rotate(vectors_, i, cosine, -sine);
    }
    d_[first] = d_[first] - moved;
    e_[first] = select(last > first, beside, e_[first]);
  }

  R* const d_;
  R* const e_;
  const int64_t size_;
  const Matrix<R> vectors_;
  const Mask<T> is_turned_;
};

template <typename N>
struct Eigen {
  using R = RealOf<N>;

  // Multiplies a Hermitian `a` by H from the right and by its adjoint from the left. `v` has its leading 1.
  static void reflect_both_sides(const Matrix<N> v, N tau, const Matrix<N> a, N* w) {
    N dot = zero<N>();
    for (int64_t i = 0; i < a.rows; ++i) {
      N sum = zero<N>();
      for (int64_t j = 0; j < a.rows; ++j) sum = plus_product(sum, a(i, j), v(j, 0));
      w[i] = sum * tau;
      dot = plus_product(dot, conj(w[i]), v(i, 0));
    }
    const N half = dot * tau * R(0.5);
    for (int64_t i = 0; i < a.rows; ++i) {
      const N vi = v(i, 0), wi = w[i] = minus_product(w[i], half, vi);
      for (int64_t j = 0; j <= i; ++j) {
        const N next = minus_product(minus_product(a(i, j), vi, conj(w[j])), wi, conj(v(j, 0)));
        a(i, j) = next;
        a(j, i) = conj(next);
      }
      a(i, i) = N(real(a(i, i)));
    }
  }

  static void run(const MatrixProblem& problem, const LaneGroup& group) {
    const int64_t n = problem.rows();
    const bool lower = problem.triangle.lower;
    // The upper triangle is the lower one of the matrix in reverse.
    const auto stored = Matrix<N>::dense(group.operands[0], n, n);
    const Matrix<N> a = lower ? stored : stored.reversed();
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < i; ++j) a(j, i) = conj(a(i, j));
      a(i, i) = N(real(a(i, i)));
    }
    R& info = *reinterpret_cast<R*>(group.results[2]);
    const R unit = normalize(reinterpret_cast<R*>(stored.data), n * n * (kIsComplex<N> ? 2 : 1), info);

    N* const taus = reinterpret_cast<N*>(group.work);
    R* const values = reinterpret_cast<R*>(group.results[1]);
    R* const beside = reinterpret_cast<R*>(taus + 2 * n);
    for (int64_t k = 0; k + 1 < n; ++k) {
      const Matrix<N> v = a.from(k + 1, k);
      taus[k] = make_reflector(v);
      beside[lower ? k : n - 2 - k] = real(v(0, 0));
      v(0, 0) = N(R(1));
      reflect_both_sides(v, taus[k], v.from(0, 1), taus + n);
    }
    for (int64_t k = 0; k < n; ++k) values[k] = real(stored(k, k));

    const auto rotated = Matrix<R>::dense(beside + n, n, problem.wants(0) ? n : 0);
    info = select(Tridiagonal<typename N::Scalar>(values, beside, rotated).diagonalize(), kNotConverged, info);
    for (int64_t k = 0; k < n; ++k) values[k] = values[k] * unit;
    if (!problem.wants(0)) return;
    const auto vectors = Matrix<N>::dense(group.results[0], n, n);
    copy_to_columns(rotated, vectors);
    reflect_by_all(a.from(1, 0), taus, n - 1, (lower ? vectors : vectors.upside_down()).from(1, 0));
  }
};

LaneRoutine routine_for(ElementType type) { return for_type<Eigen>(type); }

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

LaneRoutine eigen_routine(Isa isa, const MatrixProblem& problem) {
  return CANTER_FOR_ISA(isa, routine_for)(problem.matrices.type);
}

}  // namespace canter::cpu
#endif
