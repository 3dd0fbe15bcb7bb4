// The circular functions of math.h.

#include <numbers>

#include "cpu/vir/floats.h"
#include "cpu/vir/math.h"

namespace canter::cpu::vir {
namespace {

// (sin r - r) / r^3 as a polynomial in r^2, for |r| up to a little over pi / 4, to 2.2e-8 and 2.1e-17.
constexpr double kSine32[] = {-0.1666666451403872, 0.008332719797985989, -0.00019581812751635132};
constexpr double kSine64[] = {-0.16666666666666666,  0.008333333333330925,    -0.00019841269836722418,
                              2.755731608381636e-06, -2.5051127944014188e-08, 1.5917848524808262e-10};
// (cos r - 1 + r^2 / 2) / r^4 likewise, to 2.2e-9 and 1.3e-18.
constexpr double kCosine32[] = {0.041666664510945535, -0.001388827450476985, 2.4541850990651e-05};
constexpr double kCosine64[] = {0.041666666666666664,    -0.0013888888888887382, 2.480158729874307e-05,
                                -2.7557317260008837e-07, 2.0876143827993133e-09, -1.1382456778061306e-11};
// (atan t - t) / t^3 as a polynomial in t^2, for |t| <= 1 / 2, to 8.8e-8 and 7.3e-17.
constexpr double kAtan32[] = {-0.3333332443108836, 0.19998211904725796, -0.14227203962618953, 0.10422716169559083,
                              -0.05581662791056455};
constexpr double kAtan64[] = {-0.33333333333333326, 0.199999999999916,   -0.14285714284106285, 0.11111110990139533,
                              -0.09090904370311348, 0.07692198451257941, -0.06665052856794013, 0.058664967492257074,
                              -0.05157516225552972, 0.04283578705573422, -0.02895352123252625, 0.011152908092096216};

// pi / 2 as a sum of three floats, and the angle up to which that is enough.
struct QuarterTurn {
  double first, second, third, limit;
};
QuarterTurn quarter_turn(const Floats& f) {
  return f.by_type<QuarterTurn>({0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50, 0x1p17},
                                {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110, 0x1p40});
}

}  // namespace

// The angle's magnitude is n pi / 2 + r, with n whole and r a pair.
Mostly<SineAndCosine> sine_and_cosine(Builder& b, Pair angle) {
  const Floats f(b, angle.high.type);
  const QuarterTurn turn = quarter_turn(f);
  const Value size = abs(b, angle.high), sign = b.bit_and(angle.high, b.sign_bit(f.type));
  const Value shifter = f(1.5 / f.epsilon());
  const Value shifted = b.fma(size, f(2 / std::numbers::pi), shifter);
  const Value n = b.sub(shifted, shifter);
  const Value exact_part = b.fma(n, f(-turn.first), size);
  const Pair next = exact_product(b, n, f(-turn.second));
  const Value r = b.add(exact_part, next.high);
  const Value lost = b.add(b.sub(exact_part, r), next.high);
  Value low = b.add(lost, b.fma(n, f(-turn.third), next.low));

  const Value square = b.mul(r, r);
  // The low part of the angle may be many ULP of r, and so needs the slope of the sine.
  Value low_of_sine = low;
  if (angle.low) {
    low = b.add(low, b.bit_xor(angle.low, sign));
    low_of_sine = b.mul(low, b.fma(square, b.fma(square, f(0.041), f(-0.5)), f(1)));
  }
  const Value cube = b.mul(square, r);
  const Value odd_terms = f.polynomial(square, kSine32, kSine64);
  const Value sine = b.add(r, b.fma(cube, odd_terms, low_of_sine));
  const Value turned = b.mul(angle.low ? b.fma(cube, odd_terms, r) : r, low);
  const Value fourth = b.mul(square, square);
  const Value tail = b.fma(fourth, f.polynomial(square, kCosine32, kCosine64), turned, Signs::kNegateAddend);
  const Value cosine = b.add(f(1), b.fma(b.mul(r, f(-0.5)), r, tail));

  // The last two bits of n are the quadrant.
  const int top = 8 * lane_bytes(f.type) - 1;
  const Value odd_bit = b.shl(shifted.as_int(), top);
  const Value is_odd = b.less(odd_bit, f.integer(0));
  const Value lower_half = b.bit_and(b.shl(shifted.as_int(), top - 1), b.sign_bit(f.ints));
  const Value sine_sign = b.bit_xor(lower_half, sign), cosine_sign = b.bit_xor(lower_half, odd_bit);
  return {
      {b.bit_xor(b.select(is_odd, cosine, sine), sine_sign), b.bit_xor(b.select(is_odd, sine, cosine), cosine_sign)},
      b.less(size, f(turn.limit))};
}

// The angle's magnitude is k pi / 4 + atan t, with k whole and |t| <= 1 / 2.
Mostly<Pair> atan2(Builder& b, Value y, Value x, bool precise) {
  const Floats f(b, x.type);
  const Value sign_bit = b.sign_bit(f.type), zero = f(0);
  const Value across = abs(b, x), up = abs(b, y);
  const Value smaller = b.min(across, up), larger = b.max(across, up);
  const Value is_diagonal = b.less(larger, b.add(smaller, smaller));
  const Value added = b.select(is_diagonal, smaller, zero);
  const Value numerator = b.select(is_diagonal, b.sub(smaller, larger), smaller);
  const Value divisor = b.add(larger, added);
  const Value divisor_low = b.sub(added, b.sub(divisor, larger));
  const double limit = std::ldexp(1, f.bias - f.mantissa_bits - 3);
  const Value nonzero = b.max(divisor, f(1 / limit)), inverse = b.div(f(1), nonzero);
  const Value t = precise ? b.mul(numerator, inverse) : b.div(numerator, nonzero);
  const Value rest = b.fma(t, divisor_low, b.fma(t, divisor, numerator, Signs::kNegateProduct), Signs::kNegateProduct);

  const Value square = b.mul(t, t);
  const Value slope = b.fma(square, b.fma(square, f(0.8), f(-1)), f(1));  // About 1 / (1 + t^2).
  const Value correction = b.mul(b.mul(rest, inverse), slope);
  const Value cube = b.mul(square, t);
  const Value terms = f.polynomial(square, kAtan32, kAtan64);
  const Value tail = b.fma(cube, terms, precise ? correction : t);

  Value k = b.select(is_diagonal, f(1), zero);
  const Value is_steep = b.less(across, up);
  k = b.select(is_steep, b.sub(f(2), k), k);
  const Value is_left = b.less(x.as_int(), f.integer(0));
  k = b.select(is_left, b.sub(f(4), k), k);
  const Value flip = b.select(b.bit_xor(is_steep, is_left), sign_bit, zero);

  const QuarterTurn turn = quarter_turn(f);
  Pair sum;
  if (precise) {
    const Pair start = multiply(b, {k}, {f(turn.first / 2), f(turn.second / 2)});
    sum = add(b, start, {b.bit_xor(t, flip), b.bit_xor(tail, flip)});
    sum = exact_sum(b, sum.high, sum.low);
  } else {
    sum = {b.fma(k, f(turn.first / 2), b.fma(k, f(turn.second / 2), b.bit_xor(tail, flip))), zero};
  }

  const Value sign = b.bit_and(y, sign_bit);
  const Value is_zero = b.equal(larger, zero);
  const Value is_large_enough = b.bit_or(is_zero, b.less(f(1 / limit), larger));
  return {{b.bit_xor(sum.high, sign), b.bit_xor(sum.low, sign)},
          b.bit_and(is_large_enough, b.less(b.add(across, up), f(limit)))};
}

}  // namespace canter::cpu::vir
