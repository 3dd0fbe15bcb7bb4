// What the iterations for eigenvalues and singular values share: plane rotations in lanes, and the steps before and
// after. They hold vectors as the rows of a dense matrix, which has no columns if only values are wanted. Included once
// for each target.
#if defined(CANTER_LANE_ROTATIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_LANE_ROTATIONS_INL_H
#undef CANTER_LANE_ROTATIONS_INL_H
#else
#define CANTER_LANE_ROTATIONS_INL_H
#endif

#include "cpu/kernels/lane_numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

// The `info` of a matrix that is not finite, as LAPACK's for a bad fourth argument, and of one that did not converge.
inline constexpr int kNotFinite = -4, kNotConverged = 1;
// A value takes two or three sweeps with a shift. Without one, the slowest take about 50.
inline constexpr int kMaxSweeps = 300;

// Takes (f, g) to (length, 0). The cosine is never negative, as in LAPACK since 3.10.
template <typename T>
struct Rotation {
  HWY_INLINE Rotation(Real<T> f, Real<T> g) {
    // Below this sum a square may have lost digits. The boost takes all such numbers, subnormals too, to safe ones.
    constexpr T kLeastSum = sizeof(T) == 4 ? 0x1p-100 : 0x1p-900, kBoost = sizeof(T) == 4 ? 0x1p100 : 0x1p700;
    const Real<T> sum = plus_square(g * g, f);
    if (!(sum < kLeastSum).any()) [[likely]] {
      length = copysign(sqrt(sum), f);
      cosine = f / length;
      sine = g / length;
      return;
    }
    const Real<T> boost = select(sum < kLeastSum, kBoost, 1);
    const Real<T> boosted = copysign(sqrt(plus_square(g * boost * (g * boost), f * boost)), f);
    length = boosted / boost;
    cosine = select(boosted.equals(0), 1, f * boost / boosted);
    sine = select(boosted.equals(0), 0, g * boost / boosted);
  }

  // The identity in the other lanes.
  static HWY_INLINE Rotation where(Mask<T> mask, Real<T> f, Real<T> g) {
    return {select(mask, f, 1), select(mask, g, 0)};
  }

  Real<T> cosine, sine, length;
};

// Rotates vectors `i` and `i + 1`.
template <typename T>
HWY_INLINE void rotate(const Matrix<Real<T>>& vectors, int64_t i, Real<T> cosine, Real<T> sine) {
  const int64_t size = vectors.columns;
  Real<T>* const x = vectors.data + i * size;
  for (int64_t j = 0; j < size; ++j) {
    const Real<T> first = x[j], second = x[size + j];
    x[j] = plus_product(cosine * first, sine, second);
    x[size + j] = minus_product(cosine * second, sine, first);
  }
}

template <typename T>
void reverse_where(Mask<T> mask, Real<T>* values, int64_t count) {
  for (int64_t i = 0; i < count / 2; ++i) swap_where(mask, values[i], values[count - 1 - i]);
}

// A selection sort, which takes the vectors of two matrices along.
template <typename T>
void sort_values(Real<T>* values, int64_t count, bool descending, const Matrix<Real<T>>& vectors,
                 const Matrix<Real<T>>& more_vectors) {
  for (int64_t first = 0; first + 1 < count; ++first) {
    Real<T> best = values[first], place = 0;
    for (int64_t i = first + 1; i < count; ++i) {
      const Mask<T> is_better = descending ? values[i] > best : values[i] < best;
      best = select(is_better, values[i], best);
      place = select(is_better, i - first, place);
    }
    swap_first_row(Matrix<Real<T>>::dense(values + first, count - first, 1), place);
    if (vectors.columns > 0) swap_first_row(vectors.from(first, 0), place);
    if (more_vectors.columns > 0) swap_first_row(more_vectors.from(first, 0), place);
  }
}

// Scales numbers so that the largest is near 1, and returns the unit. Lanes that are not finite become zeros, so that
// they cannot hold up the others, and get their `info`.
template <typename T>
Real<T> normalize(Real<T>* numbers, int64_t count, Real<T>& info) {
  Real<T> largest = 0;
  Mask<T> is_finite = largest.equals(0);
  for (int64_t i = 0; i < count; ++i) {
    largest = max(largest, abs(numbers[i]));
    is_finite = is_finite & (abs(numbers[i]) <= std::numeric_limits<T>::max());
  }
  const Real<T> unit = select(is_finite, power_of_two_near(largest), 1), scale = Real<T>(1) / unit;
  for (int64_t i = 0; i < count; ++i) numbers[i] = select(is_finite, numbers[i] * scale, 0);
  info = select(is_finite, 0, kNotFinite);
  return unit;
}

// Writes the vectors as the first columns of `to`.
template <typename N>
void copy_to_columns(const Matrix<RealOf<N>>& vectors, const Matrix<N> to) {
  for (int64_t i = 0; i < vectors.columns; ++i)
    for (int64_t j = 0; j < vectors.rows; ++j) to(i, j) = N(vectors(j, i));
}

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
