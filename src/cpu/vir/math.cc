#include "cpu/vir/math.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "cpu/vir/floats.h"

namespace canter::cpu::vir {
namespace {

// (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2, to 6.5e-8 and 1.4e-18.
constexpr double kExp32[] = {0.5, 0.16666576998242924, 0.041666554627878084, 0.008363177629994445,
                             0.0013926181810489343};
constexpr double kExp64[] = {0.5,
                             0.1666666666666667,
                             0.04166666666666667,
                             0.008333333333326136,
                             0.001388888888888375,
                             0.00019841269874815834,
                             2.480158732554432e-05,
                             2.7557255406285044e-06,
                             2.75572736474511e-07,
                             2.5105214474751413e-08,
                             2.091468516141603e-09};
// (log((1 + s) / (1 - s)) - 2s) / s^3 as a polynomial in s^2, for |s| <= 3 - 2 sqrt 2, to 1.9e-7 and 3.1e-16.
constexpr double kLog32[] = {0.6666668504478589, 0.3998877843365016, 0.29580046168346985};
constexpr double kLog64[] = {0.666666666666667,   0.3999999999989945,  0.28571428626001427, 0.22222211130560723,
                             0.18182889433757676, 0.15331711346668644, 0.14616576421689886};

struct Format {
  double ln2_high, ln2_low;  // ln 2, split so that the first part is exact.
  double exp_low, exp_high;  // Beyond these, e^x is 0 or infinite.
};
Format format_of(const Floats& f) {
  return f.by_type<Format>({0x1.62e430p-1, -0x1.05c610ca86c39p-29, -104, 89},
                           {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, -746, 710});
}

enum class Base : uint8_t { kE, kTwo };

// base^x = 2^n e^r, with n whole and |r| <= ln 2 / 2.
struct Reduced {
  Reduced(const Floats& f, Value x, Base base = Base::kE)
      : shifted(base == Base::kE ? f.b.fma(x, f(std::numbers::log2e), f.shifter()) : f.b.add(x, f.shifter())),
        n(f.b.sub(shifted, f.shifter())) {
    if (base == Base::kE) {
      r = f.b.fma(n, f(-format_of(f).ln2_high), x);
      r = f.b.fma(n, f(-format_of(f).ln2_low), r);
    } else {
      r = f.b.mul(f.b.sub(x, n), f(std::numbers::ln2));
    }
    tail = f.polynomial(r, kExp32, kExp64);
  }

  Value expm1_of_r(Builder& b) const { return b.fma(b.mul(r, r), tail, r); }

  Value shifted, n, r, tail;
};

Value power_of(Builder& b, Base base, Value x) {
  const Floats f(b, x.type);
  const double unit = base == Base::kE ? 1 : std::numbers::log2e;
  const double low = format_of(f).exp_low * unit, high = format_of(f).exp_high * unit;
  const bool scales = b.machine().has(kScaling);
  const Reduced parts(f, scales ? b.min(f(high), x) : f.clamp(x, low, high), base);
  // A masked score must give its zero without an underflow, which takes some processors a hundred cycles.
  const Value vanishes = b.less(x, f(low));
  const Value mantissa = b.select(vanishes, f(0), b.fma(b.fma(parts.tail, parts.r, f(1)), parts.r, f(1)));
  if (scales) return b.emit(Op::kScale, mantissa, parts.n);
  // In two steps, since 2^n itself may be out of range.
  const Value first = b.fma(parts.n, f(0.5), f.shifter());
  const Value second = b.sub(parts.shifted, b.sub(first, f.shifter()));
  const Value partly = b.mul(mantissa, f.power_of_two(first));
  return b.mul(partly, f.power_of_two(second));
}

// x = 2^e (1 + m), with 1 + m between sqrt(1/2) and sqrt(2).
struct Split {
  Value e, m;
};

// For a normal number. Where `is_scaled` is on, it has been divided by epsilon to make it one.
Split split(const Floats& f, Value x, Value is_scaled) {
  Builder& b = f.b;
  const uint64_t root_half = f.bits_of(std::numbers::sqrt2 / 2);
  const Value moved = b.add(x.as_int(), f.integer(f.bits_of(1) - root_half));
  const Value fraction = b.bit_and(moved, f.integer((uint64_t{1} << f.mantissa_bits) - 1));
  const Value m = b.sub(b.add(fraction, f.integer(root_half)).as_float(), f(1));
  const double unit = 1 / f.epsilon();  // A float whose low bits count in ones.
  const Value exponent = b.bit_or(f(unit), b.shr(moved, f.mantissa_bits));
  return {b.sub(exponent, b.select(is_scaled, f(unit + f.bias + f.mantissa_bits), f(unit + f.bias))), m};
}

// The logarithm of x. To the natural one, a tiny correction may be added.
Value logarithm(Builder& b, Base base, Value x, Value correction = {}) {
  const Floats f(b, x.type);
  const Value subnormal = b.less(x, f(std::ldexp(1, 1 - f.bias)));
  const auto [e, m] = split(f, b.select(subnormal, b.mul(x, f(1 / f.epsilon())), x), subnormal);

  // log(1 + m) = m - h + s (h + s^2 P(s^2)), with h = m^2 / 2 and s = m / (2 + m).
  const Value s = b.div(m, b.add(m, f(2)));
  const Value square = b.mul(s, s);
  const Value h = b.mul(b.mul(m, f(0.5)), m);
  const Value inner = b.fma(f.polynomial(square, kLog32, kLog64), square, h);
  Value result;
  if (base == Base::kE) {
    const Value low = correction ? b.fma(e, f(format_of(f).ln2_low), correction) : b.mul(e, f(format_of(f).ln2_low));
    const Value small = b.sub(b.fma(s, inner, low), h);
    result = b.fma(e, f(format_of(f).ln2_high), b.add(m, small));
  } else {
    const Value small = b.mul(b.fma(s, inner, h, Signs::kNegateAddend), f(std::numbers::log2e));
    result = b.add(e, b.fma(m, f(std::numbers::log2e), small));
  }

  const Value not_positive = b.select(b.equal(x, f(0)), f(-INFINITY), f(NAN));
  const Value finite = b.select(b.less(x, f(INFINITY)), result, x);
  return b.select(b.compare(Predicate::kLe, x, f(0)), not_positive, finite);
}

// The value of a constant that is not NaN.
std::optional<double> ordinary_constant(const Builder& b, Value x) {
  const auto bits = b.constant_of(x);
  if (!bits) return std::nullopt;
  const double value =
      is_wide(x.type) ? std::bit_cast<double>(*bits) : std::bit_cast<float>(static_cast<uint32_t>(*bits));
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

}  // namespace

Value abs(Builder& b, Value x) { return b.bit_and(x, b.bit_not(b.sign_bit(x.type))); }

Value negate(Builder& b, Value x) { return b.bit_xor(x, b.sign_bit(x.type)); }

Value copy_sign(Builder& b, Value magnitude, Value sign) {
  constexpr int kThirdPicksSecond = 0b1101'1000;
  const Value bit = b.sign_bit(sign.type);
  if (b.machine().has(kBitLogic)) return b.emit(Op::kLogic, magnitude, sign, bit, kThirdPicksSecond);
  if (b.machine().has(kBitSelects)) return b.select(bit, sign.as(magnitude.type), magnitude);
  const Value size = abs(b, magnitude);
  return b.bit_or(size, b.bit_and(sign, bit));
}

// Without kIeeeExtremes, the two orders of operands differ only for zeros and NaN, where merging their bits gives the
// right answer.
Value minimum(Builder& b, Value x, Value y) {
  const Value one_way = b.min(y, x);
  if (b.machine().has(kIeeeExtremes)) return one_way;
  if (const auto bound = ordinary_constant(b, y); bound && *bound != 0) return one_way;
  return b.bit_or(one_way, b.min(x, y));
}

Value maximum(Builder& b, Value x, Value y) {
  const Value one_way = b.max(y, x);
  if (b.machine().has(kIeeeExtremes)) return one_way;
  if (const auto bound = ordinary_constant(b, y); bound && *bound != 0) return one_way;
  if (b.constant_of(y) == 0) return b.add(one_way, y);
  constexpr int kThirdPicksAndElseOr = 0b1101'0100;
  const Value other_way = b.max(x, y);
  const Value sign = b.sign_bit(x.type);
  if (b.machine().has(kBitLogic)) return b.emit(Op::kLogic, one_way, other_way, sign, kThirdPicksAndElseOr);
  const Value signs_differ = b.bit_and(b.bit_xor(one_way, other_way), sign);
  return b.bit_xor(b.bit_or(one_way, other_way), signs_differ);
}

Value round_away(Builder& b, Value x) {
  const Floats f(b, x.type);
  return b.round(b.add(x, copy_sign(b, f(0.5 - f.epsilon() / 4), x)), Rounding::kZero);
}

Value hypot(Builder& b, Value x, Value y) {
  const Floats f(b, x.type);
  x = abs(b, x);
  y = abs(b, y);
  // Scaling by a power of two keeps the squares in range, and loses nothing that could show.
  const int shift = f.bias * 3 / 4;
  const Value larger = b.max(x, y);
  const Value huge = b.less(f(std::ldexp(1, shift / 2)), larger);
  const Value tiny = b.less(larger, f(std::ldexp(1, -shift / 2)));
  const auto factor = [&](int power) {
    return b.select(huge, f(std::ldexp(1, -power)), b.select(tiny, f(std::ldexp(1, power)), f(1)));
  };
  const Value u = b.mul(x, factor(shift));
  const Value v = b.mul(y, factor(shift));
  const Value length = b.emit(Op::kSqrt, b.fma(u, u, b.mul(v, v)));
  const Value result = b.mul(length, factor(-shift));
  const Value x_infinite = b.equal(x, f(INFINITY));
  return b.select(b.bit_or(x_infinite, b.equal(y, f(INFINITY))), f(INFINITY), result);
}

Value exp(Builder& b, Value x) { return power_of(b, Base::kE, x); }

Value exp2(Builder& b, Value x) { return power_of(b, Base::kTwo, x); }

Value expm1(Builder& b, Value x) {
  const Floats f(b, x.type);
  const Reduced parts(f, f.clamp(x, -f.mantissa_bits, format_of(f).exp_high));
  // Halved, since 2^n overflows before e^x does.
  const Value scale = f.power_of_two(b.sub(parts.shifted, f(1)));
  const Value whole = b.sub(scale, f(0.5));
  const Value half = b.fma(scale, parts.expm1_of_r(b), whole);
  const Value tiny = b.less(abs(b, x), f(f.epsilon() / 2));
  return b.select(tiny, x, b.add(half, half));
}

Value log(Builder& b, Value x) { return logarithm(b, Base::kE, x); }

Value log2(Builder& b, Value x) { return logarithm(b, Base::kTwo, x); }

Value log1p(Builder& b, Value x) {
  const Floats f(b, x.type);
  const Value sum = b.add(x, f(1));
  const Value lost = b.sub(x, b.sub(sum, f(1)));
  const Value result = logarithm(b, Base::kE, sum, b.div(lost, sum));
  return b.select(b.equal(sum, f(1)), x, result);
}

// t / (t + 2), with t = e^(2|x|) - 1.
Value tanh(Builder& b, Value x) {
  const Floats f(b, x.type);
  const Value size = b.min(f(f.mantissa_bits / 2.0), abs(b, x));
  const Reduced parts(f, b.add(size, size));
  const Value scale = f.power_of_two(parts.shifted);
  const Value whole = b.sub(scale, f(1));
  const Value t = b.fma(scale, parts.expm1_of_r(b), whole);
  return copy_sign(b, b.div(t, b.add(t, f(2))), x);
}

Value logistic(Builder& b, Value x) {
  const Floats f(b, x.type);
  const Value e = exp(b, b.bit_or(x, b.sign_bit(x.type)));
  const Value numerator = b.select(b.less(x, f(0)), e, f(1));
  return b.div(numerator, b.add(e, f(1)));
}

// log(1 + m) = 2s + s^3 P(s^2), with s = m / (2 + m) as a pair.
Pair precise_log(Builder& b, Pair x) {
  const Floats f(b, x.high.type);
  const auto [e, m] = split(f, x.high, b.mask(false));
  const Pair divisor = exact_sum(b, m, f(2));
  const Value s = b.div(m, divisor.high);
  const Value rest = b.fma(s, divisor.low, b.fma(s, divisor.high, m, Signs::kNegateProduct), Signs::kNegateProduct);
  const Value square = b.mul(s, s);
  // The derivative by s is 2 / (1 - s^2), and 1 / (2 + m) is (1 - s) / 2.
  const Value correction = b.fma(rest, b.add(b.sub(f(1), s), square), b.div(x.low, x.high));
  const Value cube = b.mul(square, s);
  const Value tail = b.fma(cube, f.polynomial(square, kLog32, kLog64), correction);
  const Pair whole = multiply(b, {e}, {f(format_of(f).ln2_high), f(format_of(f).ln2_low)});
  return add(b, whole, exact_sum(b, b.add(s, s), tail));
}

// The quotient may have been rounded up to a whole number, and then the rest is negative. A rest that is smaller than
// the divisor is exact, however large the quotient is, since it is a multiple of the divisor's last place.
Mostly<Value> remainder(Builder& b, Value x, Value y) {
  const Floats f(b, x.type);
  const Value dividend = abs(b, x), divisor = abs(b, y);
  const Value quotient = b.round(b.div(dividend, divisor), Rounding::kZero);
  const Value rest = b.fma(quotient, divisor, dividend, Signs::kNegateProduct);
  const Value is_negative = b.less(rest, f(0));
  const Value size = b.select(is_negative, b.add(rest, divisor), rest);
  // With a NaN, an infinite dividend or a divisor of zero, the rest is rightly NaN.
  const Value is_undefined = b.bit_and(b.differ(rest, rest), b.differ(divisor, f(INFINITY)));
  const Value is_exact = b.less(abs(b, rest), divisor);
  return {b.bit_or(size, b.bit_and(x, b.sign_bit(x.type))), b.bit_or(is_exact, is_undefined)};
}

}  // namespace canter::cpu::vir
