// How elements are held and compared.
#include "cpu/codegen/elements.h"

#include <bit>
#include <cmath>

#include "base/narrow_float.h"
#include "cpu/vir/math.h"

namespace canter::cpu {

using enum ElementType;
using hlo::Op;
using vir::Predicate;
using vir::Type;
using vir::Value;

namespace {

constexpr int kF32MantissaBits = 23;
constexpr int kF32Bias = 127;

}  // namespace

Type lane_type(ElementType type) {
  type = real_type(type);
  if (type == kBool) return Type::kMask;
  if (type == kF32 || type == kBF16) return Type::kF32;
  if (type == kF64) return Type::kF64;
  return bit_width(type) == 64 ? Type::kI64 : Type::kI32;
}

vir::Memory memory_of(ElementType type) {
  switch (byte_width(real_type(type))) {
    case 1: return type == kI8 ? vir::Memory::kI8 : vir::Memory::kU8;
    case 2: return type == kI16 ? vir::Memory::kI16 : vir::Memory::kU16;
    case 4: return vir::Memory::k32;
    default: return vir::Memory::k64;
  }
}

Element Elements::constant(Scalar value) {
  const Type lanes = lane_type(value.type);
  if (value.type == kBool) return {kBool, b_.mask(value.bits)};
  if (is_complex(value.type)) return {value.type, constant(value.real()).value, constant(value.imag()).value};
  return {value.type, b_.bits(lanes, value.type == kBF16 ? value.bits << 16 : value.to_int())};
}

Value Elements::from_memory(ElementType type, Value loaded) {
  if (type == kBool) return b_.less(b_.bits(Type::kI32, 0), loaded);
  if (type == kBF16) return b_.shl(loaded, 16).as_float();
  return (bit_width(type) < 8 ? wrap(type, loaded) : loaded).as(lane_type(type));
}

Value Elements::to_memory(ElementType type, Value value) {
  if (type == kBool) return b_.select(value, b_.bits(Type::kI32, 1), b_.bits(Type::kI32, 0));
  if (type == kBF16) {
    // What was only loaded is stored as it came.
    const vir::Inst shift = b_[value];
    const bool is_loaded = shift.op == vir::Op::kShl && b_[{shift.in[0]}].op == vir::Op::kRead &&
                           b_[{shift.in[0]}].memory == vir::Memory::kU16 && b_.constant_of({shift.in[1]}) == 16;
    return is_loaded ? Value{shift.in[0], Type::kI32} : b_.shr(value.as_int(), 16);
  }
  if (bit_width(type) < 8) return unsigned_bits(type, value);
  return is_integer(type) ? low_bits(type, value) : value;
}

int Elements::used_bits(Value x) const {
  const vir::Inst& inst = b_[x];
  const std::optional<uint64_t> constant =
      inst.op == vir::Op::kAnd || inst.op == vir::Op::kShr ? b_.constant_of({inst.in[1]}) : std::nullopt;
  if (!constant) return 32;
  if (inst.op == vir::Op::kAnd) return static_cast<int>(std::bit_width(*constant));
  const Value shifted{inst.in[0], x.type};
  // One step back is enough, and keeps a long chain of shifts from taking quadratic time.
  const bool is_shift = b_[shifted].op == vir::Op::kShr;
  return std::max(0, (is_shift ? 32 : used_bits(shifted)) - static_cast<int>(std::min<uint64_t>(*constant, 32)));
}

Value Elements::unsigned_bits(ElementType type, Value x) {
  if (used_bits(x) <= bit_width(type) || bit_width(type) >= 32) return x;
  return b_.bit_and(low_bits(type, x), b_.bits(x.type, (1U << bit_width(type)) - 1));
}

Value Elements::wrap(ElementType type, Value x) {
  if (!is_signed(type)) return unsigned_bits(type, x);
  const int unused = used_bits(x) < bit_width(type) ? 0 : std::max(0, 32 - bit_width(type));
  return b_.sar(b_.shl(x, unused), unused);
}

Value Elements::low_bits(ElementType type, Value x) const {
  if (bit_width(type) >= 32) return x;
  const auto is = [&](Value v, vir::Op op, uint64_t constant) {
    return b_[v].op == op && b_.constant_of({b_[v].in[1]}) == constant;
  };
  const auto operand = [&](Value v) { return Value{b_[v].in[0], x.type}; };
  const int unused = 32 - bit_width(type);
  if (is(x, vir::Op::kAnd, (1U << bit_width(type)) - 1)) return operand(x);
  return is(x, vir::Op::kSar, unused) && is(operand(x), vir::Op::kShl, unused) ? operand(operand(x)) : x;
}

Value Elements::ordered(ElementType type, Value x) {
  return type == kU32 || type == kU64 ? b_.bit_xor(x, b_.sign_bit(x.type)) : x;
}

Value Elements::decode_byte_float(Element x) {
  const ElementInfo& format = info(x.type);
  const auto integer = [&](uint32_t bits) { return b_.bits(Type::kI32, bits); };
  const auto number = [&](double value) { return b_.number(Type::kF32, value); };
  const uint32_t sign = 1U << (format.bits - 1);
  const uint32_t largest = largest_finite_bits(x.type);
  const Value magnitude = b_.bit_and(x.value, integer(sign - 1));

  const Value moved = b_.shl(magnitude, kF32MantissaBits - format.mantissa_bits);
  const Value normal = b_.add(moved, integer((kF32Bias - format.bias) << kF32MantissaBits)).as_float();
  const Value subnormal = b_.mul(b_.convert(magnitude, Type::kF32), number(Scalar{x.type, 1}.to_double()));
  Value size = b_.select(b_.less(magnitude, integer(1U << format.mantissa_bits)), subnormal, normal);
  const Value is_nan = format.specials == Specials::kNanNegativeZero ? b_.equal(x.value, integer(sign))
                                                                     : b_.less(integer(largest), magnitude);
  size = b_.select(is_nan, number(NAN), size);
  if (format.specials == Specials::kIeee)
    size = b_.select(b_.equal(magnitude, integer(largest + 1)), number(INFINITY), size);
  return vir::copy_sign(b_, size, b_.shl(x.value, 32 - format.bits).as_float());
}

Value Elements::encode_byte_float(ElementType type, Value x) {
  const ElementInfo& format = info(type);
  const auto integer = [&](uint32_t bits) { return b_.bits(Type::kI32, bits); };
  const int dropped = kF32MantissaBits - format.mantissa_bits;
  const Value size = vir::abs(b_, x);

  const Value rounded = b_.shr(round_mantissa(size, dropped).as_int(), dropped);
  const Value normal = b_.sub(rounded, integer((kF32Bias - format.bias) << format.mantissa_bits));
  // This float's last bit equals the least subnormal of the narrow type, so adding it rounds to a multiple of that.
  const Value shifter = b_.number(Type::kF32, std::ldexp(Scalar{type, 1}.to_double(), kF32MantissaBits));
  const Value subnormal = b_.sub(b_.add(size, shifter).as_int(), shifter.as_int());
  const Value magnitude =
      b_.select(b_.less(size, b_.number(Type::kF32, std::ldexp(1, 1 - format.bias))), subnormal, normal);

  // Each format has its own codes for overflow and NaN, so they are taken from the scalar conversion.
  const Value negative = b_.less(x.as_int(), integer(0));
  const auto either_sign = [&](double value) {
    return b_.select(negative, integer(encode_narrow_float(type, -value)), integer(encode_narrow_float(type, value)));
  };
  Value bits = b_.select(negative, b_.bit_or(magnitude, integer(1U << (format.bits - 1))), magnitude);
  if (format.specials == Specials::kNanNegativeZero) bits = b_.select(b_.equal(magnitude, integer(0)), magnitude, bits);
  bits = b_.select(b_.less(integer(largest_finite_bits(type)), magnitude), either_sign(INFINITY), bits);
  return b_.select(b_.differ(x, x), either_sign(NAN), bits);
}

Value Elements::widen(Element x) {
  if (byte_width(x.type) == 1) return decode_byte_float(x);
  return x.type == kF16 ? b_.emit(vir::Op::kFromHalf, x.value.as_float()) : x.value;
}

// To nearest even. Not for NaN.
Value Elements::round_mantissa(Value x, int dropped_bits) {
  const Value bits = x.as_int();
  const uint64_t unit = uint64_t{1} << dropped_bits;
  const Value odd = b_.bit_and(b_.shr(bits, dropped_bits), b_.bits(bits.type, 1));
  const Value raised = b_.add(b_.add(bits, b_.bits(bits.type, unit / 2 - 1)), odd);
  return b_.bit_and(raised, b_.bits(bits.type, -unit)).as_float();
}

Element Elements::narrow(ElementType type, Value x) {
  if (is_float(type) && byte_width(type) == 1) return {type, encode_byte_float(type, x)};
  if (type == kF16) return {type, b_.emit(vir::Op::kToHalf, x.as_int())};
  if (type != kBF16) return {type, x};
  const Value quiet_nan = b_.bit_and(x, b_.bits(x.type, 0xFFC00000));
  const Value rounded = round_mantissa(x, 16);
  const Value nan = b_.bit_or(quiet_nan, b_.bits(x.type, 0x00400000));
  return {type, b_.select(b_.differ(x, x), nan, rounded)};
}

Element Elements::evaluate(const hlo::Node& node, std::span<const Element> operands) {
  switch (node.op) {
    case Op::kCompare: return compare(node.as<hlo::Comparison>(), operands[0], operands[1]);
    case Op::kFma: return fma(operands[0], operands[1], operands[2]);
    case Op::kSelect: return select(operands[0].value, operands[1], operands[2]);
    case Op::kConvert: return convert(operands[0], node.shape.type);
    case Op::kBitcast: return bitcast(operands[0], node.shape.type);
    case Op::kReducePrecision:
      return reduce_precision(operands[0], node.as<hlo::FloatBits>().exponent, node.as<hlo::FloatBits>().mantissa);
    default: return apply(node.op, operands[0], operands.size() > 1 ? operands[1] : Element{});
  }
}

Element Elements::apply(Op op, Element x, Element y) {
  const ElementType type = result_type(*hlo::scalar_op(op), x.type);
  Element result{type};
  if (is_bool(x.type)) {
    result.value = apply_to_masks(op, x.value, y.value);
  } else if (is_integer(x.type)) {
    result.value = apply_to_integers(op, x.type, x.value, y.value);
  } else if (is_complex(x.type)) {
    if (bit_width(x.type) >= 64) result = apply_to_complex(op, x, y);
  } else if (op == Op::kComplex) {
    result = {type, x.value, y.value};
  } else if (op == Op::kRemainder && info(x.type).specials == Specials::kFiniteOnly) {
    // The sign of a NaN would show in the zero that stands for it, and the formula's is not the library's.
    return call_arithmetic(op, type, x, y);
  } else if (is_common_float(x.type)) {
    const Value first = widen(x);
    const Value wide = apply_to_floats(op, first, y.value ? widen(y) : Value{});
    const bool keeps_precision =
        x.type == kBF16 && (op == Op::kNegate || op == Op::kAbs || op == Op::kMaximum || op == Op::kMinimum);
    if (wide) result = keeps_precision ? Element{type, wide} : narrow(type, wide);
  }
  return result.value ? result : call_arithmetic(op, type, x, y);
}

// A narrower float must not round twice. f64 holds its product, and the last bit of the sum then says what that lost.
Element Elements::fma(Element x, Element y, Element z) {
  if (x.type == kF32 || x.type == kF64) return {x.type, b_.fma(x.value, y.value, z.value)};
  if (x.type != kF16 && x.type != kBF16)
    return call_library({.kind = vir::Call::Kind::kFma}, x.type, std::array{x, y, z});
  const Value factor = convert(x, kF64).value;
  const Value product = b_.mul(factor, convert(y, kF64).value);
  const auto [sum, lost] = vir::exact_sum(b_, product, convert(z, kF64).value);
  const Value toward_zero = b_.sub(sum.as_int(), b_.shr(b_.bit_xor(sum, lost).as_int(), 63));
  const Value odd = b_.bit_or(toward_zero, b_.bits(Type::kI64, 1)).as_float();
  const Value zero = b_.bits(Type::kF64, 0);
  return convert({kF64, b_.select(b_.less(zero, vir::abs(b_, lost)), odd, sum)}, x.type);
}

Value Elements::compare_lanes(Direction direction, Value x, Value y) {
  switch (direction) {
    case Direction::kEq: return b_.equal(x, y);
    case Direction::kNe: return b_.differ(x, y);
    case Direction::kLt: return b_.less(x, y);
    case Direction::kGt: return b_.less(y, x);
    case Direction::kLe: return b_.compare(Predicate::kLe, x, y);
    case Direction::kGe: break;
  }
  return b_.compare(Predicate::kLe, y, x);
}

Element Elements::compare(hlo::Comparison how, Element x, Element y) {
  if (is_complex(x.type) && bit_width(x.type) < 64) {
    const Element first = convert(x, kC64);
    return compare(how, first, convert(y, kC64));
  }
  if (is_complex(x.type)) {
    const Value tie = b_.equal(x.value, y.value);
    const Value by_imag = compare_lanes(how.direction, x.imag, y.imag);
    return {kBool, b_.select(tie, by_imag, compare_lanes(how.direction, x.value, y.value))};
  }
  if (is_float(x.type) && (!is_common_float(x.type) || (how.total_order && byte_width(x.type) == 1))) {
    return call_library({.kind = vir::Call::Kind::kCompare, .direction = how.direction, .total_order = how.total_order},
                        kBool, std::array{x, y});
  }
  const auto key = [&](Element e) {
    if (is_bool(e.type)) return to_memory(kBool, e.value);
    if (is_integer(e.type)) return ordered(e.type, e.value);
    if (!how.total_order) return widen(e);
    // Negative floats are in descending order of their other bits.
    const Value bits = e.type == kF16 ? b_.shl(e.value, 16) : e.value.as_int();
    return b_.bit_xor(bits, b_.shr(b_.sar(bits, 8 * lane_bytes(bits.type) - 1), 1));
  };
  const Value first = key(x);
  return {kBool, compare_lanes(how.direction, first, key(y))};
}

Element Elements::select(Value condition, Element on_true, Element on_false) {
  // One wrap after the choice does for two before it, and arithmetic on the result then needs none.
  if (const ElementType type = on_true.type; is_integer(type)) {
    const Value first = low_bits(type, on_true.value), second = low_bits(type, on_false.value);
    if (first != on_true.value || second != on_false.value)
      return {type, wrap(type, b_.select(condition, first, second))};
  }
  return {on_true.type, b_.select(condition, on_true.value, on_false.value),
          on_true.imag ? b_.select(condition, on_true.imag, on_false.imag) : Value{}};
}

}  // namespace canter::cpu
