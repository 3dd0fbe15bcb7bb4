#include <algorithm>
#include <charconv>

#include "stablehlo/ops/common.h"
#include "stablehlo/text/op_parser.h"
#include "stablehlo/text/op_printer.h"

namespace canter::stablehlo {
namespace {

constexpr TypeSet kReals = kFloats | kPerTensor;
constexpr TypeSet kInexact = kReals | kComplexes;
constexpr TypeSet kNumbers = kInexact | kIntegers;
constexpr TypeSet kBits = kBools | kIntegers;
constexpr TypeSet kQuantized = kPerTensor | kPerAxis;

// The result has the shape that the operands share.
Status infer_with_element(Infer& op, Type element, const char* shape_rule, const char* element_rule) {
  Type shape = op.operand(0);
  if (op.operand_count() == 2) {
    CANTER_TRY(op.expect_same_shapes(shape_rule, "the operands", op.operands()));
    shape = meet(op.context(), shape, op.operand(1));
  }
  return op.result(op.context().with_element(shape, element), shape_rule, element_rule);
}

Status infer_accurate(Infer& op) {
  if (const Attr accuracy = op.attr("result_accuracy")) {
    const double atol = accuracy.get("atol").real(), rtol = accuracy.get("rtol").real();
    const int64_t ulps = accuracy.get("ulps").integer();
    const std::string_view mode = accuracy.get("mode").text();
    const bool negative = !(atol >= 0 && rtol >= 0 && ulps >= 0);
    if (negative || (mode != "TOLERANCE" && (atol != 0 || rtol != 0 || ulps != 0))) {
      return op.fail({"", "result_accuracy"}, "tolerances must be {} in mode {}, but atol is {}, rtol {} and ulps {}",
                     mode == "TOLERANCE" ? "zero or more" : "zero", mode, atol, rtol, ulps);
    }
  }
  return infer_same_type(op);
}

Status infer_real_part(Infer& op) {
  const Type operand = op.operand(0);
  const bool is_whole = !is_complex(operand.element_type());
  return infer_with_element(
      op, is_whole ? operand.element() : op.context().scalar_type(real_type(operand.element_type())), "C1", "C2");
}

Status infer_add(Infer& op) {
  const Type lhs = op.operand(0), rhs = op.operand(1);
  if (!lhs.quantization() && !rhs.quantization() && !(op.written() && op.written().quantization())) {
    return infer_same_type(op);
  }
  const Type result = op.written() ? op.written() : rhs.quantization() && rhs.quantization()->per_axis() ? rhs : lhs;
  const Quantization *a = lhs.quantization(), *b = rhs.quantization(), *c = result.quantization();
  if (!a || !b || !c) {
    return op.fail("C2", "the operands and the result must all be quantized or none, but have {}, {} and {}",
                   lhs.element(), rhs.element(), result.element());
  }
  if (a->storage != b->storage || a->storage != c->storage) {
    return op.fail("C3", "the operands and the result must have one storage type, but have {}, {} and {}",
                   name(a->storage), name(b->storage), name(c->storage));
  }
  if (a->expressed != b->expressed || a->expressed != c->expressed) {
    return op.fail("C4", "the operands and the result must have one expressed type, but have {}, {} and {}",
                   name(a->expressed), name(b->expressed), name(c->expressed));
  }
  if ((a->per_axis() || b->per_axis()) != c->per_axis()) {
    return op.fail("C5", "the result must be quantized per axis exactly if an operand is, but it is {}", result);
  }
  for (const Quantization* q : {a, b}) {
    if (!q->per_axis() || q->axis == c->axis) continue;
    return op.fail(q == a ? "C6" : "C7", "{} is quantized along dimension {}, but the result along {}",
                   q == a ? "lhs" : "rhs", q->axis, c->axis);
  }
  return infer_with_element(op, result.element(), "C1", "C1");
}

Status infer_complex(Infer& op) {
  const ElementType part = op.operand(0).element_type();
  if (!is_complex_part(part)) {
    return op.fail("I1", "the parts of a complex number must be f16, bf16, f32 or f64, not {}", name(part));
  }
  CANTER_TRY(op.expect_same_elements("C1", "lhs and rhs", op.operand(0), op.operand(1)));
  CANTER_TRY(op.expect_same_shapes("C1", "lhs and rhs", op.operands()));
  return infer_with_element(op, op.context().scalar_type(complex_type(part)), "C2", "C3");
}

// One type is the result's, and the operands are its parts.
bool parse_complex_type(OpParser& p) {
  if (p.in.peek() == '(') return p.signature();
  const char* begin = p.in.position();
  Type result;
  if (!p.in.type(result)) return false;
  if (!result.is_tensor() || !is_complex(result.element_type())) {
    return p.in.fail(p.in.span_from(begin), "expected a tensor of complex numbers, found {}", result);
  }
  p.operand_types.resize(2, p.context().with_element(result, real_type(result.element_type())));
  p.result_types.push_back(result);
  return true;
}

void print_complex_type(OpPrinter& p) {
  const Type part = p.op.operand(0).type(), result = p.op.result().type();
  if (part != p.op.operand(1).type() || !part.is_static() || !result.is_static() ||
      part.encoding() != result.encoding()) {
    return p.signature();
  }
  p << result;
}

constexpr OpDef unary(OpKind kind, std::string_view name, ScalarOp scalar, TypeSet types) {
  return {.kind = kind,
          .name = name,
          .operands = {{"operand", types}},
          .results = {{"result", types}},
          .syntax = kSameTypeSyntax,
          .traits = kElementwise,
          .infer = infer_same_type,
          .scalar_op = scalar};
}

// A function whose accuracy a program may ask for, from the release `accurate` on.
constexpr OpDef elementary(OpKind kind, std::string_view name, ScalarOp scalar, Version accurate = {1, 10},
                           Version first = kMinimumVersion) {
  OpDef def = unary(kind, name, scalar, kInexact);
  def.vhlo = first == accurate ? VhloForms{{first}} : VhloForms{{first}, {accurate, {"result_accuracy"}}};
  def.attrs = {struct_attr("result_accuracy", kResultAccuracy).optional()};
  def.infer = infer_accurate;
  return def;
}

constexpr OpDef real_valued(OpKind kind, std::string_view name, ScalarOp scalar, TypeSet types) {
  OpDef def = unary(kind, name, scalar, types);
  def.results = {{"result", types & ~kComplexes}};
  def.infer = infer_real_part;
  return def;
}

constexpr OpDef binary(OpKind kind, std::string_view name, ScalarOp scalar, TypeSet types, Traits traits = 0,
                       Status (*infer)(Infer&) = infer_same_type) {
  OpDef def = unary(kind, name, scalar, types);
  def.operands = {{"lhs", types}, {"rhs", types}};
  def.traits |= traits;
  def.infer = infer;
  return def;
}

Status infer_compare(Infer& op) {
  CANTER_TRY(op.expect_like_elements("C1", "lhs and rhs", op.operand(0), op.operand(1)));
  CANTER_TRY(check_compare_type(op, "C3"));
  return infer_with_element(op, op.context().scalar_type(ElementType::kBool), "C2", "C2");
}

VhloNeed compare_needs(const Op& op) { return is_weak_order(op) ? VhloNeed{{1, 22}, "with WEAKORDER"} : VhloNeed(); }

Status expect_scalar_or_shaped(Infer& op, const char* rule, std::string_view name, Type type, Type like) {
  if (type.rank() == 0 || shapes_compatible(type, like)) return {};
  return op.fail(rule, "{} must be a scalar or have the shape {}, but is {}", name, show(like.dims()), type)
      .about(name);
}

Status infer_clamp(Infer& op) {
  CANTER_TRY(op.expect_like_elements("C3", "min and the operand", op.operand(0), op.operand(1)));
  CANTER_TRY(op.expect_like_elements("C3", "max and the operand", op.operand(2), op.operand(1)));
  CANTER_TRY(expect_scalar_or_shaped(op, "C1", "min", op.operand(0), op.operand(1)));
  CANTER_TRY(expect_scalar_or_shaped(op, "C2", "max", op.operand(2), op.operand(1)));
  return op.result(op.operand(1), "C4");
}

Status infer_select(Infer& op) {
  if (!compatible(op.operand(1), op.operand(2))) {
    return op.mismatch(
        op.fail("C2", "on_true and on_false must have the same type, but are {} and {}", op.operand(1), op.operand(2)),
        op.operand(1), op.operand(2));
  }
  const Type values = meet(op.context(), op.operand(1), op.operand(2));
  CANTER_TRY(expect_scalar_or_shaped(op, "C1", "pred", op.operand(0), values));
  return op.result(values, "C2");
}

bool parse_select_type(OpParser& p) {
  if (p.in.peek() == '(') return p.signature();
  const char* begin = p.in.position();
  if (!p.in.type_list(p.operand_types)) return false;
  if (p.operand_types.size() != 2) {
    return p.in.fail(p.in.span_from(begin), "expected a signature, or two types: the predicate's and the result's");
  }
  p.operand_types.push_back(p.operand_types[1]);
  p.result_types.push_back(p.operand_types[1]);
  return true;
}

void print_select_type(OpPrinter& p) {
  const Type result = p.op.result().type();
  if (p.op.operand(1).type() != result || p.op.operand(2).type() != result) return p.signature();
  p << p.op.operand(0).type() << ", " << result;
}

Status infer_convert(Infer& op) { return infer_with_element(op, op.written().element(), "C1", "C1"); }

Status infer_bitcast(Infer& op) {
  const Type from = op.operand(0), to = op.written();
  if (is_complex(from.element_type()) != is_complex(to.element_type())) {
    return op.fail("C2", "cannot reinterpret between real and complex types: {} to {}", from.element(), to.element());
  }
  const int from_bits = bit_width(from.element_type()), to_bits = bit_width(to.element_type());
  const int ratio = std::max(from_bits, to_bits) / std::min(from_bits, to_bits);
  if (ratio * std::min(from_bits, to_bits) != std::max(from_bits, to_bits)) {
    return op.fail("C1", "the widths of {} and {} do not divide each other", from.element(), to.element());
  }
  Sizes sizes = sizes_of(from);
  if (from_bits > to_bits) sizes.push_back({ratio});
  if (from_bits < to_bits) {
    if (sizes.empty() || !sizes_compatible(sizes.back(), {ratio})) {
      return op.fail("C1", "one {} is made of {} {}, so that must be the last size of {}", to.element(), ratio,
                     from.element(), from);
    }
    sizes.pop_back();
  }
  return op.result(to.element(), sizes, "C1");
}

Status infer_reduce_precision(Infer& op) {
  CANTER_TRY(op.expect_at_least({"C2", "exponent_bits"}, "exponent_bits", op.integer("exponent_bits"), 1));
  CANTER_TRY(op.expect_at_least({"C3", "mantissa_bits"}, "mantissa_bits", op.integer("mantissa_bits"), 0));
  return infer_same_type(op);
}

// e5m10
bool parse_float_format(OpParser& p) {
  const char* begin = p.in.position();
  const std::string_view text = p.in.word();
  const size_t m = text.find('m');
  const auto is_number = [](std::string_view digits) {
    return !digits.empty() && std::ranges::all_of(digits, is_digit);
  };
  if (!text.starts_with('e') || m == std::string_view::npos || !is_number(text.substr(1, m - 1)) ||
      !is_number(text.substr(m + 1))) {
    p.in.seek(begin);
    return p.in.expected("the exponent and mantissa bits, such as e5m10");
  }
  for (const auto& [attr, digits] :
       {std::pair("exponent_bits", text.substr(1, m - 1)), std::pair("mantissa_bits", text.substr(m + 1))}) {
    int32_t bits = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), bits).ec != std::errc()) {
      return p.in.fail(p.in.span_of(digits), "{} is {}, which does not fit in i32", attr, digits);
    }
    p.set_attr(attr, p.context().integer(bits, ElementType::kI32), begin);
  }
  return true;
}

void print_float_format(OpPrinter& p) {
  p << fmt::format("e{}m{}", p.take("exponent_bits").integer(), p.take("mantissa_bits").integer());
}

Status infer_quantize(Infer& op) {
  const Type from = op.operand(0), to = op.written();
  const ElementType expressed = from.quantization() ? from.quantization()->expressed : from.element_type();
  if (to.quantization()->expressed != expressed) {
    return op.fail("C2", "the result's expressed type must be {}, not {}", name(expressed),
                   name(to.quantization()->expressed));
  }
  return infer_convert(op);
}

Status infer_dequantize(Infer& op) {
  return infer_with_element(op, op.context().scalar_type(op.operand(0).quantization()->expressed), "C1", "C2");
}

// The op and its arithmetic have the same name.
#define OP(id, text) OpKind::k##id, "stablehlo." text, ScalarOp::k##id

constexpr OpDef kOps[] = {
    real_valued(OP(Abs, "abs"), kInexact | kSigned),
    real_valued(OP(Imag, "imag"), kFloats | kComplexes),
    real_valued(OP(Real, "real"), kFloats | kComplexes),
    unary(OP(Ceil, "ceil"), kReals),
    unary(OP(Clz, "count_leading_zeros"), kIntegers),
    unary(OP(Floor, "floor"), kReals),
    unary(OP(Negate, "negate"), kNumbers),
    unary(OP(Not, "not"), kBits),
    unary(OP(Popcnt, "popcnt"), kIntegers),
    unary(OP(RoundAway, "round_nearest_afz"), kReals),
    unary(OP(RoundEven, "round_nearest_even"), kReals),
    unary(OP(Sign, "sign"), kInexact | kSigned),
    elementary(OP(Cbrt, "cbrt")),
    elementary(OP(Cos, "cosine")),
    elementary(OP(Exp, "exponential"), {1, 9}),
    elementary(OP(Exp2, "exp2"), {1, 23}, {1, 23}),
    elementary(OP(Expm1, "exponential_minus_one")),
    elementary(OP(Log, "log")),
    elementary(OP(Log1p, "log_plus_one")),
    elementary(OP(Log2, "log2"), {1, 23}, {1, 23}),
    elementary(OP(Logistic, "logistic")),
    elementary(OP(Rsqrt, "rsqrt")),
    elementary(OP(Sin, "sine")),
    elementary(OP(Sqrt, "sqrt")),
    elementary(OP(Tan, "tan"), {1, 10}, {1, 4}),
    elementary(OP(Tanh, "tanh")),
    binary(OP(Add, "add"), kAllTensors, kCommutative, infer_add),
    binary(OP(And, "and"), kBits, kCommutative),
    binary(OP(Atan2, "atan2"), kInexact),
    binary(OP(Divide, "divide"), kNumbers),
    binary(OP(Maximum, "maximum"), kTensors, kCommutative),
    binary(OP(Minimum, "minimum"), kTensors, kCommutative),
    binary(OP(Multiply, "multiply"), kTensors, kCommutative),
    binary(OP(Or, "or"), kBits, kCommutative),
    binary(OP(Power, "power"), kNumbers),
    binary(OP(Remainder, "remainder"), kNumbers),
    binary(OP(ShiftLeft, "shift_left"), kIntegers),
    binary(OP(ShiftRightArithmetic, "shift_right_arithmetic"), kIntegers),
    binary(OP(ShiftRightLogical, "shift_right_logical"), kIntegers),
    binary(OP(Subtract, "subtract"), kNumbers),
    binary(OP(Xor, "xor"), kBits, kCommutative),
    {.kind = OpKind::kIsFinite,
     .name = "stablehlo.is_finite",
     .operands = {{"x", kReals}},
     .results = {{"y", kBools}},
     .syntax = kPlainSyntax,
     .traits = kElementwise,
     .infer = infer_predicate,
     .scalar_op = ScalarOp::kIsFinite},
    {.kind = OpKind::kComplex,
     .name = "stablehlo.complex",
     .operands = {{"lhs", kFloats}, {"rhs", kFloats}},
     .results = {{"result", kComplexes}},
     .syntax = "{operands} {attrs} : {custom}",
     .traits = kElementwise,
     .infer = infer_complex,
     .parse = parse_complex_type,
     .print = print_complex_type,
     .scalar_op = ScalarOp::kComplex},
    {.kind = OpKind::kCompare,
     .name = "stablehlo.compare",
     .vhlo_needs = compare_needs,
     .operands = {{"lhs", kTensors}, {"rhs", kTensors}},
     .attrs = {enum_attr("comparison_direction", kComparisonDirection),
               enum_attr("compare_type", kComparisonType).optional()},
     .results = {{"result", kBools}},
     .syntax = "{comparison_direction}, {operands}{?, {compare_type}?} {attrs} : {signature}",
     .traits = kElementwise,
     .infer = infer_compare},
    {.kind = OpKind::kClamp,
     .name = "stablehlo.clamp",
     .operands = {{"min", kTensors}, {"operand", kTensors}, {"max", kTensors}},
     .results = {{"result", kTensors}},
     .syntax = kSameTypeSyntax,
     .traits = kElementwise,
     .infer = infer_clamp},
    {.kind = OpKind::kFma,
     .name = "stablehlo.fma",
     .vhlo = {{{1, 24}}},
     .operands = {{"a", kFloats}, {"b", kFloats}, {"c", kFloats}},
     .results = {{"result", kFloats}},
     .syntax = kSameTypeSyntax,
     .traits = kElementwise,
     .infer = infer_same_type},
    {.kind = OpKind::kSelect,
     .name = "stablehlo.select",
     .operands = {{"pred", kBools}, {"on_true", kTensors}, {"on_false", kTensors}},
     .results = {{"result", kTensors}},
     .syntax = "{operands} {attrs} : {custom}",
     .traits = kElementwise,
     .infer = infer_select,
     .parse = parse_select_type,
     .print = print_select_type},
    {.kind = OpKind::kConvert,
     .name = "stablehlo.convert",
     .operands = {{"operand", kUnquantized}},
     .results = {{"result", kUnquantized}},
     .syntax = kSameTypeSyntax,
     .traits = kElementwise | kWrittenType,
     .infer = infer_convert},
    {.kind = OpKind::kBitcastConvert,
     .name = "stablehlo.bitcast_convert",
     .operands = {{"operand", kAllTensors}},
     .results = {{"result", kAllTensors}},
     .syntax = kPlainSyntax,
     .traits = kWrittenType,
     .infer = infer_bitcast},
    {.kind = OpKind::kReducePrecision,
     .name = "stablehlo.reduce_precision",
     .operands = {{"operand", kReals}},
     .attrs = {{"exponent_bits", AttrForm::kI32}, {"mantissa_bits", AttrForm::kI32}},
     .results = {{"output", kReals}},
     .syntax = "{operands}, format = {custom} {attrs} : {same_type}",
     .traits = kElementwise,
     .infer = infer_reduce_precision,
     .parse = parse_float_format,
     .print = print_float_format},
    {.kind = OpKind::kUniformQuantize,
     .name = "stablehlo.uniform_quantize",
     .operands = {{"operand", kFloats | kQuantized}},
     .results = {{"result", kQuantized}},
     .syntax = kSameTypeSyntax,
     .traits = kElementwise | kWrittenType,
     .infer = infer_quantize},
    {.kind = OpKind::kUniformDequantize,
     .name = "stablehlo.uniform_dequantize",
     .operands = {{"operand", kQuantized}},
     .results = {{"result", kFloats}},
     .syntax = kSameTypeSyntax,
     .traits = kElementwise,
     .infer = infer_dequantize},
};

#undef OP

// CHLO's ops share these rules, but have no numbers for them.
const char* first_rule(const Infer& op) { return op.op().name().starts_with("chlo") ? "" : "C1"; }

}  // namespace

Status infer_same_type(Infer& op) {
  Type type = op.operand(0);
  for (size_t i = 1; i < op.operand_count(); ++i) {
    const Type other = op.operand(i);
    if (other == type) continue;
    if (!compatible(type, other)) {
      return op.mismatch(
          op.fail(first_rule(op), "the operands must have the same type, but are {} and {}", type, other), type, other);
    }
    type = meet(op.context(), type, other);
  }
  return op.result(type, first_rule(op));
}

Status check_compare_type(Infer& op, const char* rule) {
  const Quantization* q = op.operand(0).quantization();
  if (!is_weak_order(op.op()) || is_float(q ? q->expressed : op.operand(0).element_type())) return {};
  return op.fail({rule, "compare_type"}, "WEAKORDER compares floats, not {}", op.operand(0).element());
}

Status infer_predicate(Infer& op) {
  return op.result(op.context().with_element(op.operand(0), ElementType::kBool), first_rule(op));
}

std::span<const OpDef> elementwise_ops() { return kOps; }

}  // namespace canter::stablehlo
