#include "cpu/vir/complex.h"

#include <numbers>

#include "cpu/vir/floats.h"

namespace canter::cpu::vir {
namespace {

// What these doubles lack of their numbers.
constexpr double kLn2Rest = 0x1.abc9e3b39803fp-56, kLog2eRest = 0x1.777d0ffda0d24p-56,
                 kThirdRest = 0x1.5555555555555p-56;

struct ComplexPair {
  Pair real, imag;
};

// Each formula narrows `holds` to the arguments that it is good for.
class Formulas {
 public:
  Formulas(Builder& b, Type type) : holds(b.mask(true)), b_(b), f_(b, type) {}

  Value holds;

  // z conj(w) / |w|^2, with the rounding error of one product in each sum carried along, so that a part that cancels
  // is still accurate.
  Complex divide(Complex z, Complex w) {
    const auto sum_of_products = [&](Value p, Value q, Value r, Value s) {
      const auto [product, lost] = exact_product(b_, r, s);
      const Value sum = b_.fma(p, q, product);
      // Adding no error must not change the sign of a zero.
      const Value is_exact = b_.equal(lost, f_(0));
      return b_.select(is_exact, sum, b_.add(sum, lost));
    };
    const Value norm = b_.fma(w.real, w.real, b_.mul(w.imag, w.imag));
    require(b_.less(f_(0), norm));
    const Value back = enlarge(z);
    for (const Value part : {z.real, z.imag, w.real, w.imag}) require_moderate(part);
    const auto part = [&](Value sum) { return b_.mul(b_.div(sum, norm), back); };
    const Value real = part(sum_of_products(z.real, w.real, z.imag, w.imag));
    return {real, part(sum_of_products(z.imag, w.real, negate(b_, z.real), w.imag))};
  }

  Complex sqrt(Complex z) {
    const Value sum = b_.add(length(z), abs(b_, z.real));
    const Value larger = b_.emit(Op::kSqrt, b_.mul(sum, f_(0.5)));
    const Value smaller = b_.div(abs(b_, z.imag), b_.add(larger, larger));
    const Value left = b_.less(z.real, f_(0));
    return {b_.select(left, smaller, larger), copy_sign(b_, b_.select(left, larger, smaller), z.imag)};
  }

  Complex rsqrt(Complex z) {
    const Value norm = b_.fma(z.real, z.real, b_.mul(z.imag, z.imag)), twice = b_.add(norm, norm);
    const Value larger = b_.emit(Op::kSqrt, b_.div(b_.add(length(z), abs(b_, z.real)), twice));
    const Value smaller = vir::divide(b_, {abs(b_, z.imag)}, exact_product(b_, twice, larger));
    const Value left = b_.less(z.real, f_(0));
    return {b_.select(left, smaller, larger), copy_sign(b_, b_.select(left, larger, smaller), negate(b_, z.imag))};
  }

  Complex sign(Complex z) {
    enlarge(z);
    const Value is_zero = b_.equal(b_.add(abs(b_, z.real), abs(b_, z.imag)), f_(0));
    const Value size = length({b_.select(is_zero, f_(1), z.real), z.imag});
    return {b_.div(z.real, size), b_.div(z.imag, size)};
  }

  Complex exp(ComplexPair z) {
    require(b_.less(z.real.high, f_(f_.by_type(88, 700))));
    Value length = vir::exp(b_, z.real.high);
    if (z.real.low) length = b_.fma(length, z.real.low, length);
    const auto [sine, cosine] = circle(z.imag);
    return {b_.mul(length, cosine), b_.mul(length, sine)};
  }

  Complex exp2(Complex z) {
    for (const Value part : {z.real, z.imag}) require_below(part, 1024);
    const Pair ln2 = constant_pair(b_, f_.type, std::numbers::ln2, kLn2Rest);
    return exp({multiply(b_, {z.real}, ln2), multiply(b_, {z.imag}, ln2)});
  }

  // Near zero, e^x cos y - 1 is (e^x - 1) cos y - sin^2 y / (1 + cos y).
  Complex expm1(Complex z) {
    const Value imag = exp({{z.real}, {z.imag}}).imag;
    const auto [sine, cosine] = circle({z.imag});
    const Value square = b_.mul(sine, sine);
    const Value versine = b_.div(square, b_.add(cosine, f_(1)));
    const Value near = b_.fma(vir::expm1(b_, z.real), cosine, versine, Signs::kNegateAddend);
    const Value far = b_.fma(vir::exp(b_, z.real), cosine, f_(-1));
    const Value is_turned_little = b_.less(f_(0.7), cosine);
    return {b_.select(b_.bit_and(is_turned_little, b_.less(f_(-0.7), z.real)), near, far), imag};
  }

  // The real part may have a low one.
  ComplexPair log(Pair real, Value imag) {
    const Pair across = multiply(b_, real, real);
    const Pair norm = add(b_, across, exact_product(b_, imag, imag));
    require_in_range(norm.high);
    const Pair twice = precise_log(b_, norm);
    const Mostly<Pair> angle = vir::atan2(b_, imag, real.high, true);
    require(angle.holds);
    return {{b_.mul(twice.high, f_(0.5)), b_.mul(twice.low, f_(0.5))}, angle.value};
  }

  Complex log(Complex z) { return rounded(log({z.real}, z.imag)); }
  Complex log1p(Complex z) { return rounded(log(exact_sum(b_, z.real, f_(1)), z.imag)); }
  Complex log2(Complex z) {
    Complex result = rounded(scaled(log({z.real}, z.imag), std::numbers::log2e, kLog2eRest));
    result.imag = copy_sign(b_, result.imag, z.imag);
    return result;
  }
  Complex cbrt(Complex z) { return exp(scaled(log({z.real}, z.imag), 1.0 / 3, kThirdRest)); }

  // The exponent multiplies the error of the logarithm. Real powers are left to the library, which gets whole numbers
  // exactly.
  Complex power(Complex z, Complex w) {
    for (const Value part : {w.real, w.imag}) require_below(part, 16);
    const Value is_off_axis = b_.differ(z.imag, f_(0));
    require(b_.bit_or(is_off_axis, b_.differ(w.imag, f_(0))));
    const auto [size, angle] = log({z.real}, z.imag);
    const auto sum = [&](Pair p, Value u, Pair q, Value v) {
      const Pair first = multiply(b_, p, {u});
      return add(b_, first, multiply(b_, q, {v}));
    };
    return exp({sum(size, w.real, angle, negate(b_, w.imag)), sum(size, w.imag, angle, w.real)});
  }

  // sin(x + iy) is sin x cosh y + i cos x sinh y, and cos(x + iy) is cos x cosh y - i sin x sinh y.
  Complex sin_or_cos(Complex z, bool is_sin) {
    require_below(z.imag, f_.by_type(80, 700));
    const auto [sine, cosine] = circle({z.real});
    const Value t = vir::expm1(b_, abs(b_, z.imag));
    const Value lower = b_.mul(b_.div(t, b_.add(t, f_(1))), f_(0.5));  // (1 - e^-|y|) / 2
    const Value sinh = copy_sign(b_, b_.fma(t, f_(0.5), lower), z.imag);
    const Value cosh = b_.fma(t, f_(0.5), b_.sub(f_(1), lower));
    if (is_sin) return {b_.mul(sine, cosh), b_.mul(cosine, sinh)};
    return {b_.mul(cosine, cosh), negate(b_, b_.mul(sine, sinh))};
  }

  // With t = e^(2|x|) - 1 and k = 4 (t + 1) cos y, it is (t (t + 2) + i k sin y) / (t^2 + k cos y).
  Complex tanh(Complex z) {
    require_below(z.real, f_.by_type(20, 170));
    const auto [sine, cosine] = circle({z.imag});
    const Value size = abs(b_, z.real);
    const Value t = vir::expm1(b_, b_.add(size, size));
    const Value k = b_.mul(b_.fma(t, f_(4), f_(4)), cosine);
    const Pair square = exact_product(b_, t, t);
    const Pair divisor = add(b_, square, exact_product(b_, k, cosine));
    const Value real = vir::divide(b_, add(b_, square, {b_.add(t, t)}), divisor);
    return {copy_sign(b_, real, z.real), vir::divide(b_, exact_product(b_, k, sine), divisor)};
  }

  Complex tan(Complex z) {
    const Complex turned = tanh({z.imag, z.real});
    return {turned.imag, turned.real};
  }

  // With w = e^-|x|, it is (1 + w cos y + i w sin y) / (1 + 2 w cos y + w^2), where w^2 takes the place of the first 1
  // if x is negative. Near the poles those sums cancel, so they are made of 1 - w and 1 + cos y = 2 cos^2(y / 2).
  Complex logistic(Complex z) {
    require_below(z.real, f_.by_type(80, 700));
    const auto [sine, cosine] = circle({z.imag});
    const Value half_cosine = circle({b_.mul(z.imag, f_(0.5))}).cosine;
    const Value exponent = b_.bit_or(z.real, b_.sign_bit(f_.type));
    const Value w = vir::exp(b_, exponent), is_near = b_.less(f_(0.5), w);
    const auto choose = [&](Value condition, Pair x, Pair y) {
      return Pair{b_.select(condition, x.high, y.high), b_.select(condition, x.low, y.low)};
    };
    const Pair near_rest{negate(b_, vir::expm1(b_, exponent)), f_(0)};
    const Pair rest = choose(is_near, near_rest, exact_sum(b_, f_(1), negate(b_, w)));
    const Pair small_sum = exact_product(b_, b_.add(half_cosine, half_cosine), half_cosine);
    const Value is_behind = b_.less(cosine, f_(-0.7));
    const Pair turned = multiply(b_, choose(is_behind, small_sum, exact_sum(b_, cosine, f_(1))), {w});
    const Pair square = multiply(b_, rest, rest);
    const Pair divisor = add(b_, square, {b_.add(turned.high, turned.high), b_.add(turned.low, turned.low)});
    const Value factor = b_.select(b_.less(z.real, f_(0)), negate(b_, w), f_(1));
    const Pair sum = add(b_, turned, multiply(b_, rest, {factor}));
    const Value real = vir::divide(b_, exact_sum(b_, sum.high, sum.low), divisor);
    return {real, vir::divide(b_, exact_product(b_, w, sine), divisor)};
  }

  // -i log(p / sqrt(pq)), with p = w + iz and q = w - iz. That cancels, so it only decides between the real parts that
  // differ by pi. The digits come from p conj(q) and from |q|^2 - |p|^2.
  Complex atan2(Complex z, Complex w) {
    for (const Value part : {z.real, z.imag, w.real, w.imag}) require_moderate(part);
    const auto dot = [&](Pair a, Pair b, Pair c, Pair d) {
      const Pair first = multiply(b_, a, b);
      return add(b_, first, multiply(b_, c, d));
    };
    const auto twice = [&](Pair x) {
      const Value sum = b_.add(x.high, x.low);
      return b_.add(sum, sum);
    };
    const ComplexPair p{exact_sum(b_, w.real, negate(b_, z.imag)), exact_sum(b_, w.imag, z.real)};
    const ComplexPair q{exact_sum(b_, w.real, z.imag), exact_sum(b_, w.imag, negate(b_, z.real))};
    const Value p_norm = twice(dot(p.real, p.real, p.imag, p.imag)),
                q_norm = twice(dot(q.real, q.real, q.imag, q.imag));
    const Value excess = b_.mul(twice(dot({w.real}, {z.imag}, {negate(b_, w.imag)}, {z.real})), f_(4));
    const Value ratio = b_.div(abs(b_, excess), b_.min(p_norm, q_norm));
    require_in_range(p_norm);
    require_in_range(q_norm);
    require_below(ratio, 0x1p100);
    const Value imag = copy_sign(b_, b_.mul(vir::log1p(b_, ratio), f_(0.25)), excess);

    const Value up = twice(dot({w.real}, {z.real}, {w.imag}, {z.imag}));
    const Pair across = dot(p.real, q.real, p.imag, q.imag);
    const Mostly<Pair> doubled = vir::atan2(b_, up, b_.add(across.high, across.low), true);
    const auto rough = [&](Value x, Value y) { return vir::atan2(b_, y, x, false).value.high; };
    const Value p_angle = rough(p.real.high, p.imag.high), q_angle = rough(q.real.high, q.imag.high);
    const Value both = b_.add(p_angle, q_angle), half = b_.mul(doubled.value.high, f_(0.5));
    // The root turns by pi where the angle of pq wraps.
    const Value wraps = b_.less(f_(std::numbers::pi), abs(b_, both));
    const Value is_far = b_.less(f_(std::numbers::pi / 2),
                                 abs(b_, b_.fma(b_.sub(p_angle, q_angle), f_(0.5), half, Signs::kNegateAddend)));
    const Value real =
        b_.select(b_.bit_xor(wraps, is_far), b_.sub(half, copy_sign(b_, f_(std::numbers::pi), half)), half);
    // On a cut, the signs of zeros decide.
    require(doubled.holds);
    require(b_.less(f_(0x1p-16), abs(b_, b_.sub(abs(b_, both), f_(std::numbers::pi)))));
    require(b_.differ(half, f_(0)));
    require_below(real, std::numbers::pi - 0x1p-16);
    return {real, imag};
  }

 private:
  void require(Value mask) { holds = b_.bit_and(mask, holds); }
  void require_below(Value x, double limit) {
    const Value size = abs(b_, x);
    require(b_.less(size, f_(limit)));
  }
  double moderate_limit() const { return f_.by_type(0x1p48, 0x1p400); }
  // Brings a tiny number, as in the tail of a wave packet, to a moderate size. Gives the factor that undoes this.
  Value enlarge(Complex& z) {
    const double factor = moderate_limit() * moderate_limit() / 4;
    const Value is_tiny = b_.less(b_.add(abs(b_, z.real), abs(b_, z.imag)), f_(4 / moderate_limit()));
    const Value up = b_.select(is_tiny, f_(factor), f_(1));
    z = {b_.mul(z.real, up), b_.mul(z.imag, up)};
    return b_.select(is_tiny, f_(1 / factor), f_(1));
  }
  // Zero, or of a size whose products, and their rounding errors, are far from the ends of the range.
  void require_moderate(Value x) {
    const double limit = moderate_limit();
    require_below(x, limit);
    const Value is_zero = b_.equal(x, f_(0)), size = abs(b_, x);
    require(b_.bit_or(is_zero, b_.less(f_(1 / limit), size)));
  }
  // For the square of a length.
  void require_in_range(Value norm) {
    const double limit = f_.by_type(0x1p96, 0x1p800);
    require(b_.less(norm, f_(limit)));
    require(b_.less(f_(1 / limit), norm));
  }

  Value length(Complex z) {
    const Value norm = b_.fma(z.real, z.real, b_.mul(z.imag, z.imag));
    require_in_range(norm);
    return b_.emit(Op::kSqrt, norm);
  }

  SineAndCosine circle(Pair angle) {
    const Mostly<SineAndCosine> both = sine_and_cosine(b_, angle);
    require(both.holds);
    return both.value;
  }

  ComplexPair scaled(ComplexPair z, double factor, double rest) {
    const Pair by = constant_pair(b_, f_.type, factor, rest);
    return {multiply(b_, z.real, by), multiply(b_, z.imag, by)};
  }

  Complex rounded(ComplexPair z) {
    const Value real = b_.add(z.real.high, z.real.low);
    return {real, copy_sign(b_, b_.add(z.imag.high, z.imag.low), z.imag.high)};
  }

  Builder& b_;
  const Floats f_;
};

}  // namespace

std::optional<Mostly<Complex>> complex_formula(Builder& b, ScalarOp op, Complex z, Complex w) {
  Formulas formulas(b, z.real.type);
  Complex result;
  switch (op) {
    case ScalarOp::kAtan2: result = formulas.atan2(z, w); break;
    case ScalarOp::kCbrt: result = formulas.cbrt(z); break;
    case ScalarOp::kCos: result = formulas.sin_or_cos(z, false); break;
    case ScalarOp::kDivide: result = formulas.divide(z, w); break;
    case ScalarOp::kExp: result = formulas.exp({{z.real}, {z.imag}}); break;
    case ScalarOp::kExp2: result = formulas.exp2(z); break;
    case ScalarOp::kExpm1: result = formulas.expm1(z); break;
    case ScalarOp::kLog: result = formulas.log(z); break;
    case ScalarOp::kLog1p: result = formulas.log1p(z); break;
    case ScalarOp::kLog2: result = formulas.log2(z); break;
    case ScalarOp::kLogistic: result = formulas.logistic(z); break;
    case ScalarOp::kPower: result = formulas.power(z, w); break;
    case ScalarOp::kRsqrt: result = formulas.rsqrt(z); break;
    case ScalarOp::kSign: result = formulas.sign(z); break;
    case ScalarOp::kSin: result = formulas.sin_or_cos(z, true); break;
    case ScalarOp::kSqrt: result = formulas.sqrt(z); break;
    case ScalarOp::kTan: result = formulas.tan(z); break;
    case ScalarOp::kTanh: result = formulas.tanh(z); break;
    default: return std::nullopt;
  }
  return {{result, formulas.holds}};
}

}  // namespace canter::cpu::vir
