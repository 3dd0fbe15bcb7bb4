// Singular value decompositions with a matrix in each lane: reflectors make it bidiagonal, and Demmel and Kahan's QR
// method makes that diagonal. Where the method leaves a choice, this takes LAPACK's, so that the vectors mostly get its
// signs.
#include "cpu/kernels/lane_routines.h"
#include "cpu/kernels/lane_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/lane_svd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/lane_reflectors-inl.h"
#include "cpu/kernels/lane_rotations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// The triangle (f, g; 0, h), scaled so that its squares are safe, and its larger singular value.
template <typename T>
struct Corner {
  HWY_INLINE Corner(Real<T> first, Real<T> beside, Real<T> last)
      : unit(power_of_two_near(abs(first) + abs(beside) + abs(last))),
        f(first / unit),
        g(beside / unit),
        h(last / unit),
        sum(abs(f) + abs(h)),
        difference(abs(abs(f) - abs(h))),
        outer(sqrt(plus_square(g * g, sum))),
        inner(sqrt(plus_square(g * g, difference))),
        larger((outer + inner) * 0.5) {}

  Real<T> unit, f, g, h, sum, difference, outer, inner, larger;
};

// A real upper bidiagonal matrix with elements of about 1 at most.
template <typename T>
class Bidiagonal {
 public:
  using R = Real<T>;

  Bidiagonal(R* diagonal, R* beside, const Matrix<R>& left, const Matrix<R>& right)
      : d_(diagonal), e_(beside), size_(left.rows), left_(left), right_(right) {
    set_identity(left_);
    set_identity(right_);
  }

  // For a matrix whose other diagonal is the one below.
  void make_upper() {
    for (int64_t i = 0; i + 1 < size_; ++i) {
      const Rotation<T> rotation(d_[i], e_[i]);
      d_[i] = rotation.length;
      e_[i] = rotation.sine * d_[i + 1];
      d_[i + 1] = rotation.cosine * d_[i + 1];
      rotate(left_, i, rotation.cosine, rotation.sine);
    }
  }

  // Leaves the singular values on the diagonal, in order. Returns where it has failed.
  HWY_NOINLINE Mask<T> diagonalize() {
    is_turned_ = abs(d_[0]) < abs(d_[size_ - 1]);
    turn();
    Mask<T> has_failed = R(0).equals(1);
    for (int64_t last = size_ - 1; last > 0; --last) has_failed = has_failed | isolate(last);
    turn();
    for (int64_t i = 0; i < size_; ++i) {
      const R sign = select(d_[i] < 0, -1, 1);
      for (int64_t j = 0; j < right_.columns; ++j) right_(i, j) = right_(i, j) * sign;
      d_[i] = abs(d_[i]);
    }
    sort_values(d_, size_, true, left_, right_);
    return has_failed;
  }

 private:
  // The relative change of a singular value that dropping an element may cause. These are LAPACK's.
  static constexpr T kTolerance = (sizeof(T) == 4 ? 10 : 98.7) * kRoundoff<T>;
  // Anything below this is dropped, since subnormal numbers could keep it from converging.
  static constexpr T kFloor = kLeastNormal<T> * 4096;
  // A shift would cost the small values their accuracy if they were less than this, over the size, of the largest.
  static constexpr T kLeastShare = std::max<T>(kRoundoff<T> / kTolerance, 0.01);

  // The rows that are still coupled to a given last one, and estimates of their extreme singular values.
  struct Block {
    R first, least, most;
  };

  // The values converge from the bottom, which should be the smaller end. Turning also transposes the matrix.
  void turn() {
    reverse_where(is_turned_, d_, size_);
    reverse_where(is_turned_, e_, size_ - 1);
    const int64_t count = size_ * left_.columns;
    for (int64_t i = 0; i < count; ++i) swap_where(is_turned_, left_.data[i], right_.data[count - 1 - i]);
  }

  // Iterates until row `last` stands alone, and returns where it does not.
  Mask<T> isolate(int64_t last) {
    for (int sweeps = 0;; ++sweeps) {
      const Block block = find_block(last);
      const Mask<T> is_pair = block.first.equals(last - 1), is_longer = block.first < last - 1;
      if (is_pair.any()) solve_pair(is_pair, last - 1);
      if (!is_longer.any() || sweeps == kMaxSweeps) return is_longer;
      const Mask<T> is_graded = block.least * size_ <= block.most * kLeastShare;
      if ((is_longer & is_graded).any()) sweep_without_shift(select(is_longer & is_graded, block.first, last), last);
      if ((is_longer & ~is_graded).any()) sweep(select(is_longer & ~is_graded, block.first, last), last);
    }
  }

  // It drops what is negligible beside the diagonal on the way.
  Block find_block(int64_t last) {
    R bound = abs(d_[0]);  // On the least singular value of the block so far.
    Block block{0, bound, bound};
    for (int64_t i = 0; i < last; ++i) {
      const R beside = abs(e_[i]), next = abs(d_[i + 1]);
      const Mask<T> is_cut = beside <= max((i + 1 == last ? max(bound, next) : bound) * kTolerance, kFloor);
      e_[i] = select(is_cut, 0, e_[i]);
      bound = select(is_cut, next, next * (bound / (bound + beside)));
      block = {select(is_cut, i + 1, block.first), select(is_cut, next, min(block.least, bound)),
               select(is_cut, next, max(block.most, max(next, beside)))};
    }
    return block;
  }

  // A block of two rows, in closed form. The larger value goes first in the order before the turn.
  void solve_pair(Mask<T> mask, int64_t i) {
    R f = d_[i], h = d_[i + 1];
    swap_where(is_turned_, f, h);
    // The formulas are for |f| >= |h|. Otherwise they are applied to the block turned once more.
    const Mask<T> is_rising = abs(h) > abs(f);
    swap_where(is_rising, f, h);
    const Corner<T> c(f, e_[i], h);
    const R slope = (c.g / (c.outer + c.sum) + c.g / (c.inner + c.difference)) * (c.larger + abs(c.f)) * 0.5;
    auto right = Rotation<T>::where(mask, c.f, slope);
    auto left = Rotation<T>::where(mask, plus_product(c.f * right.cosine, c.g, right.sine), c.h * right.sine);
    R larger = left.length * c.unit, smaller = c.f / left.length * h;
    swap_where(mask & is_rising, left.cosine, right.sine);
    swap_where(mask & is_rising, left.sine, right.cosine);

    const R sign = select(is_turned_, -1, 1);
    swap_where(is_turned_, left.cosine, right.cosine);
    swap_where(is_turned_, left.sine, right.sine);
    swap_where(is_turned_, larger, smaller);
    rotate(left_, i, left.cosine, left.sine * sign);
    rotate(right_, i, right.cosine, right.sine * sign);
    d_[i] = select(mask, larger, d_[i]);
    d_[i + 1] = select(mask, smaller, d_[i + 1]);
    e_[i] = select(mask, 0, e_[i]);
  }

  // One QR step, which chases a bulge from row `first` down to row `last`. In the lanes outside, the rotations are
  // identities.
  void sweep(R first, int64_t last) {
    const Corner<T> c(d_[last - 1], e_[last - 1], d_[last]);
    const R shift = abs(c.f * c.h) / c.larger * c.unit;
    R kept = 0, bulge = 0;
    for (int64_t i = 0; i < last; ++i) {
      const Mask<T> is_inside = first <= i, starts = first.equals(i);
      if (!is_inside.any()) continue;
      const R diagonal = d_[i], beside = e_[i];
      if (starts.any()) {
        kept = select(starts, (abs(diagonal) - shift) * (copysign(1, diagonal) + shift / diagonal), kept);
        bulge = select(starts, beside, bulge);
      }
      const auto right = Rotation<T>::where(is_inside, kept, bulge);
      if (i > 0) e_[i - 1] = select(first < i, right.length, e_[i - 1]);
      const auto left = Rotation<T>::where(is_inside, plus_product(right.cosine * diagonal, right.sine, beside),
                                           right.sine * d_[i + 1]);
      const R above = minus_product(right.cosine * beside, right.sine, diagonal), next = right.cosine * d_[i + 1];
      d_[i] = select(is_inside, left.length, diagonal);
      d_[i + 1] = minus_product(left.cosine * next, left.sine, above);
      e_[i] = kept = plus_product(left.cosine * above, left.sine, next);
      if (i + 1 < last) {
        bulge = left.sine * e_[i + 1];
        e_[i + 1] = left.cosine * e_[i + 1];
      }
      rotate(right_, i, right.cosine, right.sine);
      rotate(left_, i, left.cosine, left.sine);
    }
  }

  // The same with a shift of zero. It subtracts nothing, so that every element keeps its relative accuracy, and it
  // takes a zero on the diagonal to the bottom at once.
  void sweep_without_shift(R first, int64_t last) {
    R right_cosine = 1, left_cosine = 1, left_sine = 0;
    for (int64_t i = 0; i < last; ++i) {
      const Mask<T> is_inside = first <= i;
      if (!is_inside.any()) continue;
      const auto right = Rotation<T>::where(is_inside, d_[i] * right_cosine, e_[i]);
      if (i > 0) e_[i - 1] = select(first < i, left_sine * right.length, e_[i - 1]);
      const auto left = Rotation<T>::where(is_inside, left_cosine * right.length, d_[i + 1] * right.sine);
      d_[i] = select(is_inside, left.length, d_[i]);
      right_cosine = right.cosine;
      left_cosine = left.cosine;
      left_sine = left.sine;
      rotate(right_, i, right.cosine, right.sine);
      rotate(left_, i, left.cosine, left.sine);
    }
    const R bottom = d_[last] * right_cosine;
    d_[last] = bottom * left_cosine;
    e_[last - 1] = select(first < last, bottom * left_sine, e_[last - 1]);
  }

  R* const d_;
  R* const e_;
  const int64_t size_;
  const Matrix<R> left_, right_;
  Mask<T> is_turned_;
};

// The decomposition is written as A = U S W^T, so that transposing A only swaps U and W.
template <typename N>
struct Svd {
  using T = typename N::Scalar;
  using R = Real<T>;

  // A matrix with at least as many rows as columns, and its two factors, which start as identities.
  struct Tall {
    HWY_INLINE Tall(const Matrix<N>& given, const Matrix<N>& u, const Matrix<N>& w)
        : is_transposed(given.rows < given.columns),
          a(is_transposed ? given.transposed() : given),
          left(is_transposed ? w : u),
          right(is_transposed ? u : w) {}

    bool is_transposed;
    Matrix<N> a, left, right;
  };

  static HWY_NOINLINE Mask<T> by_bidiagonal(const Tall& tall, bool with_vectors, R* values, N* work) {
    const auto& [is_transposed, a, left, right] = tall;
    const int64_t n = a.columns;
    N* const left_taus = work;
    N* const right_taus = work + n;
    R* const beside = reinterpret_cast<R*>(work + 2 * n);
    for (int64_t k = 0; k < n; ++k) {
      left_taus[k] = eliminate_first_column(a.from(k, k));
      values[k] = real(a(k, k));
      if (k + 1 == n) break;
      right_taus[k] = eliminate_first_column(a.from(k, k + 1).transposed());
      beside[k] = real(a(k, k + 1));
    }
    const auto u = Matrix<R>::dense(beside + n, n, with_vectors ? n : 0);
    const auto w = Matrix<R>::dense(u.data + n * n, n, u.columns);
    Bidiagonal<T> bidiagonal(values, beside, u, w);
    if (is_transposed) bidiagonal.make_upper();
    const Mask<T> has_failed = bidiagonal.diagonalize();
    if (!with_vectors) return has_failed;
    copy_to_columns(is_transposed ? w : u, left);
    copy_to_columns(is_transposed ? u : w, right);
    reflect_by_all(a, left_taus, n, left);
    reflect_by_all(a.transposed().from(1, 0), right_taus, n - 1, right.from(1, 0));
    return has_failed;
  }

  // From about this ratio of the sides it is less work to decompose the R of a QR factorization.
  static bool is_slender(const Matrix<N>& a) {
    return a.rows > a.columns && a.rows >= (kIsComplex<N> ? a.columns * 17 / 9 : a.columns * 11 / 6);
  }

  static Mask<T> by_triangle(const Tall& tall, bool with_vectors, R* values, N* taus) {
    const auto& [is_transposed, a, left, right] = tall;
    const int64_t n = a.columns;
    const auto r = Matrix<N>::dense(taus + n, n, n);
    for (int64_t k = 0; k < n; ++k) {
      taus[k] = eliminate_first_column(a.from(k, k));
      for (int64_t j = 0; j < n; ++j) r(k, j) = j < k ? zero<N>() : a(k, j);
    }
    const Matrix<N> corner = left.block(0, 0, n, n);
    const Tall square = is_transposed ? Tall(r.transposed(), right, corner) : Tall(r, corner, right);
    const Mask<T> has_failed = by_bidiagonal(square, with_vectors, values, r.data + n * n);
    if (with_vectors) reflect_by_all(a, taus, n, left);
    return has_failed;
  }

  static void run(const MatrixProblem& problem, const LaneGroup& group) {
    const int64_t m = problem.rows(), n = problem.columns(), k = std::min(m, n);
    const auto a = Matrix<N>::dense(group.operands[0], m, n);
    const auto u = Matrix<N>::dense(group.results[2], m, problem.full_matrices ? m : k);
    const auto w = Matrix<N>::dense(group.results[3], problem.full_matrices ? n : k, n).transposed();
    const bool with_vectors = problem.wants(2) || problem.wants(3);
    if (with_vectors) {
      set_identity(u);
      set_identity(w);
    }
    R* const values = reinterpret_cast<R*>(group.results[1]);
    R& info = *reinterpret_cast<R*>(group.results[4]);
    const R unit = normalize(reinterpret_cast<R*>(a.data), m * n * (kIsComplex<N> ? 2 : 1), info);
    const Tall tall(a, u, w);
    N* const work = reinterpret_cast<N*>(group.work);
    const Mask<T> has_failed = is_slender(tall.a) ? by_triangle(tall, with_vectors, values, work)
                                                  : by_bidiagonal(tall, with_vectors, values, work);
    info = select(has_failed, kNotConverged, info);
    for (int64_t i = 0; i < k; ++i) values[i] = values[i] * unit;
  }
};

LaneRoutine routine_for(ElementType type) { return for_type<Svd>(type); }

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

LaneRoutine svd_routine(Isa isa, const MatrixProblem& problem) {
  return CANTER_FOR_ISA(isa, routine_for)(problem.matrices.type);
}

}  // namespace canter::cpu
#endif
