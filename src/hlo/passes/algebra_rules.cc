#include <cmath>

#include "hlo/evaluate.h"
#include "hlo/match.h"
#include "hlo/passes/rules.h"

namespace canter::hlo {
namespace {

// Folding takes about 40 ns an element, and compiling a small kernel about 10 µs.
constexpr int64_t kFoldBudget = 256;

bool is_number(Value x, double number) {
  const auto value = splat_value(x);
  return value && !is_complex(x.type()) && value->to_double() == number;
}

Values fold_constants(Rewriter& rw, Value x) {
  if (x.is(Op::kBroadcast) || x.shape().count() > kFoldBudget || splat_value(x)) return {};
  std::optional<Tensor> value = evaluate_constant(x);
  return value ? Values{rw.constant(*std::move(value))} : Values{};
}

// f(broadcast(a), broadcast(b)) -> broadcast(f(a, b)), over the dimensions along which some operand varies.
Values compute_before_broadcast(Rewriter& rw, Value x) {
  Dims varying;
  for (size_t i = 0; i < x->operands.size(); ++i) {
    if (!x.operand(i).is(Op::kBroadcast)) return {};
    for (const int64_t d : x.operand(i)->dimensions()) {
      if (!varying.contains(d)) varying.push_back(d);
    }
  }
  if (varying.size() == x.rank()) return {};
  std::ranges::sort(varying);
  Values operands;
  for (const Value operand : x.operands()) {
    Dims dims = operand->dimensions();
    for (int64_t& d : dims) d = std::ranges::find(varying, d) - varying.begin();
    operands.push_back(rw.broadcast(operand.operand(0), pick(x.sizes(), varying), dims));
  }
  return {rw.broadcast(rw.elementwise_like(*x, operands), x.sizes(), varying)};
}

// c + x -> x + c, so that the other rules look on one side only.
Values constant_to_the_right(Rewriter& rw, Value x) {
  // Complex extremes keep their first operand on a tie or a NaN.
  if (is_complex(x.type()) || !splat_value(x.operand(0)) || splat_value(x.operand(1))) return {};
  return {rw.binary(x->op, x.operand(1), x.operand(0))};
}

// x * 1, x + -0.0, max(x, -inf) and their like -> x. Not x + 0.0, which turns -0.0 into 0.0.
Values drop_identity(Rewriter&, Value x) {
  const auto value = splat_value(x.operand(1));
  return value && value == identity_of(x->op, x.type()) ? Values{x.operand(0)} : Values{};
}

// x - 0, x << 0, x >> 0 -> x.
Values drop_zero(Rewriter&, Value x) {
  const auto value = splat_value(x.operand(1));
  return value == Scalar{x.type()} && value->to_double() == 0 ? Values{x.operand(0)} : Values{};
}

// A reduce-precision to no fewer bits than its type has, as `jax.checkpoint` writes.
Values keep_precision(Rewriter&, Value x) {
  const auto [exponent, mantissa] = x->as<FloatBits>();
  const bool keeps =
      bit_width(x.type()) >= 16 && exponent >= info(x.type()).exponent_bits && mantissa >= info(x.type()).mantissa_bits;
  return keeps ? Values{x.operand(0)} : Values{};
}

// x * 0, x & 0 -> 0, for integers.
Values absorb_into_zero(Rewriter&, Value x) {
  return !is_float(x.type()) && is_number(x.operand(1), 0) ? Values{x.operand(1)} : Values{};
}

// x / 2^n -> x * 2^-n for floats, and x / 1 -> x.
Values divide_by_power_of_two(Rewriter& rw, Value x) {
  if (is_number(x.operand(1), 1)) return {x.operand(0)};
  const auto divisor = splat_value(x.operand(1));
  int exponent = 0;
  if (!divisor || !is_float(x.type()) || std::fabs(std::frexp(divisor->to_double(), &exponent)) != 0.5) return {};
  const Scalar inverse = Scalar::from_double(x.type(), 1 / divisor->to_double());
  if (inverse.to_double() * divisor->to_double() != 1) return {};
  return {rw.binary(Op::kMultiply, x.operand(0), rw.splat(inverse, x.sizes()))};
}

// x ** 2 -> x * x, x ** 3 -> x * x * x, x ** -1 -> 1 / x.
Values small_power(Rewriter& rw, Value x) {
  if (!is_float(x.type()) || bit_width(x.type()) < 16) return {};
  const Value base = x.operand(0);
  const Value exponent = x.operand(1);
  if (is_number(exponent, 1)) return {base};
  if (is_number(exponent, 2)) return {rw.binary(Op::kMultiply, base, base)};
  if (is_number(exponent, 3) && bit_width(x.type()) >= 32)
    return {rw.binary(Op::kMultiply, rw.binary(Op::kMultiply, base, base), base)};
  if (is_number(exponent, -1)) return {rw.binary(Op::kDivide, rw.splat_like(base, 1), base)};
  return {};
}

// -(-x), not(not(x)) -> x.
Values cancel_involution(Rewriter&, Value x) {
  if (is_unsigned_float(x.type())) return {};
  return x.operand(0).is(x->op) ? Values{x.operand(0).operand(0)} : Values{};
}

// real(complex(a, b)) -> a, imag(complex(a, b)) -> b.
Values part_of_complex(Rewriter& rw, Value x) {
  const Value z = x.operand(0);
  if (!is_complex(z.type())) return {x.is(Op::kReal) ? z : rw.splat_like(z, 0)};
  return z.is(Op::kComplex) ? Values{z.operand(x.is(Op::kImag))} : Values{};
}

Values decide_select(Rewriter&, Value x) {
  if (x.operand(1) == x.operand(2)) return {x.operand(1)};
  if (is_bool(x.type()) && is_number(x.operand(1), 1) && is_number(x.operand(2), 0)) return {x.operand(0)};
  const auto condition = splat_value(x.operand(0));
  return condition ? Values{x.operand(condition->bits ? 1 : 2)} : Values{};
}

// select(p, a / b, c / d) -> select(p, a, c) / select(p, b, d). Dividing by a constant integer, or by one
// number for each row, has cheaper forms.
Values select_of_quotients(Rewriter& rw, Value x) {
  const Value first = x.operand(1), second = x.operand(2);
  for (const Value side : {first, second}) {
    if (!side.is(Op::kDivide) || !rw.has_one_use(side)) return {};
    const Value divisor = side.operand(1);
    if (splat_value(divisor) ? !is_float(x.type()) : divisor.is(Op::kBroadcast)) return {};
  }
  const Value dividend = rw.select(x.operand(0), first.operand(0), second.operand(0));
  return {rw.binary(Op::kDivide, dividend, rw.select(x.operand(0), first.operand(1), second.operand(1)))};
}

// a < b, a >= b -> a constant, where the ranges of two integers do not overlap.
Values decide_comparison(Rewriter& rw, Value x) {
  const auto b = range_of(x.operand(1));
  const auto a = b ? range_of(x.operand(0)) : std::nullopt;
  const Direction direction = x->as<Comparison>().direction;
  if (!a || (direction != Direction::kLt && direction != Direction::kGe)) return {};
  if (a->high >= b->low && a->low < b->high) return {};
  return {rw.splat(Scalar::from_bool((a->high < b->low) == (direction == Direction::kLt)), x.sizes())};
}

// x >> n -> 0, where x < 2^n.
Values shift_out_everything(Rewriter& rw, Value x) {
  const auto amount = splat_value(x.operand(1));
  const auto range = amount ? range_of(x.operand(0)) : std::nullopt;
  return range && (amount->bits >= 64 || range->high >> amount->bits == 0) ? Values{rw.splat_like(x, 0)} : Values{};
}

bool is_counting(Value x, int depth) {
  if (x.is(Op::kIota) || splat_value(x)) return true;
  return depth > 0 && (x.is(Op::kAdd) || x.is(Op::kMultiply)) && is_counting(x.operand(0), depth - 1) &&
         is_counting(x.operand(1), depth - 1);
}

// trunc(a + b) -> trunc(a) + trunc(b), for sums and products of iotas and constants. Random bits are drawn from 64-bit
// counters made this way, which would halve the lanes of every op fused with them.
// So would a comparison of positions, as in a causal mask.
Values narrow_counter(Rewriter& rw, Value x) {
  if (x.is(Op::kCompare)) {
    const auto is_position = [](Value side) {
      if (side.is(Op::kBroadcast)) side = side.operand(0);
      const std::optional<Range> range = is_counting(side, kSearchDepth) ? range_of(side) : std::nullopt;
      return range && range->high <= INT32_MAX;
    };
    if (!is_integer(x.operand(0).type()) || bit_width(x.operand(0).type()) <= 32 ||
        !std::ranges::all_of(x.operands(), is_position))
      return {};
    const Value left = rw.convert(x.operand(0), ElementType::kI32);
    return {rw.compare(x->as<Comparison>().direction, left, rw.convert(x.operand(1), ElementType::kI32))};
  }
  const Value wide = x.operand(0);
  if (!is_integer(x.type()) || !is_integer(wide.type()) || bit_width(x.type()) >= bit_width(wide.type())) return {};
  if (splat_value(wide) || !is_counting(wide, kSearchDepth)) return {};
  if (wide.is(Op::kIota)) return {rw.iota(x.shape(), wide->dimension())};
  const Value a = rw.convert(wide.operand(0), x.type());
  return {rw.binary(wide->op, a, rw.convert(wide.operand(1), x.type()))};
}

// convert(convert(x)) -> x, where the type between holds every value of x.
Values cancel_widening(Rewriter&, Value x) {
  const Value wide = x.operand(0);
  if (!wide.is(Op::kConvert) || wide.operand(0).type() != x.type()) return {};
  const bool integers = is_integer(x.type()) && is_integer(wide.type());
  const bool floats = is_float(x.type()) && is_float(wide.type()) && bit_width(wide.type()) >= 32;
  return (integers || floats) && bit_width(wide.type()) >= bit_width(x.type()) ? Values{wide.operand(0)} : Values{};
}

using enum Op;
using enum Numerics;
constexpr OpSet kCommutative{kAdd, kMultiply, kMaximum, kMinimum, kAnd, kOr, kXor};

constexpr Rule kRules[] = {
    {"compute-before-broadcast", {Family::kElementwise}, kExact, compute_before_broadcast},
    {"fold-constants", {Family::kElementwise, Family::kView, Family::kMove}, kExact, fold_constants},
    {"constant-to-the-right", kCommutative, kExact, constant_to_the_right},
    {"drop-identity", kCommutative, kExact, drop_identity},
    {"drop-zero", {kSubtract, kShiftLeft, kShiftRightLogical, kShiftRightArithmetic}, kExact, drop_zero},
    {"keep-precision", {kReducePrecision}, kExact, keep_precision},
    {"absorb-into-zero", {kMultiply, kAnd}, kExact, absorb_into_zero},
    {"divide-by-power-of-two", {kDivide}, kExact, divide_by_power_of_two},
    {"small-power", {kPower}, kRounds, small_power},
    {"cancel-involution", {kNegate, kNot}, kExact, cancel_involution},
    {"part-of-complex", {kReal, kImag}, kExact, part_of_complex},
    {"decide-select", {kSelect}, kExact, decide_select},
    {"select-of-quotients", {kSelect}, kExact, select_of_quotients},
    {"decide-comparison", {kCompare}, kExact, decide_comparison},
    {"shift-out-everything", {kShiftRightLogical}, kExact, shift_out_everything},
    {"narrow-counter", {kConvert, kCompare}, kExact, narrow_counter},
    {"cancel-widening", {kConvert}, kExact, cancel_widening},
};

}  // namespace

std::span<const Rule> algebra_rules() { return kRules; }

}  // namespace canter::hlo
