// Numbers with a value in each lane, and matrices of them, so that an algorithm for a group of matrices reads like one
// for a single matrix. Where lanes would take different branches, it computes both and selects. Included once for each
// target.
#if defined(CANTER_LANE_NUMBERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_LANE_NUMBERS_INL_H
#undef CANTER_LANE_NUMBERS_INL_H
#else
#define CANTER_LANE_NUMBERS_INL_H
#endif

#include <limits>

#include "cpu/kernels/lane_routines.h"
#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

template <typename T>
struct Mask {
  HWY_INLINE Mask operator&(Mask other) const { return {hn::And(bits, other.bits)}; }
  HWY_INLINE Mask operator|(Mask other) const { return {hn::Or(bits, other.bits)}; }
  HWY_INLINE Mask operator~() const { return {hn::Not(bits)}; }
  HWY_INLINE bool any() const { return !hn::AllFalse(Tag<T>(), bits); }

  hn::Mask<Tag<T>> bits;
};

template <typename T>
struct Real {
  using Scalar = T;

  Real() = default;
  HWY_INLINE Real(Vec<T> vector) : lanes(vector) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  HWY_INLINE Real(Number value) : lanes(hn::Set(Tag<T>(), static_cast<T>(value))) {}

  HWY_INLINE Real operator-() const { return hn::Neg(lanes); }
  HWY_INLINE Real operator+(Real other) const { return hn::Add(lanes, other.lanes); }
  HWY_INLINE Real operator-(Real other) const { return hn::Sub(lanes, other.lanes); }
  HWY_INLINE Real operator*(Real other) const { return hn::Mul(lanes, other.lanes); }
  HWY_INLINE Real operator/(Real other) const { return hn::Div(lanes, other.lanes); }
  // All are false for a NaN.
  HWY_INLINE Mask<T> equals(Real other) const { return {hn::Eq(lanes, other.lanes)}; }
  HWY_INLINE Mask<T> operator<(Real other) const { return {hn::Lt(lanes, other.lanes)}; }
  HWY_INLINE Mask<T> operator<=(Real other) const { return {hn::Le(lanes, other.lanes)}; }
  HWY_INLINE Mask<T> operator>(Real other) const { return {hn::Gt(lanes, other.lanes)}; }

  Vec<T> lanes;
};

template <typename T>
struct Complex {
  using Scalar = T;

  Complex() = default;
  HWY_INLINE Complex(Real<T> real, Real<T> imaginary = 0) : re(real), im(imaginary) {}

  HWY_INLINE Complex operator-() const { return {-re, -im}; }
  HWY_INLINE Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  HWY_INLINE Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  HWY_INLINE Complex operator*(Real<T> factor) const { return {re * factor, im * factor}; }
  HWY_INLINE Complex operator/(Real<T> divisor) const { return {re / divisor, im / divisor}; }
  HWY_INLINE Complex operator*(Complex other) const {
    return {minus_product(re * other.re, im, other.im), plus_product(re * other.im, im, other.re)};
  }

  Real<T> re, im;
};

// Below, `N` is a Real or a Complex.
template <typename N>
using RealOf = Real<typename N::Scalar>;
template <typename N>
inline constexpr bool kIsComplex = !std::is_same_v<N, RealOf<N>>;
// A parameter that may be given as a plain number.
template <typename T>
using AnyReal = std::type_identity_t<Real<T>>;

// The largest relative error of a rounding.
template <typename T>
inline constexpr T kRoundoff = std::numeric_limits<T>::epsilon() / 2;
template <typename T>
inline constexpr T kLeastNormal = std::numeric_limits<T>::min();

template <typename T>
HWY_INLINE Real<T> select(Mask<T> mask, AnyReal<T> yes, AnyReal<T> no) {
  return hn::IfThenElse(mask.bits, yes.lanes, no.lanes);
}
template <typename T>
HWY_INLINE Complex<T> select(Mask<T> mask, Complex<T> yes, Complex<T> no) {
  return {select(mask, yes.re, no.re), select(mask, yes.im, no.im)};
}
template <typename T, typename N>
HWY_INLINE void swap_where(Mask<T> mask, N& a, N& b) {
  const N old = a;
  a = select(mask, b, a);
  b = select(mask, old, b);
}

template <typename T>
HWY_INLINE Real<T> abs(Real<T> x) {
  return hn::Abs(x.lanes);
}
template <typename T>
HWY_INLINE Real<T> sqrt(Real<T> x) {
  return hn::Sqrt(x.lanes);
}
template <typename T>
HWY_INLINE Real<T> min(Real<T> a, AnyReal<T> b) {
  return hn::Min(a.lanes, b.lanes);
}
template <typename T>
HWY_INLINE Real<T> max(Real<T> a, AnyReal<T> b) {
  return hn::Max(a.lanes, b.lanes);
}
template <typename T>
HWY_INLINE Real<T> copysign(AnyReal<T> size, Real<T> sign) {
  return hn::CopySign(size.lanes, sign.lanes);
}

template <typename T>
HWY_INLINE Real<T> plus_product(Real<T> sum, Real<T> a, Real<T> b) {
  return hn::MulAdd(a.lanes, b.lanes, sum.lanes);
}
template <typename T>
HWY_INLINE Real<T> minus_product(Real<T> sum, Real<T> a, Real<T> b) {
  return hn::NegMulAdd(a.lanes, b.lanes, sum.lanes);
}
template <typename T>
HWY_INLINE Complex<T> plus_product(Complex<T> sum, Complex<T> a, Complex<T> b) {
  return {minus_product(plus_product(sum.re, a.re, b.re), a.im, b.im),
          plus_product(plus_product(sum.im, a.re, b.im), a.im, b.re)};
}
template <typename T>
HWY_INLINE Complex<T> minus_product(Complex<T> sum, Complex<T> a, Complex<T> b) {
  return {plus_product(minus_product(sum.re, a.re, b.re), a.im, b.im),
          minus_product(minus_product(sum.im, a.re, b.im), a.im, b.re)};
}

template <typename N>
HWY_INLINE N zero() {
  return N(RealOf<N>(0));
}
template <typename N>
HWY_INLINE RealOf<N> real(N x) {
  if constexpr (kIsComplex<N>)
    return x.re;
  else
    return x;
}
template <typename N>
HWY_INLINE N conj(N x) {
  if constexpr (kIsComplex<N>)
    return {x.re, -x.im};
  else
    return x;
}
// The sum of the absolute values of the parts, by which LAPACK picks pivots.
template <typename N>
HWY_INLINE RealOf<N> magnitude(N x) {
  if constexpr (kIsComplex<N>)
    return abs(x.re) + abs(x.im);
  else
    return abs(x);
}
template <typename N>
HWY_INLINE RealOf<N> plus_square(RealOf<N> sum, N x) {
  if constexpr (kIsComplex<N>)
    return plus_product(plus_product(sum, x.re, x.re), x.im, x.im);
  else
    return plus_product(sum, x, x);
}

// A power of two near `size` whose reciprocal is a normal number too. Dividing by it is exact, and brings numbers of
// that size to where their squares neither overflow nor vanish.
template <typename T>
HWY_INLINE Real<T> power_of_two_near(Real<T> size) {
  return hn::And(min(max(size, kLeastNormal<T>), 1 / kLeastNormal<T>).lanes, hn::Inf(Tag<T>()));
}

// Divides several numbers by one.
template <typename N>
struct Divisor {
  HWY_INLINE explicit Divisor(N divisor) : value(divisor) {}
  HWY_INLINE N divide(N x) const { return x / value; }

  N value;
};
template <typename T>
struct Divisor<Complex<T>> {
  HWY_INLINE explicit Divisor(Complex<T> divisor) : scale(Real<T>(1) / power_of_two_near(magnitude(divisor))) {
    const Complex<T> scaled = divisor * scale;
    reciprocal = conj(scaled) / plus_square(0, scaled);
  }
  HWY_INLINE Complex<T> divide(Complex<T> x) const { return x * scale * reciprocal; }

  Real<T> scale;
  Complex<T> reciprocal;
};

// A view with strides of either sign.
template <typename N>
struct Matrix {
  static HWY_INLINE Matrix dense(void* data, int64_t rows, int64_t columns) {
    return {static_cast<N*>(data), rows, columns, columns, 1};
  }

  HWY_INLINE N& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  HWY_INLINE Matrix block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {data + row * row_stride + column * column_stride, height, width, row_stride, column_stride};
  }
  HWY_INLINE Matrix from(int64_t row, int64_t column) const { return block(row, column, rows - row, columns - column); }
  HWY_INLINE Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  HWY_INLINE Matrix upside_down() const { return {&(*this)(rows - 1, 0), rows, columns, -row_stride, column_stride}; }
  HWY_INLINE Matrix reversed() const { return upside_down().transposed().upside_down().transposed(); }

  N* data;
  int64_t rows, columns, row_stride, column_stride;
};

// Loops over columns keep this many sums in registers, which hides the latency of a multiply-add.
inline constexpr int kColumnsAtOnce = 4;

template <typename N>
void set_identity(const Matrix<N> a) {
  for (int64_t i = 0; i < a.rows; ++i)
    for (int64_t j = 0; j < a.columns; ++j) a(i, j) = zero<N>();
  for (int64_t i = 0; i < std::min(a.rows, a.columns); ++i) a(i, i) = N(RealOf<N>(1));
}

// Swaps the first row with the one that `other` names in each lane.
template <typename N>
void swap_first_row(const Matrix<N> a, RealOf<N> other) {
  for (int64_t i = 1; i < a.rows; ++i) {
    const auto is_chosen = other.equals(i);
    if (!is_chosen.any()) continue;
    for (int64_t j = 0; j < a.columns; ++j) swap_where(is_chosen, a(0, j), a(i, j));
  }
}

// `Routine<N>::run` for the numbers of this type.
template <template <typename> class Routine>
LaneRoutine for_type(ElementType type) {
  switch (type) {
    case ElementType::kF32: return &Routine<Real<float>>::run;
    case ElementType::kF64: return &Routine<Real<double>>::run;
    case ElementType::kC64: return &Routine<Complex<float>>::run;
    default: return &Routine<Complex<double>>::run;
  }
}

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
