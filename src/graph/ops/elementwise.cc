// Arithmetic, comparisons, logic and casts.
#include <cmath>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;

// The two operands as one type. Before opset 7, ONNX placed the second at an axis of the first.
Exprs pair(const Call& c) {
  Expr b = c["other"];
  if (c.flag("broadcast") && c.has("axis")) {
    const int64_t after = c["x"].rank() - c["x"].axis(c.integer("axis")) - b.rank();
    b = b.reshape(join(b.sizes(), Sizes(std::max<int64_t>(after, 0), 1)));
  }
  return promote({c["x"], b});
}

template <OpKind kKind>
Outputs arithmetic(Call& c) {
  const Exprs x = pair(c);
  return binary(kKind, x[0], c.has("alpha") ? x[1] * c["alpha"] : x[1]);
}

Expr floor_quotient(Expr a, Expr b) {
  const Expr rest = a % b;
  const Expr quotient = is_float(a.type()) ? ((a - rest) / b).map(kRoundEven) : a / b;
  const Expr floored = select(unequal(rest, 0.0) & unequal(rest < 0.0, b < 0.0), quotient - 1, quotient);
  return is_float(a.type()) ? select(equal(b, 0.0), a / b, floored) : floored;
}

Expr round_to_zero(Expr x) { return is_float(x.type()) ? select(x < 0.0, x.map(kCeil), floor(x)) : x; }

Outputs divide(Call& c) {
  const Exprs x = pair(c);
  const std::string_view mode = c.choice("rounding_mode", {"none", "trunc", "floor"});
  if (mode == "floor") return floor_quotient(x[0], x[1]);
  return mode == "trunc" ? round_to_zero(x[0] / x[1]) : to_float(x[0]) / to_float(x[1]);
}

Outputs floor_divide(Call& c) {
  const Exprs x = pair(c);
  return floor_quotient(x[0], x[1]);
}

Outputs reverse_subtract(Call& c) { return c["other"] - c["x"]; }

Outputs reverse_divide(Call& c) {
  const Exprs x = pair(c);
  return to_float(x[1]) / to_float(x[0]);
}

Outputs modulo(Call& c) { return c.flag("fmod") ? c["x"] % c["other"] : floor_mod(c["x"], c["other"]); }

Outputs power(Call& c) {
  const Exprs x = pair(c);
  if (!c.is_onnx()) return pow(x[0], x[1]);
  const ElementType type = c["x"].type();
  // f32 does not hold every i32.
  const ElementType wide = is_integer(type) && is_float(x[0].type()) ? ElementType::kF64 : x[0].type();
  return pow(c["x"].to(wide), (wide == x[1].type() ? x[1] : c["other"]).to(wide)).to(type);
}

template <OpKind kKind>
Outputs logical(Call& c) {
  const Exprs x = pair(c);
  return binary(kKind, x[0].to(ElementType::kBool), x[1].to(ElementType::kBool));
}

Outputs logical_not(Call& c) { return ~c["x"].to(ElementType::kBool); }

Outputs shift(Call& c) {
  const OpKind right = is_signed(c["x"].type()) ? kShiftRightArithmetic : kShiftRightLogical;
  return binary(c.choice("direction", {"left", "right"}) == "left" ? kShiftLeft : right, c["x"], c["other"]);
}

template <Direction kDirection>
Outputs comparison(Call& c) {
  const Exprs x = pair(c);
  return compare(kDirection, x[0], x[1]);
}

template <OpKind kKind>
Outputs fold(Call& c) {
  Expr total;
  for (const Expr x : c.rest()) total = total ? binary(kKind, total, x) : x;
  return total;
}

Outputs average(Call& c) { return fold<kAdd>(c)[0] / Size(std::ssize(c.rest())); }

template <OpKind kKind>
Outputs unary(Call& c) {
  return c["x"].map(kKind);
}

template <OpKind kKind>
Outputs float_unary(Call& c) {
  return to_float(c["x"]).map(kKind);
}

template <OpKind kKind>
Outputs rounding(Call& c) {
  return is_float(c["x"].type()) ? c["x"].map(kKind) : c["x"];
}

template <int kBase>
Outputs logarithm(Call& c) {
  return log(to_float(c["x"])) / std::log(kBase);
}

Outputs truncate(Call& c) { return round_to_zero(c["x"]); }
Outputs absolute(Call& c) { return abs(c["x"]); }
Outputs sign(Call& c) { return is_unsigned(c["x"].type()) ? minimum(c["x"], 1) : c["x"].map(kSign); }
Outputs square(Call& c) { return c["x"] * c["x"]; }
Outputs reciprocal(Call& c) { return 1 / to_float(c["x"]); }
Outputs is_nan(Call& c) { return unequal(c["x"], c["x"]); }

Outputs is_inf(Call& c) {
  const Expr x = widen(c["x"]);
  const bool above = c.flag("detect_positive", true), below = c.flag("detect_negative", true);
  return equal(above && below ? abs(x) : x, above ? INFINITY : below ? -INFINITY : NAN);
}

Outputs where(Call& c) { return select(c["condition"], c["x"], c["other"]); }

Outputs clip(Call& c) {
  Expr x = c["x"];
  if (c.has("min")) x = maximum(x, c["min"]);
  return c.has("max") ? minimum(x, c["max"]) : x;
}

Outputs cast_to(Call& c) {
  const ElementType type = c.has("like") ? c["like"].type() : c.element_type("dtype");
  return cast(c["x"], type, c.flag("saturate", c.is_onnx()));
}

Outputs bitcast(Call& c) {
  const Form form{c.element_type("dtype"), c["x"].sizes()};
  if (bit_width(form.type) != bit_width(c["x"].type())) refuse("{} has another width", name(form.type));
  return c.emitter().make(kBitcastConvert, {c["x"]}, form);
}

Outputs identity(Call& c) { return c.tensor_or_sequence("x"); }

constexpr std::string_view kOne = "x";
constexpr std::string_view kTwo = "x other|y|b|scalar|value axis? broadcast?";
constexpr std::string_view kScaled = "x other|y|b|scalar|value alpha? axis? broadcast?";

constexpr Builtin kOps[] = {
    {"add add_scalar element_add onnx.Add", kScaled, arithmetic<kAdd>},
    {"subtract sub sub_scalar element_sub onnx.Sub", kScaled, arithmetic<kSubtract>},
    {"multiply mul mul_scalar element_mul onnx.Mul", kTwo, arithmetic<kMultiply>},
    {"divide div true_divide div_scalar element_div", "x other|y|b|scalar|value rounding_mode?", divide},
    {"onnx.Div", kTwo, arithmetic<kDivide>},
    {"floor_divide", kTwo, floor_divide},
    {"rsub rsub_scalar", kTwo, reverse_subtract},
    {"rdiv rdiv_scalar", kTwo, reverse_divide},
    {"remainder mod onnx.Mod", "x other|y|b|scalar|value fmod?", modulo},
    {"fmod", kTwo, arithmetic<kRemainder>},
    {"pow power pow_scalar onnx.Pow", "x other|exponent|y|n|b|scalar|value axis? broadcast?", power},
    {"atan2 arctan2", kTwo, arithmetic<kAtan2>},
    {"maximum onnx.Max", "inputs*", fold<kMaximum>},
    {"minimum onnx.Min", "inputs*", fold<kMinimum>},
    {"onnx.Sum", "inputs*", fold<kAdd>},
    {"onnx.Mean", "inputs*", average},
    {"equal eq onnx.Equal", kTwo, comparison<Direction::kEq>},
    {"not_equal ne", kTwo, comparison<Direction::kNe>},
    {"less lt onnx.Less", kTwo, comparison<Direction::kLt>},
    {"less_equal le onnx.LessOrEqual", kTwo, comparison<Direction::kLe>},
    {"greater gt onnx.Greater", kTwo, comparison<Direction::kGt>},
    {"greater_equal ge onnx.GreaterOrEqual", kTwo, comparison<Direction::kGe>},
    {"logical_and onnx.And", kTwo, logical<kAnd>},
    {"logical_or onnx.Or", kTwo, logical<kOr>},
    {"logical_xor onnx.Xor", kTwo, logical<kXor>},
    {"logical_not onnx.Not", kOne, logical_not},
    {"bitwise_and onnx.BitwiseAnd", kTwo, arithmetic<kAnd>},
    {"bitwise_or onnx.BitwiseOr", kTwo, arithmetic<kOr>},
    {"bitwise_xor onnx.BitwiseXor", kTwo, arithmetic<kXor>},
    {"bitwise_not onnx.BitwiseNot", kOne, unary<kNot>},
    {"onnx.BitShift", "x other direction", shift},
    {"where onnx.Where", "condition x other|y", where},
    {"clamp clip onnx.Clip", "x min|min_val|a_min? max|max_val|a_max?", clip},
    {"abs absolute onnx.Abs", kOne, absolute},
    {"sign onnx.Sign", kOne, sign},
    {"negate neg negative onnx.Neg", kOne, unary<kNegate>},
    {"ceil onnx.Ceil", kOne, rounding<kCeil>},
    {"floor onnx.Floor", kOne, rounding<kFloor>},
    {"round rint onnx.Round", kOne, rounding<kRoundEven>},
    {"trunc", kOne, truncate},
    {"square", kOne, square},
    {"reciprocal onnx.Reciprocal", kOne, reciprocal},
    {"sqrt onnx.Sqrt", kOne, float_unary<kSqrt>},
    {"rsqrt", kOne, float_unary<kRsqrt>},
    {"exp onnx.Exp", kOne, float_unary<kExp>},
    {"expm1 onnx.Expm1", kOne, float_unary<kExpm1>},
    {"log onnx.Log", kOne, float_unary<kLog>},
    {"log1p onnx.Log1p", kOne, float_unary<kLog1p>},
    {"log2", kOne, logarithm<2>},
    {"log10", kOne, logarithm<10>},
    {"sigmoid logistic onnx.Sigmoid", kOne, float_unary<kLogistic>},
    {"erf onnx.Erf", kOne, float_unary<kChloErf>},
    {"sin onnx.Sin", kOne, float_unary<kSin>},
    {"cos onnx.Cos", kOne, float_unary<kCos>},
    {"tan onnx.Tan", kOne, float_unary<kTan>},
    {"asin arcsin onnx.Asin", kOne, float_unary<kChloAsin>},
    {"acos arccos onnx.Acos", kOne, float_unary<kChloAcos>},
    {"atan arctan onnx.Atan", kOne, float_unary<kChloAtan>},
    {"sinh onnx.Sinh", kOne, float_unary<kChloSinh>},
    {"cosh onnx.Cosh", kOne, float_unary<kChloCosh>},
    {"tanh onnx.Tanh", kOne, float_unary<kTanh>},
    {"asinh arcsinh onnx.Asinh", kOne, float_unary<kChloAsinh>},
    {"acosh arccosh onnx.Acosh", kOne, float_unary<kChloAcosh>},
    {"atanh arctanh onnx.Atanh", kOne, float_unary<kChloAtanh>},
    {"isnan onnx.IsNaN", kOne, is_nan},
    {"isinf onnx.IsInf", "x detect_negative? detect_positive?", is_inf},
    {"cast convert to astype onnx.Cast", "x dtype saturate? round_mode?", cast_to},
    {"onnx.CastLike", "x like saturate? round_mode?", cast_to},
    {"onnx.BitCast", "x dtype", bitcast},
    {"identity contiguous onnx.Identity", kOne, identity},
};

}  // namespace

Expr cast(Expr x, ElementType to, bool saturate) {
  if (x.type() == to) return x;
  if (to == ElementType::kF8E8M0FNU) refuse("a cast to {} has rounding modes that are not supported", name(to));
  if (is_integer(to) && bit_width(to) < 8) return x.to(ElementType::kI32).to(to);
  if (!saturate || !is_float(to) || bit_width(to) != 8) return x.to(to);
  Scalar largest = Scalar::highest(to);
  if (std::isinf(largest.to_double())) --largest.bits;
  return clamp(-largest.to_double(), widen(x), largest.to_double()).to(to);
}

std::span<const Builtin> elementwise_ops() { return kOps; }

}  // namespace canter::graph
