// No instruction set divides vectors of integers, so this multiplies, or divides floats.

#include <bit>

#include "cpu/codegen/elements.h"
#include "cpu/vir/math.h"
#include "cpu/vir/scalars.h"

namespace canter::cpu {

using enum ElementType;
using vir::Type;
using vir::Value;

// For unsigned lanes, by Granlund and Montgomery's method. x is at most 2^bits.
Value Elements::divide_by_constant(Value x, uint64_t divisor, int bits) {
  if (std::has_single_bit(divisor)) return b_.shr(x, std::countr_zero(divisor));
  const int width = 8 * lane_bytes(x.type), log = std::bit_width(divisor - 1);
  if (2 * bits + 1 < width) {
    return bits + log < width
               ? b_.shr(b_.mul(x, b_.bits(x.type, (uint64_t{1} << (bits + log)) / divisor + 1)), bits + log)
               : b_.bits(x.type, 0);
  }
  const bool is_below_half = bits < width;
  const __uint128_t scaled =
      is_below_half ? __uint128_t{1} << (width - 1 + log) : ((__uint128_t{1} << log) - divisor) << width;
  Value high = b_.mul_high(x, b_.bits(x.type, static_cast<uint64_t>(scaled / divisor + 1)));
  if (!is_below_half) high = b_.add(high, b_.shr(b_.sub(x, high), 1));
  return b_.shr(high, log - 1);
}

// A reciprocal that is a little too small gives the first 48 bits of the quotient, and then the rest, less at most 1.
// With `are_magnitudes`, neither is above 2^63, and so the machine's signed conversions may do.
Value Elements::divide_u64(Value x, Value y, bool are_magnitudes) {
  const bool is_native = are_magnitudes && b_.machine().has(kInt64Vectors);
  const auto to_float = [&](Value v) {
    return is_native ? vir::abs(b_, b_.convert(v, Type::kF64)) : integer_to_float({kU64, v}, Type::kF64);
  };
  const Value inverse = b_.div(b_.number(Type::kF64, 1 - 0x1p-50), to_float(y));
  const auto estimate = [&](Value dividend) {
    const Value ratio = b_.mul(to_float(dividend), inverse);
    return is_native ? b_.convert(ratio, Type::kI64) : truncate_to_u64(ratio);
  };
  const Value first = estimate(x);
  const Value rest = b_.sub(x, b_.mul(first, y));
  const Value second = estimate(rest);
  const Value last = ordered(kU64, b_.sub(rest, b_.mul(second, y)));
  const Value sum = b_.add(first, second);
  const Value is_whole = b_.less(last, ordered(kU64, y));
  return b_.select(is_whole, sum, b_.add(sum, b_.bits(x.type, 1)));
}

// The divisors that would trap become 1.
Value Elements::divide_scalars(ElementType type, Value x, Value y, int64_t flags) {
  const Value one = b_.bits(x.type, 1);
  Value divisor = b_.select(b_.equal(y, b_.bits(y.type, 0)), one, y);
  if (is_signed(type)) divisor = b_.select(b_.equal(y, b_.bits(y.type, -1)), one, divisor);
  return b_.emit(vir::Op::kDiv, x, divisor, {}, flags | (is_signed(type) ? 0 : vir::kDividesUnsigned));
}

Value Elements::integer_remainder(ElementType type, Value x, Value y) {
  if (!b_.is_scalar() || b_.constant_of(y)) return b_.sub(x, b_.mul(divide_integers(type, x, y), y));
  const Value rest = divide_scalars(type, x, y, vir::kGivesRemainder);
  return b_.select(b_.equal(y, b_.bits(y.type, 0)), x, rest);
}

// Toward zero, and all ones for a divisor of zero. The result may need wrapping.
Value Elements::divide_integers(ElementType type, Value x, Value y) {
  const int top = 8 * lane_bytes(x.type) - 1;
  const Value zero = b_.bits(x.type, 0), ones = b_.bits(x.type, -1);
  const auto signs_of = [&](Value v) { return is_signed(type) ? b_.sar(v, top) : zero; };
  const auto flipped = [&](Value v, Value signs) { return is_signed(type) ? b_.sub(b_.bit_xor(v, signs), signs) : v; };

  if (const std::optional<uint64_t> bits = b_.constant_of(y)) {
    if (*bits == 0) return ones;
    const bool is_negative = is_signed(type) && *bits >> top;
    const uint64_t size = is_negative ? *b_.constant_of(b_.bits(y.type, -*bits)) : *bits;
    const Value signs = signs_of(x);
    const Value quotient = divide_by_constant(flipped(x, signs), size, bit_width(type) - is_signed(type));
    return flipped(quotient, is_negative ? b_.bit_not(signs) : signs);
  }

  Value quotient;
  const Value by_zero = b_.equal(y, zero);
  if (b_.is_scalar()) {
    quotient = divide_scalars(type, x, y, 0);
    if (is_signed(type)) quotient = b_.select(b_.equal(y, ones), b_.sub(zero, x), quotient);
  } else if (x.type == Type::kI64) {
    const Value x_signs = signs_of(x), y_signs = signs_of(y);
    const Value dividend = flipped(x, x_signs), divisor = flipped(y, y_signs);
    quotient = divide_u64(dividend, divisor, is_signed(type));
    quotient = flipped(quotient, b_.bit_xor(x_signs, y_signs));
  } else {
    // A float with a few more bits than the integers divides them closely enough to truncate.
    const Type floats = bit_width(type) <= 16 ? Type::kF32 : Type::kF64;
    const Value dividend = integer_to_float({type, x}, floats);
    const Value ratio = b_.div(dividend, integer_to_float({type, y}, floats));
    // The least i32 over -1 must wrap, and not saturate.
    const bool wraps = floats == Type::kF64 && b_.machine().has(kSaturation);
    quotient = type == kU32 ? float_to_integer(ratio, type)
                            : b_.convert(wraps ? b_.convert(ratio, Type::kI64) : ratio, Type::kI32);
  }
  return b_.select(by_zero, ones, quotient);
}

}  // namespace canter::cpu
