// The elementwise ops that take no attribute, by kind of type.
#include <bit>
#include <cmath>

#include "cpu/codegen/elements.h"
#include "cpu/vir/math.h"

namespace canter::cpu {

using hlo::Op;
using vir::Rounding;
using vir::Type;
using vir::Value;

namespace {

// Whether a float is zero, or of a size whose products, and their rounding errors, are far from the ends of the range.
Value is_moderate(vir::Builder& b, Value x) {
  const double limit = std::ldexp(1, is_wide(x.type) ? 400 : 48);
  const Value size = vir::abs(b, x);
  const Value is_zero = b.equal(x, b.bits(x.type, 0));
  const Value not_tiny = b.bit_or(is_zero, b.less(b.number(x.type, 1 / limit), size));
  return b.bit_and(not_tiny, b.less(size, b.number(x.type, limit)));
}

}  // namespace

Value Elements::apply_to_masks(Op op, Value x, Value y) {
  switch (op) {
    case Op::kNot: return b_.bit_not(x);
    case Op::kAdd:
    case Op::kMaximum:
    case Op::kOr: return b_.bit_or(x, y);
    case Op::kAnd:
    case Op::kMinimum:
    case Op::kMultiply: return b_.bit_and(x, y);
    case Op::kXor: return b_.bit_xor(x, y);
    default: return {};
  }
}

Value Elements::count_ones(Value x) {
  const auto repeated = [&](uint8_t byte) { return b_.bits(x.type, byte * 0x0101010101010101U); };
  x = b_.sub(x, b_.bit_and(b_.shr(x, 1), repeated(0x55)));
  const Value high_pairs = b_.bit_and(b_.shr(x, 2), repeated(0x33));
  x = b_.add(high_pairs, b_.bit_and(x, repeated(0x33)));
  x = b_.bit_and(b_.add(x, b_.shr(x, 4)), repeated(0x0F));
  return b_.shr(b_.mul(x, repeated(1)), 8 * lane_bytes(x.type) - 8);
}

// Toward zero, and all ones for a divisor of zero. The result may need wrapping.
Value Elements::divide_integers(ElementType type, Value x, Value y) {
  const int top = 8 * lane_bytes(x.type) - 1;
  if (const auto divisor = b_.constant_of(y); divisor && std::has_single_bit(*divisor) && *divisor >> top == 0) {
    const int shift = std::countr_zero(*divisor);
    if (is_unsigned(type)) return b_.shr(x, shift);
    return b_.sar(b_.add(x, b_.bit_and(b_.sar(x, top), b_.bits(x.type, *divisor - 1))), shift);
  }
  if (x.type == Type::kI64) return {};
  // A float with a few more bits than the integers divides them closely enough to truncate.
  const Type floats = bit_width(type) <= 16 ? Type::kF32 : Type::kF64;
  const Value dividend = integer_to_float({type, x}, floats);
  const Value ratio = b_.div(dividend, integer_to_float({type, y}, floats));
  const Value quotient = type == ElementType::kU32 ? float_to_integer(ratio, type) : b_.convert(ratio, Type::kI32);
  const Value by_zero = b_.equal(y, b_.bits(y.type, 0));
  return b_.select(by_zero, b_.bits(x.type, -1), quotient);
}

Value Elements::apply_to_integers(Op op, ElementType type, Value x, Value y) {
  const Value zero = b_.bits(x.type, 0);
  const int unused = 8 * lane_bytes(x.type) - bit_width(type);
  switch (op) {
    case Op::kAdd: return wrap(type, b_.add(x, y));
    case Op::kSubtract: return wrap(type, b_.sub(x, y));
    case Op::kMultiply: return wrap(type, b_.mul(x, y));
    case Op::kNegate: return wrap(type, b_.sub(zero, x));
    case Op::kAbs: return is_signed(type) ? wrap(type, b_.max(x, b_.sub(zero, x))) : x;
    case Op::kSign: return is_signed(type) ? b_.max(b_.min(x, b_.bits(x.type, 1)), b_.bits(x.type, -1)) : Value{};
    case Op::kNot: return wrap(type, b_.bit_not(x));
    case Op::kAnd: return b_.bit_and(x, y);
    case Op::kOr: return b_.bit_or(x, y);
    case Op::kXor: return b_.bit_xor(x, y);
    case Op::kMaximum:
    case Op::kMinimum:
      x = ordered(type, x);
      y = ordered(type, y);
      return ordered(type, op == Op::kMaximum ? b_.max(x, y) : b_.min(x, y));
    case Op::kDivide:
    case Op::kRemainder: {
      const Value quotient = divide_integers(type, x, y);
      return quotient ? wrap(type, op == Op::kDivide ? quotient : b_.sub(x, b_.mul(quotient, y))) : Value{};
    }
    case Op::kShiftLeft: return wrap(type, b_.shl(x, y));
    case Op::kShiftRightLogical: return wrap(type, b_.shr(unsigned_bits(type, x), y));
    case Op::kShiftRightArithmetic: return wrap(type, b_.sar(b_.sar(b_.shl(x, unused), unused), y));
    case Op::kPopcnt: return wrap(type, count_ones(unsigned_bits(type, x)));
    case Op::kClz:
      x = unsigned_bits(type, x);
      for (int shift = 1; shift < bit_width(type); shift *= 2) x = b_.bit_or(x, b_.shr(x, shift));
      x = count_ones(x);
      return wrap(type, b_.sub(b_.bits(x.type, bit_width(type)), x));
    default: return {};
  }
}

Value Elements::apply_to_floats(Op op, Value x, Value y) {
  const auto number = [&](double value) { return b_.number(x.type, value); };
  switch (op) {
    case Op::kAdd: return b_.add(x, y);
    case Op::kSubtract: return b_.sub(x, y);
    case Op::kMultiply: return b_.mul(x, y);
    case Op::kDivide: return b_.div(x, y);
    case Op::kMaximum: return vir::maximum(b_, x, y);
    case Op::kMinimum: return vir::minimum(b_, x, y);
    case Op::kAbs: return vir::abs(b_, x);
    case Op::kNegate: return vir::negate(b_, x);
    case Op::kReal: return x;
    case Op::kImag: return number(0);
    case Op::kCeil: return b_.round(x, Rounding::kUp);
    case Op::kFloor: return b_.round(x, Rounding::kDown);
    case Op::kRoundEven: return b_.round(x, Rounding::kEven);
    case Op::kRoundAway: return vir::round_away(b_, x);
    case Op::kSqrt: return b_.emit(vir::Op::kSqrt, x);
    case Op::kRsqrt: x = b_.emit(vir::Op::kSqrt, x); return b_.div(number(1), x);
    case Op::kExp: return vir::exp(b_, x);
    case Op::kExp2: return vir::exp2(b_, x);
    case Op::kExpm1: return vir::expm1(b_, x);
    case Op::kLog: return vir::log(b_, x);
    case Op::kLog1p: return vir::log1p(b_, x);
    case Op::kLog2: return vir::log2(b_, x);
    case Op::kTanh: return vir::tanh(b_, x);
    case Op::kLogistic: return vir::logistic(b_, x);
    case Op::kIsFinite: x = vir::abs(b_, x); return b_.less(x, number(INFINITY));
    case Op::kSign: {
      const Value zero = number(0);
      const Value nonzero = b_.less(zero, vir::abs(b_, x));
      return b_.select(nonzero, vir::copy_sign(b_, number(1), x), x);
    }
    default: break;
  }
  const ElementType type = is_wide(x.type) ? ElementType::kF64 : ElementType::kF32;
  const Element result = call_arithmetic(op, type, {type, x}, {type, y});
  if (op != Op::kPower || type != ElementType::kF64) return result.value;
  // The vector library overflows early, from 1.79769e308 on.
  const Value size = vir::abs(b_, result.value);
  return where_it_holds(b_.differ(size, number(INFINITY)), result, op, {type, x}, {type, y}).value;
}

Element Elements::where_it_holds(Value holds, Element formula, Op op, Element x, Element y) {
  return select(holds, formula, call_arithmetic(op, formula.type, x, y, b_.bit_not(holds)));
}

// a conj(b) / |b|^2, with the rounding error of one product in each sum carried along, so that a part that cancels is
// still accurate.
Element Elements::divide_complex(Element x, Element y) {
  const auto sum_of_products = [&](Value a, Value b, Value c, Value d) {
    const Value product = b_.mul(c, d);
    const Value lost = b_.fma(c, d, product, vir::Signs::kNegateAddend);
    const Value sum = b_.fma(a, b, product);
    // Adding no error must not change the sign of a zero.
    return b_.select(b_.equal(lost, b_.bits(lost.type, 0)), sum, b_.add(sum, lost));
  };
  const Value norm = b_.fma(y.value, y.value, b_.mul(y.imag, y.imag));
  const Value real = b_.div(sum_of_products(x.value, y.value, x.imag, y.imag), norm);
  const Value imag = b_.div(sum_of_products(x.imag, y.value, vir::negate(b_, x.value), y.imag), norm);
  Value holds = b_.less(b_.bits(norm.type, 0), norm);
  for (const Value part : {x.value, x.imag, y.value, y.imag}) holds = b_.bit_and(holds, is_moderate(b_, part));
  return where_it_holds(holds, {x.type, real, imag}, Op::kDivide, x, y);
}

Element Elements::complex_sqrt(Element x) {
  const Value half = b_.number(x.value.type, 0.5);
  const Value zero = b_.bits(half.type, 0);
  const Value length = b_.emit(vir::Op::kSqrt, b_.fma(x.value, x.value, b_.mul(x.imag, x.imag)));
  const Value larger = b_.emit(vir::Op::kSqrt, b_.mul(b_.add(vir::abs(b_, x.value), length), half));
  const Value smaller = b_.div(b_.mul(vir::abs(b_, x.imag), half), larger);
  const Value left = b_.less(x.value, zero);
  const Element root{x.type, b_.select(left, smaller, larger),
                     vir::copy_sign(b_, b_.select(left, larger, smaller), x.imag)};
  Value holds = b_.less(zero, length);
  for (const Value part : {x.value, x.imag}) holds = b_.bit_and(holds, is_moderate(b_, part));
  return where_it_holds(holds, root, Op::kSqrt, x);
}

Element Elements::apply_to_complex(Op op, Element x, Element y) {
  const ElementType part = real_type(x.type);
  switch (op) {
    case Op::kReal: return {part, x.value};
    case Op::kImag: return {part, x.imag};
    case Op::kAbs: return {part, vir::hypot(b_, x.value, x.imag)};
    case Op::kNegate:
    case Op::kAdd:
    case Op::kSubtract: return {x.type, apply_to_floats(op, x.value, y.value), apply_to_floats(op, x.imag, y.imag)};
    case Op::kMultiply: {
      const Value products[] = {b_.mul(x.value, y.value), b_.mul(x.imag, y.imag), b_.mul(x.value, y.imag),
                                b_.mul(x.imag, y.value)};
      return {x.type, b_.sub(products[0], products[1]), b_.add(products[2], products[3])};
    }
    case Op::kDivide: return divide_complex(x, y);
    case Op::kSqrt: return complex_sqrt(x);
    case Op::kExp: {
      const Value length = vir::exp(b_, x.value);
      const Element power{x.type, b_.mul(length, apply_to_floats(Op::kCos, x.imag, {})),
                          b_.mul(length, apply_to_floats(Op::kSin, x.imag, {}))};
      const Value in_range = b_.less(x.value, b_.number(length.type, is_wide(length.type) ? 700 : 88));
      return where_it_holds(b_.bit_and(in_range, apply_to_floats(Op::kIsFinite, x.imag, {})), power, op, x);
    }
    case Op::kMaximum: return select(compare({Direction::kGe}, x, y).value, x, y);
    case Op::kMinimum: return select(compare({Direction::kLe}, x, y).value, x, y);
    default: return {};
  }
}

}  // namespace canter::cpu
