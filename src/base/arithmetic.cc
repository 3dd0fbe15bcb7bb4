#include "base/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <complex>
#include <numbers>

#include "base/status.h"

namespace canter {
namespace {

using enum ScalarOp;

uint64_t sign_bit(ElementType type) { return uint64_t{1} << ((type == ElementType::kTF32 ? 32 : bit_width(type)) - 1); }

Scalar apply_to_booleans(ScalarOp op, bool a, bool b) {
  switch (op) {
    case kNot: return Scalar::from_bool(!a);
    case kAdd:
    case kMaximum:
    case kOr: return Scalar::from_bool(a || b);
    case kAnd:
    case kMinimum:
    case kMultiply: return Scalar::from_bool(a && b);
    case kSubtract:
    case kXor: return Scalar::from_bool(a != b);
    default: unreachable("the op is not defined for booleans");
  }
}

// A negative exponent gives the true power truncated toward zero, and 0 for a base of 0.
uint64_t integer_power(Scalar base, Scalar exponent) {
  if (is_signed(base.type) && exponent.to_int() < 0 && base.to_int() != 1 && base.to_int() != -1) return 0;
  uint64_t result = 1;
  for (uint64_t square = base.bits, rest = exponent.bits; rest != 0; rest >>= 1, square *= square) {
    if (rest & 1) result *= square;
  }
  return result;
}

// The result modulo 2^64, which the caller wraps to the type.
uint64_t apply_to_integers(ScalarOp op, Scalar a, Scalar b) {
  const int width = bit_width(a.type);
  const bool has_sign = is_signed(a.type);
  const int64_t x = a.to_int(), y = b.to_int();
  const bool negative = has_sign && x < 0;
  const bool less = has_sign ? x < y : a.bits < b.bits;
  switch (op) {
    case kAbs: return negative ? -a.bits : a.bits;
    case kClz: return width - std::bit_width(a.bits);
    case kNegate: return -a.bits;
    case kNot: return ~a.bits;
    case kPopcnt: return std::popcount(a.bits);
    case kSign: return negative ? -1 : x != 0;
    case kAdd: return a.bits + b.bits;
    case kSubtract: return a.bits - b.bits;
    case kMultiply: return a.bits * b.bits;
    case kAnd: return a.bits & b.bits;
    case kOr: return a.bits | b.bits;
    case kXor: return a.bits ^ b.bits;
    case kMaximum: return less ? b.bits : a.bits;
    case kMinimum: return less ? a.bits : b.bits;
    case kPower: return integer_power(a, b);
    case kDivide:
      if (y == 0) return -1;
      if (!has_sign) return a.bits / b.bits;
      return y == -1 ? -a.bits : x / y;
    case kRemainder:
      if (y == 0) return a.bits;
      if (!has_sign) return a.bits % b.bits;
      return y == -1 ? 0 : x % y;
    case kShiftLeft: return b.bits < width ? a.bits << b.bits : 0;
    case kShiftRightLogical: return b.bits < width ? a.bits >> b.bits : 0;
    case kShiftRightArithmetic:  // The top bit is a sign even in an unsigned type.
      return static_cast<int64_t>(a.bits << (64 - width)) >> (64 - width) >> std::min<uint64_t>(b.bits, 63);
    default: unreachable("the op is not defined for integers");
  }
}

// A double holds more than twice the bits of any narrower float, so rounding twice leaves + - * / and sqrt exact.
double apply_to_floats(ScalarOp op, double x, double y) {
  switch (op) {
    case kAbs: return std::fabs(x);
    case kCbrt: return static_cast<double>(std::cbrt(static_cast<long double>(x)));  // glibc's double is 4 ULP off.
    case kCeil: return std::ceil(x);
    case kCos: return std::cos(x);
    case kExp: return std::exp(x);
    case kExp2: return std::exp2(x);
    case kExpm1: return std::expm1(x);
    case kFloor: return std::floor(x);
    case kImag: return 0;
    case kLog: return std::log(x);
    case kLog1p: return std::log1p(x);
    case kLog2: return std::log2(x);
    case kLogistic: return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
    case kNegate: return -x;
    case kRoundAway: return std::round(x);
    case kRoundEven: return std::nearbyint(x);
    case kRsqrt: return 1 / std::sqrt(x);
    case kSign: return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case kSin: return std::sin(x);
    case kSqrt: return std::sqrt(x);
    case kTan: return std::tan(x);
    case kTanh: return std::tanh(x);
    case kAdd: return x + y;
    case kSubtract: return x - y;
    case kMultiply: return x * y;
    case kDivide: return x / y;
    case kRemainder: return std::fmod(x, y);
    case kAtan2: return std::atan2(x, y);
    case kPower: return x == 1 || y == 0 ? 1 : std::pow(x, y);  // glibc makes an exception of a signalling NaN.
    case kMaximum: return std::isnan(x) || x > y || (x == y && std::signbit(y)) ? x : y;
    case kMinimum: return std::isnan(x) || x < y || (x == y && std::signbit(x)) ? x : y;
    default: unreachable("the op is not defined for floats");
  }
}

// The angle is taken in the widest type, since its rounding error grows with it.
template <typename T>
std::complex<T> complex_exp2(std::complex<T> z) {
  if (z.imag() == 0) return {std::exp2(z.real()), z.imag()};
  const long double angle = z.imag() * std::numbers::ln2_v<long double>;
  const long double length = std::exp2(static_cast<long double>(z.real()));
  return {static_cast<T>(length * std::cos(angle)), static_cast<T>(length * std::sin(angle))};
}

template <typename T>
std::complex<T> complex_expm1(std::complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (!(std::fabs(x) < 1)) return std::exp(z) - T{1};
  const T half_sine = std::sin(y / 2);
  return {std::expm1(x) * std::cos(y) - 2 * half_sine * half_sine, std::exp(x) * std::sin(y)};
}

template <typename T>
std::complex<T> complex_log1p(std::complex<T> z) {
  const T x = z.real(), y = z.imag();
  // From 2^-10 on, T has the spare bits to hold 1 + x, and libm's log takes care near the unit circle.
  if (!(std::fabs(x) < T{0x1p-10} && std::fabs(y) < 1)) return std::log(std::complex<T>(1 + x, y));
  return {std::log1p(std::fma(x, x, std::fma(y, y, 2 * x))) / 2, std::atan2(y, 1 + x)};
}

template <typename T>
std::complex<T> complex_logistic(std::complex<T> z) {
  // The poles are on the imaginary axis, where 1 + exp(z) cancels.
  if (std::fabs(z.real()) < 1) return std::exp(z / T{2}) / (T{2} * std::cosh(z / T{2}));
  return z.real() < 0 ? std::exp(z) / (T{1} + std::exp(z)) : T{1} / (T{1} + std::exp(-z));
}

template <typename T>
std::complex<T> complex_power(std::complex<T> base, std::complex<T> exponent) {
  if (exponent == T{0} || base == T{1}) return 1;
  if (exponent.imag() == 0 && base.imag() == 0 && base.real() >= 0) return std::pow(base.real(), exponent.real());
  return std::pow(base, exponent);
}

template <typename T>
std::complex<T> complex_atan2(std::complex<T> z, std::complex<T> w) {
  const std::complex<T> i(0, 1), angle = -i * std::log((w + i * z) / std::sqrt(w * w + z * z));
  // A small angle is the logarithm of nearly 1, which has lost its digits.
  const bool is_small =
      std::abs(angle) < T{0.5} && z != T{0} && std::abs(z) < std::abs(w) && std::isfinite(std::abs(w));
  return is_small ? std::atan(z / w) : angle;
}

// T is wider than the parts in both range and precision, so that no intermediate overflows or loses a bit that shows.
template <typename T>
Scalar apply_in_wider_complex(ScalarOp op, Scalar a, Scalar b) {
  using Complex = std::complex<T>;
  const ElementType part = real_type(a.type);
  const auto narrow = [&](T value) { return Scalar::from_double(part, static_cast<double>(value)); };
  const auto pack = [&](Complex value) { return Scalar::from_parts(narrow(value.real()), narrow(value.imag())); };
  const Complex z(a.to_double(), a.imag().to_double()), w(b.to_double(), b.imag().to_double());
  switch (op) {
    case kAbs: return narrow(std::abs(z));
    case kCbrt: return pack(std::cbrt(std::abs(z)) * std::exp(Complex(0, std::arg(z) / 3)));
    case kCos: return pack(std::cos(z));
    case kExp: return pack(std::isinf(z.imag()) ? Complex(NAN, NAN) : std::exp(z));
    case kExp2: return pack(complex_exp2(z));
    case kExpm1: return pack(complex_expm1(z));
    case kLog: return pack(std::log(z));
    case kLog1p: return pack(complex_log1p(z));
    case kLog2: return pack(std::log(z) * std::numbers::log2e_v<T>);
    case kLogistic: return pack(complex_logistic(z));
    case kRsqrt: return pack(T{1} / std::sqrt(z));
    case kSign:
      if (std::isnan(z.real()) || std::isnan(z.imag())) return pack({NAN, NAN});
      return z == T{0} ? a : pack(z / std::abs(z));
    case kSin: return pack(std::sin(z));
    case kSqrt: return pack(std::sqrt(z));
    case kTan: return pack(std::tan(z));
    case kTanh: return pack(std::tanh(z));
    case kAtan2: return pack(complex_atan2(z, w));
    case kDivide: return pack(z / w);
    case kPower: return pack(complex_power(z, w));
    default: unreachable("the op is not defined for complex numbers");
  }
}

Scalar apply_to_complex(ScalarOp op, Scalar a, Scalar b) {
  const auto times = [](Scalar x, Scalar y) { return apply(kMultiply, x, y); };
  switch (op) {
    case kReal: return a.real();
    case kImag: return a.imag();
    case kNegate:
    case kAdd:
    case kSubtract: return Scalar::from_parts(apply(op, a.real(), b.real()), apply(op, a.imag(), b.imag()));
    case kMultiply:
      return Scalar::from_parts(apply(kSubtract, times(a.real(), b.real()), times(a.imag(), b.imag())),
                                apply(kAdd, times(a.real(), b.imag()), times(a.imag(), b.real())));
    case kMaximum: return compare(Direction::kGe, false, a, b) ? a : b;
    case kMinimum: return compare(Direction::kLe, false, a, b) ? a : b;
    default: break;
  }
  return a.type == ElementType::kC128 ? apply_in_wider_complex<long double>(op, a, b)
                                      : apply_in_wider_complex<double>(op, a, b);
}

// A float's rank in the total order.
int64_t total_order_key(Scalar value) {
  if (is_unsigned_float(value.type)) return static_cast<int64_t>(value.bits);
  const uint64_t sign = sign_bit(value.type);
  if (info(value.type).specials == Specials::kNanNegativeZero && value.bits == sign) return INT64_MIN;
  const auto magnitude = static_cast<int64_t>(value.bits & (sign - 1));
  return value.bits & sign ? -1 - magnitude : magnitude;
}

std::partial_ordering order(bool total_order, Scalar a, Scalar b) {
  if (is_complex(a.type)) {
    const std::partial_ordering reals = order(total_order, a.real(), b.real());
    return reals == 0 ? order(total_order, a.imag(), b.imag()) : reals;
  }
  if (!is_float(a.type)) return is_signed(a.type) ? a.to_int() <=> b.to_int() : a.bits <=> b.bits;
  if (total_order) return total_order_key(a) <=> total_order_key(b);
  return a.to_double() <=> b.to_double();
}

}  // namespace

ElementType result_type(ScalarOp op, ElementType operand) {
  switch (op) {
    case kAbs:
    case kImag:
    case kReal: return real_type(operand);
    case kComplex: return complex_type(operand);
    case kIsFinite: return ElementType::kBool;
    default: return operand;
  }
}

Scalar apply(ScalarOp op, Scalar a, Scalar b) {
  const ElementInfo& element = info(a.type);
  if (element.kind == ElementKind::kBool) return apply_to_booleans(op, a.bits, b.bits);
  if (element.kind == ElementKind::kComplex) return apply_to_complex(op, a, b);
  if (element.kind != ElementKind::kFloat) return Scalar::from_uint(a.type, apply_to_integers(op, a, b));
  if (op == kReal) return a;
  if (op == kComplex) return Scalar::from_parts(a, b);
  if (op == kIsFinite) return Scalar::from_bool(std::isfinite(a.to_double()));
  if (element.specials == Specials::kIeee) {  // These two keep a NaN's payload.
    if (op == kAbs) return {a.type, a.bits & ~sign_bit(a.type)};
    if (op == kNegate) return {a.type, a.bits ^ sign_bit(a.type)};
  }
  return Scalar::from_double(a.type, apply_to_floats(op, a.to_double(), b.to_double()));
}

Scalar fma(Scalar a, Scalar b, Scalar c) {
  const double addend = c.to_double();
  if (a.type == ElementType::kF64) return Scalar::from_double(a.type, std::fma(a.to_double(), b.to_double(), addend));
  // A double holds the product exactly. If the sum is not exact, making its last bit odd lets it round as if it were.
  const double product = a.to_double() * b.to_double(), sum = product + addend, kept = sum - product;
  const double lost = (product - (sum - kept)) + (addend - kept);
  const bool stays = !std::isfinite(sum) || lost == 0 || std::bit_cast<uint64_t>(sum) % 2 == 1;
  return Scalar::from_double(a.type, stays ? sum : std::nextafter(sum, lost * INFINITY));
}

bool compare(Direction direction, bool total_order, Scalar a, Scalar b) {
  const std::partial_ordering ordering = order(total_order, a, b);
  switch (direction) {
    case Direction::kEq: return ordering == 0;
    case Direction::kNe: return ordering != 0;
    case Direction::kGe: return ordering >= 0;
    case Direction::kGt: return ordering > 0;
    case Direction::kLe: return ordering <= 0;
    case Direction::kLt: return ordering < 0;
  }
  unreachable("unknown direction");
}

Scalar reduce_precision(Scalar value, int exponent_bits, int mantissa_bits) {
  const ElementInfo& format = info(value.type);
  if (std::isnan(value.to_double())) {  // With no mantissa, a NaN cannot be told from infinity.
    return mantissa_bits == 0 && format.specials == Specials::kIeee ? Scalar::highest(value.type) : value;
  }
  if (format.specials != Specials::kIeee || value.type == ElementType::kTF32) {
    return convert(reduce_precision(convert(value, ElementType::kF32), exponent_bits, mantissa_bits), value.type);
  }
  const uint64_t sign = value.bits & sign_bit(value.type);
  uint64_t magnitude = value.bits ^ sign;
  if (mantissa_bits < format.mantissa_bits) {
    const uint64_t unit = uint64_t{1} << (format.mantissa_bits - mantissa_bits);
    magnitude = (magnitude + unit / 2 - ((magnitude & unit) == 0)) & ~(unit - 1);
  }
  if (exponent_bits < format.exponent_bits) {  // The narrower format has no subnormals.
    const int exponent = static_cast<int>(magnitude >> format.mantissa_bits) - format.bias;
    const int bias = (1 << (exponent_bits - 1)) - 1;
    if (exponent > bias) magnitude = Scalar::highest(value.type).bits;
    if (exponent <= -bias) magnitude = 0;
  }
  return {value.type, sign | magnitude};
}

}  // namespace canter
