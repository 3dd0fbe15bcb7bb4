#include "cpu/plan/hidden_values.h"

#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// Bounds the search, so that compile time stays linear.
constexpr int kMaxVisits = 256, kMaxRowDepth = 12;
// What counts as small for a dot, and as low enough for anything. Simple arithmetic on such numbers does not overflow
// f32.
constexpr double kLargest = 0x1p40;
// The exponential of this is zero even in f64, and still is after the logarithm of any float has been subtracted.
constexpr double kVanishing = -1600;

std::optional<double> number_of(Value x) {
  const std::optional<Scalar> value = is_complex(x.type()) ? std::nullopt : hlo::splat_value(x);
  return value ? std::optional(value->to_double()) : std::nullopt;
}

// Without the ops that only repeat, reshape or round a value for each row.
Value row_value(Value x) {
  for (int i = 0;
       i < kMaxRowDepth && (x.is(Op::kBroadcast) || x.is(Op::kReshape) || (x.is(Op::kConvert) && is_float(x.type())));
       ++i) {
    if (x.is(Op::kBroadcast) && i > 0 && x.shape().count() != x.operand(0).shape().count()) break;
    x = x.operand(0);
  }
  return x;
}

}  // namespace

bool is_same_along_row(Value x) { return x.is(Op::kBroadcast) && !x->dimensions().contains(x.rank() - 1); }

bool keeps_columns(Value x) {
  if (x.is(Op::kReshape)) return x.operand(0).rank() > 0 && x.operand(0).sizes().back() == x.sizes().back();
  return family(x->op) == hlo::Family::kElementwise;
}

bool HiddenValues::is_below_maximum(Value x) {
  const Facts facts = of(x);
  if (facts.kind != Kind::kLow || hlo::commutative_op(extreme_->bodies[0]) != Op::kMaximum) return false;
  least_maximum_ = std::max(least_maximum_, facts.ceiling / 2);
  return true;
}

void HiddenValues::limit(Value dot, double most) {
  double& known = dot_limits_.try_emplace(dot.id(), most).first->second;
  known = std::min(known, most);
}

// Or less than that by a logarithm, as a log-sum-exp may seem to be.
bool HiddenValues::is_at_least_maximum(Value x, int depth) const {
  if (depth == 0 && (!is_same_along_row(x) || x.operand(0).shape().count() != extreme_.shape().count())) return false;
  x = row_value(x);
  if (x == extreme_ || depth == kMaxRowDepth) return x == extreme_;
  const auto holds_for = [&](int i) { return is_at_least_maximum(x.operand(i), depth + 1); };
  if (x.is(Op::kMaximum)) return holds_for(0) || holds_for(1);
  if (x.is(Op::kSelect)) return holds_for(1) && number_of(x.operand(2)) == 0;
  return x.is(Op::kAdd) && ((row_value(x.operand(0)).is(Op::kLog) && holds_for(1)) ||
                            (row_value(x.operand(1)).is(Op::kLog) && holds_for(0)));
}

HiddenValues::Facts HiddenValues::of(Value x) {
  if (const auto found = known_.find(x.id()); found != known_.end()) return found->second;
  Facts facts = ++visits_ > kMaxVisits ? Facts{} : work_out(x);
  if (facts.kind == Kind::kAny && is_bool(x.type()))
    facts = {.kind = Kind::kFinite, .is_same = facts.is_same, .gain = 1};
  facts.is_same |= facts.kind == Kind::kZero;
  return known_[x.id()] = facts;
}

HiddenValues::Facts HiddenValues::of_select(Value x) {
  if (x.operand(0) == mask_.predicate) return of(x.operand(mask_.shows_if ? 2 : 1));
  const Facts condition = of(x.operand(0));
  if (condition.kind == Kind::kZero) return of(x.operand(2));
  const Facts a = of(x.operand(1)), b = of(x.operand(2));
  if (a.kind == Kind::kZero && b.kind == Kind::kZero) return a;
  return {.kind = a.is_tame() && b.is_tame() ? Kind::kFinite : Kind::kAny,
          .is_same = condition.is_same && a.is_same && b.is_same};
}

// For an addition or a subtraction.
HiddenValues::Facts HiddenValues::of_sum(Value x, const Facts& a, const Facts& b) {
  if (a.kind == Kind::kZero && b.kind == Kind::kZero) return a;
  if (x.is(Op::kSubtract)) {
    if (a.kind == Kind::kLow && a.ceiling / 2 <= kVanishing && is_at_least_maximum(x.operand(1)) &&
        is_below_maximum(x.operand(0)))
      return {Kind::kVanishes};
    if (a.kind == Kind::kVanishes && is_same_along_row(x.operand(1)) && row_value(x.operand(1)).is(Op::kLog))
      return {Kind::kVanishes};
  } else if (a.kind == Kind::kLow || b.kind == Kind::kLow) {
    const Facts &low = a.kind == Kind::kLow ? a : b, &other = a.kind == Kind::kLow ? b : a;
    const double room = -low.ceiling / 4;
    if (other.kind == Kind::kFinite && other.gain < INFINITY && (other.dot || other.gain <= room)) {
      if (other.dot) limit(other.dot, room / other.gain);
      return {.kind = Kind::kLow, .ceiling = low.ceiling + room};
    }
  }
  return {a.is_tame() && b.is_tame() ? Kind::kFinite : Kind::kAny};
}

// For a multiplication or a division.
HiddenValues::Facts HiddenValues::of_product(Value x, const Facts& a, const Facts& b) {
  const bool divides = x.is(Op::kDivide);
  if (divides && !b.is_same) return {};
  if ((a.kind == Kind::kZero && b.is_tame()) || (!divides && b.kind == Kind::kZero && a.is_tame()))
    return {Kind::kZero};
  if (const std::optional<double> number = number_of(x.operand(1)); number && std::isnormal(*number)) {
    const double factor = divides ? 1 / *number : *number;
    if (a.kind == Kind::kLow && factor > 0) return {.kind = Kind::kLow, .ceiling = a.ceiling * factor};
    if (a.kind == Kind::kFinite) return {.kind = Kind::kFinite, .gain = a.gain * std::fabs(factor), .dot = a.dot};
  }
  return {a.is_tame() && b.is_tame() ? Kind::kFinite : Kind::kAny};
}

HiddenValues::Facts HiddenValues::work_out(Value x) {
  if (x == mask_.predicate)
    return is_bool(x.type()) ? Facts{.is_same = true} : Facts{.kind = Kind::kLow, .ceiling = ColumnMask::kHidingAddend};
  if (is_same_along_row(x)) {
    const std::optional<double> number = number_of(x);
    if (number == 0) return {Kind::kZero};
    return number <= ColumnMask::kHidingAddend && number
               ? Facts{.kind = Kind::kLow, .is_same = true, .ceiling = std::max(*number, -kLargest)}
               : Facts{.is_same = true};
  }
  if (x.is(Op::kDot) && is_float(x.type()) && is_in_run_(x)) {
    limit(x, kLargest);
    return {.kind = Kind::kFinite, .gain = 1, .dot = x};
  }
  if (!keeps_columns(x)) return {};
  if (x.is(Op::kSelect)) return of_select(x);
  SmallVector<Facts, 2> operands;
  for (const Value operand : x.operands()) operands.push_back(of(operand));
  const Facts& first = operands[0];
  Facts facts;
  switch (x->op) {
    case Op::kReshape: return first;
    case Op::kConvert:
      // A narrower range could overflow, and an integer would saturate.
      if (first.kind == Kind::kZero ||
          (is_float(x.type()) && info(x.type()).exponent_bits >= info(ElementType::kF16).exponent_bits &&
           bit_width(x.type()) >= 16))
        facts = first;
      break;
    case Op::kNegate:
      if (first.kind == Kind::kZero || first.kind == Kind::kFinite) facts = first;
      break;
    case Op::kTanh:
      if (first.kind == Kind::kFinite) facts = {.kind = Kind::kFinite, .gain = 1};
      break;
    case Op::kExp:
      if (first.kind == Kind::kVanishes) facts = {Kind::kZero};
      break;
    case Op::kCompare:
      if (x->as<hlo::Comparison>().direction == Direction::kEq && is_at_least_maximum(x.operand(1)) &&
          row_value(x.operand(1)) == extreme_ && is_below_maximum(x.operand(0)))
        facts = {Kind::kZero};
      break;
    case Op::kAdd:
    case Op::kSubtract: facts = of_sum(x, first, operands[1]); break;
    case Op::kMultiply:
    case Op::kDivide: facts = of_product(x, first, operands[1]); break;
    default: break;
  }
  facts.is_same = std::ranges::all_of(operands, &Facts::is_same);
  return facts;
}

}  // namespace canter::cpu
