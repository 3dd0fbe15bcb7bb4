// The elementwise ops that take no attribute, by kind of type.
#include <bit>
#include <cmath>

#include "cpu/codegen/elements.h"
#include "cpu/vir/complex.h"

namespace canter::cpu {

using hlo::Op;
using vir::Rounding;
using vir::Type;
using vir::Value;

Value Elements::apply_to_masks(Op op, Value x, Value y) {
  switch (op) {
    case Op::kNot: return b_.bit_not(x);
    case Op::kAdd:
    case Op::kMaximum:
    case Op::kOr: return b_.bit_or(x, y);
    case Op::kAnd:
    case Op::kMinimum:
    case Op::kMultiply: return b_.bit_and(x, y);
    case Op::kSubtract:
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

// By squaring. Hardly any larger exponent gives a power that its type holds.
Value Elements::integer_power(ElementType type, Value x, Value y) {
  constexpr int kExponentBits = 7;
  const Value zero = b_.bits(x.type, 0), one = b_.bits(x.type, 1);
  Value power = one, square = x;
  for (int bit = 0; bit < kExponentBits; ++bit, square = b_.mul(square, square)) {
    const Value is_clear = b_.equal(b_.bit_and(y, b_.bits(y.type, 1 << bit)), zero);
    power = b_.select(is_clear, power, b_.mul(power, square));
  }
  const Value holds = b_.equal(b_.shr(y, kExponentBits), zero);
  return where_it_holds(holds, {type, wrap(type, power)}, Op::kPower, {type, x}, {type, y}).value;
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
    case Op::kSign:
      if (is_unsigned(type)) return b_.select(b_.equal(x, zero), zero, b_.bits(x.type, 1));
      return b_.max(b_.min(x, b_.bits(x.type, 1)), b_.bits(x.type, -1));
    case Op::kPower: return integer_power(type, x, y);
    case Op::kNot: return wrap(type, b_.bit_not(x));
    case Op::kAnd: return b_.bit_and(x, y);
    case Op::kOr: return b_.bit_or(x, y);
    case Op::kXor: return b_.bit_xor(x, y);
    case Op::kMaximum:
    case Op::kMinimum:
      x = ordered(type, x);
      y = ordered(type, y);
      return ordered(type, op == Op::kMaximum ? b_.max(x, y) : b_.min(x, y));
    case Op::kDivide: return wrap(type, divide_integers(type, x, y));
    case Op::kRemainder: return wrap(type, integer_remainder(type, x, y));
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
  const ElementType type = is_wide(x.type) ? ElementType::kF64 : ElementType::kF32;
  const auto mostly = [&](Value formula, Value holds) {
    return where_it_holds(holds, {type, formula}, op, {type, x}, {type, y}).value;
  };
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
    case Op::kRemainder: {
      const auto [rest, holds] = vir::remainder(b_, x, y);
      return mostly(rest, holds);
    }
    case Op::kAtan2: {
      const auto [angle, holds] = vir::atan2(b_, x, y, false);
      return mostly(angle.high, holds);
    }
    case Op::kSin:
    case Op::kCos:
    case Op::kTan: {
      const auto [both, holds] = vir::sine_and_cosine(b_, {x});
      return mostly(op == Op::kSin ? both.sine : op == Op::kCos ? both.cosine : b_.div(both.sine, both.cosine), holds);
    }
    case Op::kIsFinite: x = vir::abs(b_, x); return b_.less(x, number(INFINITY));
    case Op::kSign: {
      const Value zero = number(0);
      const Value nonzero = b_.less(zero, vir::abs(b_, x));
      return b_.select(nonzero, vir::copy_sign(b_, number(1), x), x);
    }
    default: break;
  }
  const Element result = call_arithmetic(op, type, {type, x}, {type, y});
  if (op != Op::kPower || type != ElementType::kF64) return result.value;
  // The vector library overflows early, from 1.79769e308 on.
  const Value overflows = b_.equal(vir::abs(b_, result.value), number(INFINITY));
  const Element operands[] = {{type, x}, {type, y}};
  return b_.select(overflows, call_library({.op = ScalarOp::kPower}, type, operands, overflows).value, result.value);
}

Element Elements::where_it_holds(Value holds, Element formula, Op op, Element x, Element y) {
  return select(holds, formula, call_arithmetic(op, formula.type, x, y, b_.bit_not(holds)));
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
    case Op::kMaximum: return select(compare({Direction::kGe}, x, y).value, x, y);
    case Op::kMinimum: return select(compare({Direction::kLe}, x, y).value, x, y);
    default: break;
  }
  const auto formula = vir::complex_formula(b_, *hlo::scalar_op(op), {x.value, x.imag}, {y.value, y.imag});
  return formula ? where_it_holds(formula->holds, {x.type, formula->value.real, formula->value.imag}, op, x, y)
                 : Element{};
}

}  // namespace canter::cpu
