// The ops whose operands and result have the same sizes, and whose elements correspond.
#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

void infer_arithmetic(Node& node, ValuesView x) {
  node.shape = x[0].shape().with_type(result_type(*scalar_op(node.op), x[0].type()));
}

// The type of the result is given.
void infer_sizes(Node& node, ValuesView x) { node.shape.dims = x[0].sizes(); }

bool has_equal_sizes(Value x) {
  return std::ranges::all_of(x.operands(), [&](Value operand) { return operand.sizes() == x.sizes(); });
}

bool has_equal_operands(Value x) {
  const size_t count = x->operands.size();
  return has_equal_sizes(x) && (count == 1 || x.operand(count - 1).type() == x.operand(count - 2).type());
}

// Integers round in a division or a conversion.
Linearity linear_if_inexact(Value x) { return {is_float(real_type(x.type())) ? Dims{0} : Dims{}}; }

Linearity linearity_of_arithmetic(Value x) {
  switch (x->op) {
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kComplex:
    case Op::kNegate:
    case Op::kReal:
    case Op::kImag: return linear_in_all(x);
    case Op::kMultiply: return linear_in_either(x);
    case Op::kDivide: return linear_if_inexact(x);
    default: return {};
  }
}

constexpr OpDef arithmetic(ScalarOp op, std::string_view name, Work work) {
  return {.name = name,
          .family = Family::kElementwise,
          .work = work,
          .scalar_op = op,
          .infer = infer_arithmetic,
          .fits = has_equal_operands,
          .factors = share_all_dimensions,
          .linearity = linearity_of_arithmetic};
}

std::string_view direction_of(const Node& compare) {
  return text::kDirections[static_cast<int>(compare.as<Comparison>().direction)];
}

std::string write_compare(const Node& node) {
  return fmt::format(", direction={}{}", direction_of(node),
                     node.as<Comparison>().total_order ? ", type=TOTALORDER" : "");
}

Fields raise_compare(const Node& node) {
  Fields fields{{"comparison_direction", EnumCase{direction_of(node)}}};
  if (node.as<Comparison>().total_order) fields.push_back({"compare_type", EnumCase{"TOTALORDER"}});
  return fields;
}

std::string write_float_bits(const Node& node) {
  const auto [exponent, mantissa] = node.as<FloatBits>();
  return fmt::format(", exponent_bits={}, mantissa_bits={}", exponent, mantissa);
}

Fields raise_float_bits(const Node& node) {
  const auto [exponent, mantissa] = node.as<FloatBits>();
  return {{"exponent_bits", int64_t{exponent}}, {"mantissa_bits", int64_t{mantissa}}};
}

Attributes ingest_float_bits(const FieldReader& op) {
  return FloatBits{static_cast<int>(op.integer("exponent_bits")), static_cast<int>(op.integer("mantissa_bits"))};
}

bool map_body_fits(Value x) {
  return has_signature(x->bodies[0], scalars_like(shapes_of(x.operands())), scalars_like(x->results()));
}

}  // namespace

#define CANTER_ELEMENTWISE(id, text, work) constexpr OpDef k##id##Def = arithmetic(ScalarOp::k##id, text, Work::work);
#include "base/elementwise.def"
#undef CANTER_ELEMENTWISE

// Between types that fill equally many bytes.
constexpr OpDef kBitcastDef{
    .name = "bitcast-convert",
    .family = Family::kElementwise,
    .work = Work::kSimple,
    .infer = infer_sizes,
    .factors = share_all_dimensions,
    .stablehlo = {"stablehlo.bitcast_convert"},
};

constexpr OpDef kCompareDef{
    .name = "compare",
    .family = Family::kElementwise,
    .work = Work::kSimple,
    .takes = attributes<Comparison>,
    .infer = [](Node& node, ValuesView x) { node.shape = x[0].shape().with_type(ElementType::kBool); },
    .fits = has_equal_operands,
    .syntax = write_compare,
    .factors = share_all_dimensions,
    .stablehlo = {"stablehlo.compare", raise_compare},
};

constexpr OpDef kConvertDef{
    .name = "convert",
    .family = Family::kElementwise,
    .work = Work::kSimple,
    .infer = infer_sizes,
    .factors = share_all_dimensions,
    .linearity = linear_if_inexact,
    .stablehlo = {"stablehlo.convert"},
};

// a * b + c, rounded once.
constexpr OpDef kFmaDef{
    .name = "fma",
    .family = Family::kElementwise,
    .work = Work::kSimple,
    .infer = like_first_operand,
    .fits = has_equal_operands,
    .flops = [](Value x) { return multiply_adds(x, 1); },
    .factors = share_all_dimensions,
    .stablehlo = {"stablehlo.fma"},
};

constexpr OpDef kMapDef{
    .name = "map",
    .family = Family::kElementwise,
    .infer = [](Node& node, ValuesView x) { node.shape = x[0].shape().with_type(node.bodies[0].root(0).type()); },
    .fits = has_equal_sizes,
    .bodies_fit = map_body_fits,
    .syntax = [](const Node& node) { return ", dimensions=" + text::braced(iota_dims(node.shape.rank())); },
    .flops = [](Value) { return 0.0; },
    .body_calls = [](Value x) { return count_of(x.shape()); },
    .factors = share_all_dimensions,
    .stablehlo = {"stablehlo.map",
                  [](const Node& node) { return Fields{{"dimensions", iota_dims(node.shape.rank())}}; }},
};

constexpr OpDef kReducePrecisionDef{
    .name = "reduce-precision",
    .family = Family::kElementwise,
    .takes = attributes<FloatBits>,
    .infer = like_first_operand,
    .syntax = write_float_bits,
    .factors = share_all_dimensions,
    .stablehlo = {"stablehlo.reduce_precision", raise_float_bits, ingest_float_bits},
};

constexpr OpDef kSelectDef{
    .name = "select",
    .family = Family::kElementwise,
    .work = Work::kSimple,
    .infer = [](Node& node, ValuesView x) { node.shape = x[1].shape(); },
    .fits = has_equal_operands,
    .factors = share_all_dimensions,
    .linearity = [](Value) { return Linearity{{1, 2}}; },
    .stablehlo = {"stablehlo.select"},
};

}  // namespace canter::hlo
