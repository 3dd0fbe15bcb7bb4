#include "cpu/lowering/grouped_codes.h"

#include "hlo/evaluate.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using enum ElementType;
using hlo::Op;
using hlo::Value;

// Whether `to` holds each value of `from`.
bool holds(ElementType to, ElementType from) {
  if (is_float(from)) return (to == kF32 && (from == kF16 || from == kBF16));
  if (!is_integer(from)) return false;
  if (is_float(to)) return bit_width(to) >= 2 * std::max(bit_width(from), 8);
  return is_integer(to) && bit_width(to) > bit_width(from) && (is_signed(to) || is_unsigned(from));
}

Value without_reshapes(Value x) {
  while (x.is(Op::kReshape)) x = x.operand(0);
  return x;
}

// The same numbers in the same order.
Value source_of(Value x) {
  while (x.is(Op::kReshape) || (x.is(Op::kConvert) && holds(x.type(), x.operand(0).type()))) x = x.operand(0);
  return x;
}

// The same for numbers that are known to be codes, which each of these types holds.
Value source_of_codes(Value x) {
  const auto is_roomy = [](ElementType type) { return bit_width(type) >= 16 && (is_float(type) || is_signed(type)); };
  const auto truncates = [](Value convert) { return is_float(convert.operand(0).type()) && !is_float(convert.type()); };
  for (x = source_of(x); x.is(Op::kConvert) && is_roomy(x.type()) && !truncates(x);) x = source_of(x.operand(0));
  return x;
}

struct Repeated {
  Value each;
  int64_t times;
};

// If `x` repeats each element of another array several times in a row.
std::optional<Repeated> as_repeated(Value x) {
  x = source_of(x);
  if (!x.is(Op::kBroadcast) || x.operand(0).rank() == 0) return std::nullopt;
  const int64_t times = product(DimsView(x.sizes()).subspan(x->dimensions().back() + 1));
  if (times == 1 || x.operand(0).shape().count() * times != x.shape().count()) return std::nullopt;
  return Repeated{source_of(x.operand(0)), times};
}

// The element at `position` along the last dimension, if `x` follows from constants and is the same along the others.
std::optional<Scalar> element_along_last(Value x, int64_t position, int depth = hlo::kSearchDepth) {
  if (const std::optional<Scalar> value = hlo::splat_value(x)) return value;
  if (depth == 0 || x.rank() == 0) return std::nullopt;
  const bool is_row = x.shape().count() == x.sizes().back();
  if (x.is(Op::kConstant) && is_row) return x->as<Tensor>().get(position);
  if (x.is(Op::kIota) && x->dimension() == x.rank() - 1) return Scalar::from_int(x.type(), position);
  if ((x.is(Op::kBroadcast) && x->dimensions() == Dims{x.rank() - 1}) ||
      (x.is(Op::kReshape) && is_row && x.operand(0).rank() == 1))
    return element_along_last(x.operand(0), position, depth - 1);
  if (family(x->op) != hlo::Family::kElementwise || x.is(Op::kMap)) return std::nullopt;
  std::vector<Scalar> operands;
  for (const Value operand : x.operands()) {
    const std::optional<Scalar> value = element_along_last(operand, position, depth - 1);
    if (!value) return std::nullopt;
    operands.push_back(*value);
  }
  return hlo::evaluate_element(*x, operands);
}

// What `x` shifts and masks, if at `position` along its last dimension it is field number `field` of a byte.
Value source_of_field(Value x, int64_t position, int field, int bits) {
  if (!is_integer(x.type())) return {};
  const auto is_number = [&](Value operand, int number) {
    const std::optional<Scalar> value = element_along_last(operand, position);
    return value && value->to_int() == number;
  };
  if (x.is(Op::kAnd)) {
    if (!is_number(x.operand(1), (1 << bits) - 1)) return {};
    x = x.operand(0);
  } else if ((field + 1) * bits < 8) {
    return {};
  }
  const bool shifts = x.is(Op::kShiftRightLogical) || (x.is(Op::kShiftRightArithmetic) && bit_width(x.type()) > 8);
  if (shifts) return is_number(x.operand(1), field * bits) ? x.operand(0) : Value();
  return field == 0 ? x : Value();
}

// Sets the bytes and the bits, if the codes are the fields of bytes: all shifted at once, or stacked one by one.
bool match_packed(Value codes, GroupedCodes& match) {
  const int64_t fields = codes.rank() > 0 ? codes.sizes().back() : 0;
  if (fields != 2 && fields != 4) return false;
  const int bits = 8 / static_cast<int>(fields);
  const bool is_stack =
      codes.is(Op::kConcatenate) && codes->dimension() == codes.rank() - 1 && std::ssize(codes->operands) == fields;
  Value bytes;
  for (int field = 0; field < fields; ++field) {
    Value source;
    if (is_stack) {
      const Value part = without_reshapes(codes.operand(field));
      // All of a part must be shifted alike.
      source = source_of_field(part, 0, field, bits);
      for (Value x = part; source && x != source; x = x.operand(0)) {
        if (!hlo::splat_value(x.operand(1))) return false;
      }
      if (source) source = source_of(source);
    } else if (const Value all = source_of_field(codes, field, field, bits)) {
      const std::optional<Repeated> repeated = as_repeated(all);
      if (repeated && repeated->times == fields) source = repeated->each;
    }
    if (!source || source.type() != kU8 || (bytes && source != bytes)) return false;
    bytes = source;
  }
  match.bytes = bytes;
  match.bits = bits;
  return true;
}

bool match_zeros(Value centred, GroupedCodes& match) {
  const Value zeros = centred.operand(1);
  if (const std::optional<Scalar> zero = hlo::splat_value(zeros)) {
    match.zero = centred.is(Op::kAdd) ? -zero->to_double() : zero->to_double();
  } else if (const std::optional<Repeated> each = as_repeated(zeros);
             each && each->times == match.group && centred.is(Op::kSubtract)) {
    match.zeros = each->each;
  } else {
    return false;
  }
  if (is_float(centred.type())) return true;
  // The difference must not wrap, nor round when it becomes a float.
  constexpr double kMaxByte = 255;
  const bool is_small = match.zeros ? bit_width(match.zeros.type()) <= 8 : match.zero >= 0 && match.zero <= kMaxByte;
  return is_small && is_signed(centred.type()) && bit_width(centred.type()) >= 16;
}

}  // namespace

std::optional<GroupedCodes> match_grouped_codes(Value weights) {
  const Value scaled = source_of(weights);
  if (!scaled.is(Op::kMultiply) || !is_float(scaled.type()) || bit_width(scaled.type()) < 16) return std::nullopt;
  for (const int side : {0, 1}) {
    const std::optional<Repeated> scales = as_repeated(scaled.operand(side));
    if (!scales) continue;
    GroupedCodes match{.group = scales->times, .scales = scales->each};
    Value codes = source_of_codes(scaled.operand(1 - side));
    if (codes.is(Op::kSubtract) || codes.is(Op::kAdd)) {
      if (!match_zeros(codes, match)) continue;
      codes = source_of_codes(codes.operand(0));
    }
    if (match_packed(codes, match)) return match;
    match.bytes = codes;
    if (codes.type() == kI8 || codes.type() == kU8) return match;
  }
  return std::nullopt;
}

}  // namespace canter::cpu
