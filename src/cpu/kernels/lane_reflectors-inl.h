// Householder reflectors in lanes, in LAPACK's form: H = I - tau v v^H, where v starts with a 1 that is not stored. A
// reflector lies in the first column of a view. Included once for each target.
#if defined(CANTER_LANE_REFLECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_LANE_REFLECTORS_INL_H
#undef CANTER_LANE_REFLECTORS_INL_H
#else
#define CANTER_LANE_REFLECTORS_INL_H
#endif

#include "cpu/kernels/lane_numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

// Finds the H whose adjoint takes the first column to a real multiple of (1, 0, ...), and returns tau. That multiple
// takes the column's first place, and v the others. If the column is such a multiple already, tau is 0.
template <typename N>
HWY_NOINLINE N make_reflector(const Matrix<N> a) {
  using R = RealOf<N>;
  const N head = a(0, 0);
  R rest = 0;
  if constexpr (kIsComplex<N>) rest = abs(head.im);
  for (int64_t i = 1; i < a.rows; ++i) rest = rest + magnitude(a(i, 0));
  const auto is_done = rest.equals(0);
  if (!(~is_done).any()) return zero<N>();
  const R unit = power_of_two_near(rest + abs(real(head))), scale = R(1) / unit;
  R squares = 0;
  for (int64_t i = 0; i < a.rows; ++i) squares = plus_square(squares, a(i, 0) * scale);
  const R multiple = -copysign(sqrt(squares), real(head));
  const N difference = select(is_done, N(R(1)), head * scale - N(multiple));
  const Divisor<N> divisor(difference);
  for (int64_t i = 1; i < a.rows; ++i) a(i, 0) = divisor.divide(a(i, 0) * scale);
  a(0, 0) = select(is_done, head, N(multiple * unit));
  return select(is_done, zero<N>(), -difference / multiple);
}

template <int kColumns, typename N>
HWY_INLINE void reflect_columns(const Matrix<N> v, N tau, const Matrix<N> c) {
  // An identity must not spread an infinity or a NaN to the other rows.
  const auto is_identity = magnitude(tau).equals(0);
  N sums[kColumns];
  CANTER_UNROLL
  for (int j = 0; j < kColumns; ++j) sums[j] = c(0, j);
  for (int64_t i = 1; i < c.rows; ++i) {
    const N factor = conj(v(i, 0));
    CANTER_UNROLL
    for (int j = 0; j < kColumns; ++j) sums[j] = plus_product(sums[j], factor, c(i, j));
  }
  CANTER_UNROLL
  for (int j = 0; j < kColumns; ++j) {
    sums[j] = select(is_identity, zero<N>(), sums[j] * tau);
    c(0, j) = c(0, j) - sums[j];
  }
  for (int64_t i = 1; i < c.rows; ++i) {
    const N factor = v(i, 0);
    CANTER_UNROLL
    for (int j = 0; j < kColumns; ++j) c(i, j) = minus_product(c(i, j), factor, sums[j]);
  }
}

// Multiplies `c` by H from the left.
template <typename N>
HWY_NOINLINE void reflect(const Matrix<N>& v, const N& tau, const Matrix<N>& c) {
  int64_t j = 0;
  for (; j + kColumnsAtOnce <= c.columns; j += kColumnsAtOnce) reflect_columns<kColumnsAtOnce>(v, tau, c.from(0, j));
  for (; j < c.columns; ++j) reflect_columns<1>(v, tau, c.from(0, j));
}

// One step of a QR factorization. Returns tau.
template <typename N>
HWY_INLINE N eliminate_first_column(const Matrix<N> a) {
  const N tau = make_reflector(a);
  if (a.columns > 1) reflect(a, conj(tau), a.from(0, 1));
  return tau;
}

// Multiplies `c` by the product of the `count` reflectors that start on the diagonal of `a`.
template <typename N>
void reflect_by_all(const Matrix<N> a, const N* taus, int64_t count, const Matrix<N> c) {
  for (int64_t k = count; k-- > 0;) reflect(a.from(k, k), taus[k], c.from(k, 0));
}

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
