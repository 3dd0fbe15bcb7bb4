#include "base/scalar.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "base/float_mode.h"
#include "base/narrow_float.h"

namespace canter {
namespace {

uint64_t low_mask(int bits) { return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; }

// A double that rounds to any narrower float as `magnitude` itself would: dropped bits survive as an odd last bit.
double round_to_odd(uint64_t magnitude) {
  const int excess = std::max(0, static_cast<int>(std::bit_width(magnitude)) - 53);
  const uint64_t sticky = (magnitude & low_mask(excess)) != 0;
  return std::ldexp(static_cast<double>((magnitude >> excess) | sticky), excess);
}

Scalar from_magnitude(ElementType type, bool negative, uint64_t magnitude) {
  if (is_bool(type)) return Scalar::from_bool(magnitude != 0);
  if (is_integer(type)) return {type, (negative ? -magnitude : magnitude) & low_mask(bit_width(type))};
  const double size = real_type(type) == ElementType::kF64 ? static_cast<double>(magnitude) : round_to_odd(magnitude);
  return Scalar::from_double(type, negative ? -size : size);
}

Scalar saturate(ElementType type, double value) {
  if (std::isnan(value)) return {type, 0};
  if (value <= Scalar::lowest(type).to_double()) return Scalar::lowest(type);
  if (value >= Scalar::highest(type).to_double()) return Scalar::highest(type);
  return from_magnitude(type, value < 0, static_cast<uint64_t>(std::fabs(value)));
}

}  // namespace

Scalar Scalar::from_double(ElementType type, double value) {
  const ElementType real = real_type(type);
  if (real == ElementType::kF64) return {type, std::bit_cast<uint64_t>(value)};
  if (real == ElementType::kF32) return {type, std::bit_cast<uint32_t>(static_cast<float>(value))};
  if (is_float(real)) return {type, encode_narrow_float(real, value)};
  return is_bool(type) ? from_bool(value != 0) : saturate(type, value);
}

Scalar Scalar::from_int(ElementType type, int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return from_magnitude(type, value < 0, value < 0 ? -bits : bits);
}

Scalar Scalar::from_uint(ElementType type, uint64_t value) { return from_magnitude(type, false, value); }

Scalar Scalar::lowest(ElementType type) {
  if (is_unsigned_float(type)) return {type, 0};
  if (is_float(type)) return from_double(type, -highest(type).to_double());
  return {type, is_signed(type) ? uint64_t{1} << (bit_width(type) - 1) : 0};
}

Scalar Scalar::highest(ElementType type) {
  if (!is_float(type)) return {type, low_mask(bit_width(type) - is_signed(type))};
  return info(type).specials == Specials::kIeee ? from_double(type, INFINITY) : Scalar{type, largest_finite_bits(type)};
}

Scalar Scalar::load(ElementType type, const void* from) {
  Scalar value{type};
  const int width = byte_width(real_type(type));
  std::memcpy(&value.bits, from, width);
  if (is_complex(type)) std::memcpy(&value.imag_bits, static_cast<const char*>(from) + width, width);
  if (bit_width(type) < 8) value.bits &= low_mask(bit_width(type));
  return value;
}

void Scalar::store(void* to) const {
  const int width = byte_width(real_type(type));
  std::memcpy(to, &bits, width);
  if (is_complex(type)) std::memcpy(static_cast<char*>(to) + width, &imag_bits, width);
}

double Scalar::to_double() const {
  const ElementType real = real_type(type);
  if (real == ElementType::kF64) return std::bit_cast<double>(bits);
  if (real == ElementType::kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (is_float(real)) return decode_narrow_float(real, static_cast<uint32_t>(bits));
  return is_signed(type) ? static_cast<double>(to_int()) : static_cast<double>(bits);
}

int64_t Scalar::to_int() const {
  const int unused = is_signed(type) ? 64 - bit_width(type) : 0;
  return static_cast<int64_t>(bits << unused) >> unused;
}

Scalar convert(Scalar value, ElementType to) {
  if (value.type == to) return value;
  if (is_complex(value.type)) {
    if (!is_complex(to)) return convert(value.real(), to);
    return Scalar::from_parts(convert(value.real(), real_type(to)), convert(value.imag(), real_type(to)));
  }
  if (is_float(value.type)) return Scalar::from_double(to, value.to_double());
  return is_signed(value.type) ? Scalar::from_int(to, value.to_int()) : Scalar::from_uint(to, value.bits);
}

std::string to_string(Scalar value) {
  const DefaultFloatMode float_mode;
  if (is_bool(value.type)) return value.bits ? "true" : "false";
  if (is_signed(value.type)) return std::to_string(value.to_int());
  if (is_unsigned(value.type)) return std::to_string(value.bits);
  if (is_complex(value.type)) return fmt::format("({}, {})", to_string(value.real()), to_string(value.imag()));
  if (value.type == ElementType::kF64) return fmt::format("{}", value.to_double());
  return fmt::format("{}", static_cast<float>(value.to_double()));
}

}  // namespace canter
