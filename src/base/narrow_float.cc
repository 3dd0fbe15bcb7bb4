#include "base/narrow_float.h"

#include <algorithm>
#include <cmath>

namespace canter {
namespace {

// A format's fields, counted without the zeros that pad tf32.
struct Format {
  explicit Format(ElementType type)
      : info(canter::info(type)),
        padding(type == ElementType::kTF32 ? 13 : 0),
        sign(uint32_t{1} << (info.exponent_bits + info.mantissa_bits)),
        unit(uint32_t{1} << info.mantissa_bits) {}

  uint32_t infinity() const { return sign - unit; }
  uint32_t largest() const {
    if (info.specials == Specials::kIeee) return infinity() - 1;
    return info.specials == Specials::kNanAllOnes ? sign - 2 : sign - 1;
  }

  const ElementInfo& info;
  int padding;
  uint32_t sign;
  uint32_t unit;  // One step of the exponent.
};

// f8E8M0FNU holds the powers of two from 2^-127 to 2^127, and NaN.
uint32_t encode_power_of_two(double value) {
  constexpr uint32_t kNan = 0xFF;
  if (!(value > 0) || std::isinf(value)) return kNan;
  int exponent = 0;
  const bool round_up = std::frexp(value, &exponent) >= 0.75;
  return std::clamp(exponent + 126 + round_up, 0, int{kNan});
}

uint32_t encode(const Format& f, double value) {
  const Specials specials = f.info.specials;
  const uint32_t sign = std::signbit(value) ? f.sign : 0;
  if (std::isfinite(value)) {
    const int lowest = 1 - f.info.bias;
    const int exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
    // The leading one, and a carry out of the mantissa, add into the exponent field.
    const double steps = std::nearbyint(std::ldexp(std::fabs(value), f.info.mantissa_bits - exponent));
    const uint32_t magnitude = (exponent - lowest) * f.unit + static_cast<uint32_t>(steps);
    if (magnitude == 0 && specials == Specials::kNanNegativeZero) return 0;
    if (magnitude <= f.largest()) return sign | magnitude;
  }
  switch (specials) {
    case Specials::kIeee: return sign | f.infinity() | (std::isnan(value) ? f.unit / 2 : 0);
    case Specials::kNanAllOnes: return sign | (f.sign - 1);
    case Specials::kNanNegativeZero: return f.sign;
    case Specials::kFiniteOnly: break;
  }
  return std::isnan(value) ? sign ^ f.sign
                           : sign | f.largest();  // NaN gives a zero of the other sign, as in ml_dtypes.
}

}  // namespace

double decode_narrow_float(ElementType type, uint32_t bits) {
  if (type == ElementType::kF8E8M0FNU) return bits == 0xFF ? NAN : std::ldexp(1.0, static_cast<int>(bits) - 127);
  const Format f(type);
  bits >>= f.padding;
  if (f.info.specials == Specials::kNanNegativeZero && bits == f.sign) return -NAN;
  const uint32_t magnitude = bits & (f.sign - 1);
  const int exponent = static_cast<int>(magnitude / f.unit);
  const uint32_t steps = magnitude % f.unit + (exponent ? f.unit : 0);
  double size = std::ldexp(steps, std::max(exponent, 1) - f.info.bias - f.info.mantissa_bits);
  if (magnitude > f.largest()) size = f.info.specials == Specials::kIeee && magnitude == f.infinity() ? INFINITY : NAN;
  return bits & f.sign ? -size : size;
}

uint32_t encode_narrow_float(ElementType type, double value) {
  if (type == ElementType::kF8E8M0FNU) return encode_power_of_two(value);
  const Format f(type);
  if (is_unsigned_float(type)) value = value < 0 ? NAN : std::fabs(value);
  return encode(f, value) << f.padding;
}

uint32_t largest_finite_bits(ElementType type) {
  const Format f(type);
  return f.largest() << f.padding;
}

}  // namespace canter
