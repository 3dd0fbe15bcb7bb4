// From one type of element to another.

#include <bit>
#include <cmath>

#include "cpu/codegen/elements.h"
#include "cpu/vir/math.h"

namespace canter::cpu {

using enum ElementType;
using vir::Type;
using vir::Value;

// For an f64 from 0 to below 2^64: its significand, shifted by its exponent.
Value Elements::truncate_to_u64(Value x) {
  constexpr int kExponentOfTopBit = 1023 + 63;
  const Value significand = b_.bit_or(b_.shl(x.as_int(), 11), b_.sign_bit(Type::kI64));
  const Value exponent = b_.shr(x.as_int(), 52);
  return b_.shr(significand, b_.sub(b_.bits(Type::kI64, kExponentOfTopBit), exponent));
}

// Rounds to odd: the bits go, and the one above them is set if any of them was.
Value Elements::keep_sticky(Value bits, int dropped_bits) {
  const Value low = b_.bits(bits.type, (uint64_t{1} << dropped_bits) - 1);
  const Value marked = b_.bit_or(bits, b_.add(b_.bit_and(bits, low), low));
  return b_.bit_and(marked, b_.bit_not(low));
}

// Afterwards a float with so many bits of precision holds it.
Element Elements::shorten_integer(Element x, int precision) {
  if (bit_width(x.type) <= precision) return x;
  const Value size = is_signed(x.type) ? b_.bit_xor(x.value, b_.sar(x.value, bit_width(x.type) - 1)) : x.value;
  const Value fits = b_.equal(b_.shr(size, precision), b_.bits(size.type, 0));
  return {x.type, b_.select(fits, x.value, keep_sticky(x.value, bit_width(x.type) - precision))};
}

// From f64 to f32. Twelve bits are two more than f16 has, and so few that f32 holds them even below bf16's subnormals.
Value Elements::shorten_float(Value x) { return b_.convert(keep_sticky(x.as_int(), 52 - 12).as_float(), Type::kF32); }

// Truncates and saturates, and NaN gives 0.
Value Elements::float_to_integer(Value x, ElementType to) {
  const Type lanes = lane_type(to);
  const Scalar lowest = Scalar::lowest(to);
  const Scalar highest = Scalar::highest(to);
  if (b_.machine().has(kSaturation)) {
    if (bit_width(to) >= 32) return b_.convert(x, lanes, is_unsigned(to));
    return b_.max(b_.min(b_.convert(x, lanes), constant(highest).value), constant(lowest).value);
  }
  const bool by_shifting = lanes == Type::kI64 && !b_.machine().has(kInt64Vectors);
  if (by_shifting) x = b_.convert(x, Type::kF64);
  const auto number = [&](double value) { return b_.number(x.type, value); };
  const Value raised = b_.max(is_signed(to) ? b_.select(b_.equal(x, x), x, number(0)) : x, number(lowest.to_double()));
  if (bit_width(to) < 32) return b_.convert(b_.min(raised, number(highest.to_double())), lanes);

  const double half = std::ldexp(1, bit_width(to) - 1);
  Value result = by_shifting ? truncate_to_u64(vir::abs(b_, raised)) : b_.convert(raised, lanes);
  if (by_shifting) {
    const Value negated = b_.sub(b_.bits(lanes, 0), result);
    if (is_signed(to)) result = b_.select(b_.less(raised, number(0)), negated, result);
  } else if (is_unsigned(to)) {
    const Value upper = b_.bit_xor(b_.convert(b_.sub(raised, number(half)), lanes), b_.sign_bit(lanes));
    result = b_.select(b_.less(raised, number(half)), result, upper);
  }
  return b_.select(b_.less(raised, number(is_signed(to) ? half : 2 * half)), result, b_.bits(lanes, highest.bits));
}

Value Elements::integer_to_float(Element x, Type to) {
  const Machine& machine = b_.machine();
  if (to == Type::kF32 && (x.type == kU64 || (x.type == kI64 && !machine.has(kInt64ToF32))))
    return b_.convert(integer_to_float(shorten_integer(x, 53), Type::kF64), to);
  if (machine.has(kSaturation)) return b_.convert(x.value, to, x.type == kU32 || x.type == kU64);
  if (x.type == kU64 || (x.type == kI64 && !machine.has(kInt64Vectors))) {
    // Each half becomes the low bits of a float with a fixed exponent. A signed one is moved up by half its range.
    const uint64_t moved = is_signed(x.type) ? 1U << 31 : 0;
    const Value upper = b_.shr(x.value, 32);
    const Value high = b_.bit_xor(upper, b_.bits(Type::kI64, std::bit_cast<uint64_t>(0x1p84) | moved)).as_float();
    const Value lower = b_.bit_and(x.value, b_.bits(Type::kI64, UINT32_MAX));
    const Value low = b_.bit_or(lower, b_.number(to, 0x1p52)).as_float();
    return b_.add(b_.sub(high, b_.number(to, 0x1p84 + 0x1p52 + 0x1p32 * static_cast<double>(moved))), low);
  }
  if (x.type != kU32) return b_.convert(x.value, to);
  // Both halves convert exactly, and the sum rounds once.
  const Value high = b_.convert(b_.shr(x.value, 16), to);
  return b_.fma(high, b_.number(to, 65536), b_.convert(unsigned_bits(kU16, x.value), to));
}

Element Elements::convert(Element x, ElementType to) {
  if (x.type == to) return x;
  if (is_complex(to)) {
    const ElementType from = real_type(x.type);
    const Value real = convert({from, x.value}, real_type(to)).value;
    return {to, real, x.imag ? convert({from, x.imag}, real_type(to)).value : b_.bits(real.type, 0)};
  }
  if (is_complex(x.type)) return convert({real_type(x.type), x.value}, to);
  if (is_bool(x.type)) {
    const Element one = constant(Scalar::from_int(to, 1));
    return select(x.value, one, constant(Scalar::from_int(to, 0)));
  }
  if (is_bool(to) && x.type != kF8E8M0FNU) return compare({Direction::kNe}, x, constant(Scalar{x.type}));

  const Type lanes = is_float(to) && to != kF64 ? Type::kF32 : lane_type(to);
  Value result;
  if (is_integer(x.type) && is_integer(to)) {
    result = b_.convert(x.value, lanes);
    if (x.type == kU32 && lanes == Type::kI64) result = b_.bit_and(result, b_.bits(lanes, UINT32_MAX));
    return {to, wrap(to, result)};
  }
  // Going through f32 to a narrower float must not round twice.
  const bool is_narrow = bit_width(to) < 32;
  if (is_common_float(x.type) && is_integer(to)) {
    result = float_to_integer(widen(x), to);
  } else if (is_common_float(x.type) && is_common_float(to)) {
    result = is_narrow && x.type == kF64 ? shorten_float(x.value) : b_.convert(widen(x), lanes);
  } else if (is_integer(x.type) && is_common_float(to)) {
    if (is_narrow && bit_width(x.type) == 64) return convert(convert(shorten_integer(x, 53), kF64), to);
    result = integer_to_float(is_narrow ? shorten_integer(x, 24) : x, lanes);
  }
  return result ? narrow(to, result) : call_library({.kind = vir::Call::Kind::kConvert}, to, {&x, 1});
}

Element Elements::bitcast(Element x, ElementType to) {
  if (is_complex(x.type) || is_complex(to)) {
    const int half = bit_width(to) / 2;
    const ElementType whole = *integer_type(2 * half, false), piece = *integer_type(half, false);
    if (is_complex(x.type)) {
      const auto widened = [&](Value part) { return convert(bitcast({real_type(x.type), part}, piece), whole).value; };
      const Value low = widened(x.value);
      return bitcast({whole, b_.bit_or(low, b_.shl(widened(x.imag), half))}, to);
    }
    const auto part = [&](Value bits) { return bitcast(convert({whole, bits}, piece), real_type(to)).value; };
    return {to, part(x.value.as_int()), part(b_.shr(x.value.as_int(), half))};
  }
  const Value bits = x.type == kBF16 ? to_memory(kBF16, x.value) : x.value.as_int();
  if (to == kBF16) return {to, from_memory(kBF16, bits)};
  return {to, (byte_width(to) < 4 ? wrap(to, bits) : bits).as(lane_type(to))};
}

Element Elements::reduce_precision(Element x, int exponent_bits, int mantissa_bits) {
  if (x.type != kF16 && x.type != kBF16 && x.type != kF32 && x.type != kF64) {
    return call_library(
        {.kind = vir::Call::Kind::kReducePrecision, .exponent_bits = exponent_bits, .mantissa_bits = mantissa_bits},
        x.type, {&x, 1});
  }
  const ElementInfo& format = info(x.type);
  const bool rounds = mantissa_bits < format.mantissa_bits, clips = exponent_bits < format.exponent_bits;
  if (!rounds && !clips) return x;
  // bf16 is held as an f32, and f16 as its bits.
  const int held_bits = x.type == kBF16 ? info(kF32).mantissa_bits : format.mantissa_bits;
  Value result = rounds ? round_mantissa(x.value, held_bits - mantissa_bits) : x.value;
  const Value before = widen(x);
  const auto number = [&](double value) { return b_.number(before.type, value); };
  if (x.type == kF16) result = widen({kF16, result.as_int()});
  if (clips) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    Value size = vir::abs(b_, result);
    size = b_.select(b_.less(size, number(std::ldexp(1, bias + 1))), size, number(INFINITY));
    size = b_.select(b_.less(size, number(std::ldexp(1, 1 - bias))), number(0), size);
    result = vir::copy_sign(b_, size, before);
  }
  const Value nan = mantissa_bits == 0 ? number(INFINITY) : before;  // NaN needs a mantissa.
  result = b_.select(b_.differ(before, before), nan, result);
  return x.type == kF16 ? narrow(kF16, result) : Element{x.type, result};
}

}  // namespace canter::cpu
