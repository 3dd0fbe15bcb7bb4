#include <cmath>
#include <numbers>

#include "base/narrow_float.h"
#include "stablehlo/transforms/expansions.h"

// CHLO's elementwise ops. Every formula is free of branches, and holds over the whole range of its type.
namespace canter::stablehlo {
namespace {

using enum OpKind;
using std::numbers::ln2;
using std::numbers::pi;

// Beyond this a square may overflow, and 1 is lost beside it in f64.
constexpr double kHuge = 0x1p60;

Expr times_i(Expr z) { return complex(-imag(z), real(z)); }
Expr over_i(Expr z) { return complex(imag(z), -real(z)); }
Expr hypot(Expr x, Expr y) { return abs(complex(x, y)); }
Expr cathetus(Expr x) { return sqrt((1 - x) * (1 + x)); }

// Half of e^a, also where e^a itself overflows. There, taking 64 from `a` is exact.
Expr half_exp(Expr a) {
  const Expr overflows = a > (a.type() == ElementType::kF32 ? 88 : 709);
  return exp(select(overflows, a - 64, a)) * select(overflows, std::exp(64.0) / 2, a.like(0.5));
}

Expr real_function(OpKind kind, Expr x) {
  switch (kind) {
    case kChloAcos: return atan2(cathetus(x), x);
    case kChloAsin: return atan2(x, cathetus(x));
    case kChloAtan: return atan2(x, 1);
    case kChloAtanh: return (log1p(x) - log1p(-x)) * 0.5;
    case kChloAcosh: {
      const Expr below = sqrt(x - 1);
      return select(x > kHuge, log(x) + ln2, log1p(below * (sqrt(x + 1) + below)));
    }
    case kChloAsinh: {
      const Expr a = abs(x), square = a * a;
      return with_sign_of(select(a > kHuge, log(a) + ln2, log1p(a + square / (1 + sqrt(1 + square)))), x);
    }
    case kChloCosh: {
      const Expr half = half_exp(abs(x));
      return half + 0.25 / half;
    }
    case kChloSinh: {
      const Expr a = abs(x), half = half_exp(a), t = a.make(kExpm1);
      return with_sign_of(select(a < 1, 0.5 * (t + t / (t + 1)), half - 0.25 / half), x);
    }
    case kChloBesselI1e: return bessel_i1e(x);
    case kChloErf: return erf(x);
    case kChloErfc: return erfc(x);
    case kChloErfInv: return erf_inv(x);
    default: unreachable("not a real function of CHLO");
  }
}

// With a = (|z + 1| + |z - 1|) / 2: sqrt(a^2 - x^2) and log(a + sqrt(a^2 - 1)). The differences are rewritten as sums
// of positive terms, after Hull, Fairgrieve and Tang, "Implementing the complex arcsine and arccosine functions", 1997.
std::pair<Expr, Expr> arcsine_kernel(Expr z) {
  const Expr x = abs(real(z)), y = abs(imag(z));
  const Expr r = hypot(x + 1, y), s = hypot(x - 1, y), a = (r + s) * 0.5;
  const Expr right = r + (x + 1), left = s + abs(x - 1);
  const Expr over_both = 1 / right + 1 / left, mixed = y * y / right + left;
  const Expr mean_with_x = (a + x) * 0.5, mean_with_one = (a + 1) * 0.5;
  const Expr side = select(x <= 1, sqrt(mean_with_x * mixed), y * sqrt(mean_with_x * over_both));
  const Expr a_minus_one = select(x < 1, y * y * over_both, mixed) * 0.5;
  const Expr root = select(x < 1, y * sqrt(mean_with_one * over_both), sqrt(mean_with_one * mixed));
  const Expr huge = (x > kHuge) | (y > kHuge);
  return {select(huge, y, side), select(huge, real(log(z)) + ln2, log1p(a_minus_one + root))};
}

Expr complex_atanh(Expr z) {
  const Expr x = abs(real(z)), y = abs(imag(z));
  const Expr huge = (x > kHuge) | (y > kHuge), half_norm = hypot(x * 0.5, y * 0.5);
  const Expr far = select(equal(half_norm, INFINITY), 0, x / half_norm * 0.25 / half_norm);
  const Expr at_pole = equal(x, 1) & (y < 1 / kHuge);
  const Expr near = select(at_pole, (ln2 - log(y)) * 0.5, log1p(4 * x / ((1 - x) * (1 - x) + y * y)) * 0.25);
  const Expr angle = select(huge, pi, atan2(2 * y, (1 - x) * (1 + x) - y * y)) * 0.5;
  return complex(with_sign_of(select(huge, far, near), real(z)), with_sign_of(angle, imag(z)));
}

Expr complex_function(OpKind kind, Expr z) {
  switch (kind) {
    case kChloCosh: return cos(times_i(z));
    case kChloSinh: return over_i(sin(times_i(z)));
    case kChloAtanh: return complex_atanh(z);
    case kChloAtan: return over_i(complex_atanh(times_i(z)));
    case kChloAsinh: return over_i(complex_function(kChloAsin, times_i(z)));
    default: break;
  }
  const auto [side, height] = arcsine_kernel(z);
  switch (kind) {
    case kChloAsinAcosKernel: return complex(side, height);
    case kChloAsin: return complex(atan2(real(z), side), with_sign_of(height, imag(z)));
    case kChloAcos: return complex(atan2(side, real(z)), -with_sign_of(height, imag(z)));
    case kChloAcosh: return complex(height, with_sign_of(atan2(side, real(z)), imag(z)));
    default: unreachable("not a complex function of CHLO");
  }
}

Expr square(Expr z) {
  if (!is_complex(z.type())) return z * z;
  const Expr x = real(z), y = imag(z);
  // On a diagonal one factor is zero, and the other may have overflowed.
  return complex(select(x.make(kIsFinite) & equal(abs(x), abs(y)), 0, (x - y) * (x + y)), 2 * (x * y));
}

Expr multiply_high(Expr a, Expr b) {
  const ElementType type = a.type();
  const int width = bit_width(type);
  if (width < 64) {
    const ElementType wide = *integer_type(2 * width, is_signed(type));
    return ((a.to(wide) * b.to(wide)) >> width).to(type);
  }
  constexpr double kLow = UINT32_MAX;
  const Expr first = (a & kLow) * (b >> 32) + (((a & kLow) * (b & kLow)) >> 32);
  const Expr second = (a >> 32) * (b & kLow) + (first & kLow);
  const Expr high = (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
  return is_signed(type) ? high - select(a < 0, b, 0) - select(b < 0, a, 0) : high;
}

// For the formats whose bits no integer type can hold, all of which f32 can.
Expr next_after_by_spacing(Expr from, Expr to) {
  const ElementInfo& format = info(from.type());
  const Expr x = from.to(ElementType::kF32), y = to.to(ElementType::kF32);
  const Expr inward = ((x > 0) & (y < x)) | ((x < 0) & (y > x));
  const Expr bits = bits_of(abs(x)) - inward.to(ElementType::kU32);
  const Expr binade = (bits & 0x7F800000).bitcast(ElementType::kF32);
  const Expr step = maximum(binade, std::ldexp(1.0, 1 - format.bias)) * std::ldexp(1.0, -format.mantissa_bits);
  const Expr finite = minimum(abs(x), decode_narrow_float(format.type, largest_finite_bits(format.type)));
  const Expr nearer = with_sign_of(minimum(abs(x) - step, finite), x);
  return select(equal(x, y), y, select(inward, nearer, x + sign(y - x) * step)).to(format.type);
}

Expr next_after(Expr x, Expr y) {
  const ElementType type = x.type();
  if (!integer_type(bit_width(type), false)) return next_after_by_spacing(x, y);
  const Expr bits = bits_of(x), outward = is_unsigned_float(type) ? x < y : equal(x < y, x > 0);
  Expr next = select(outward, bits + 1, bits - 1).bitcast(type);
  if (!is_unsigned_float(type)) {
    const double least = Scalar{type, 1}.to_double();
    next = select(equal(x, -least) & (y > x), -0.0, next);  // Not every format has a -0 to step to.
    next = select(equal(x, 0), select(y < 0, -least, x.like(least)), next);
  }
  return select(unequal(x, x) | unequal(y, y), x + y, select(equal(x, y), y, next));
}

Expr is_infinity(Expr x, double infinity) {
  return info(x.type()).specials == Specials::kIeee ? equal(x, infinity) : x.like(Scalar::from_bool(false));
}

}  // namespace

Expr expand_elementwise(OpKind kind, std::span<const Expr> operands) {
  const Expr x = operands.front(), y = operands.back();
  const ElementType type = x.type();
  constexpr ElementType kF64 = ElementType::kF64;
  switch (kind) {
    case kChloConj: return is_complex(type) ? complex(real(x), -imag(x)) : x;
    case kChloIsInf: return is_infinity(abs(x), INFINITY);
    case kChloIsNegInf: return is_infinity(x, -INFINITY);
    case kChloIsPosInf: return is_infinity(x, INFINITY);
    case kChloMulhi: return multiply_high(x, y);
    case kChloNextAfter: return next_after(x, y);
    case kChloSquare: return square(x);
    case kChloTan: return x.make(kTan);
    case kChloDigamma: return digamma(x.to(kF64)).to(type);
    case kChloLgamma: return lgamma(x.to(kF64)).to(type);
    case kChloPolygamma: return polygamma(x.to(kF64), y.to(kF64)).to(type);
    case kChloZeta: return zeta(x.to(kF64), y.to(kF64)).to(type);
    default: break;
  }
  if (is_complex(type)) return complex_function(kind, x.to(ElementType::kC128)).to(type);
  return real_function(kind, x.to(type == kF64 ? kF64 : ElementType::kF32)).to(type);
}

}  // namespace canter::stablehlo
