#include <algorithm>

#include "stablehlo/ops/common.h"
#include "stablehlo/text/op_parser.h"
#include "stablehlo/text/op_printer.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo {
namespace {

// Checks dot_general's C1 to C10, and gives the result's sizes. `skipped` are dimensions of rhs that it leaves out.
Result<Sizes> product_sizes(Infer& op, const DotDims& dims, DimsView skipped = {}) {
  const bool numbered = op.op().kind() == OpKind::kDotGeneral;
  const auto rule = [&](const char* label) { return Rule(numbered ? label : "", "dot_dimension_numbers"); };
  const Type lhs = op.operand(0), rhs = op.operand(1);
  const Sizes lhs_sizes = dense_sizes(op, 0), rhs_sizes = dense_sizes(op, 1);
  struct Pairing {
    const char *name, *length_rule, *size_rule;
    const Dims &left, &right;
  };
  const Pairing pairings[] = {{"batching", "C1", "C9", dims.lhs_batch, dims.rhs_batch},
                              {"contracting", "C2", "C10", dims.lhs_contracting, dims.rhs_contracting}};
  for (const Pairing& p : pairings) {
    if (p.left.size() == p.right.size()) continue;
    return op.fail(rule(p.length_rule), "lhs and rhs must have as many {} dimensions, but have {} and {}", p.name,
                   show(p.left), show(p.right));
  }
  const Dims lhs_used = concat(dims.lhs_batch, dims.lhs_contracting);
  const Dims rhs_used = concat(dims.rhs_batch, dims.rhs_contracting);
  CANTER_TRY(op.expect_unique(rule("C3"), "the batching and contracting dimensions of lhs", lhs_used));
  CANTER_TRY(op.expect_unique(rule("C4"), "the batching and contracting dimensions of rhs", rhs_used));
  CANTER_TRY(op.expect_axes(rule("C5"), "lhs_batching_dimensions", dims.lhs_batch, lhs.rank(), "lhs"));
  CANTER_TRY(op.expect_axes(rule("C6"), "lhs_contracting_dimensions", dims.lhs_contracting, lhs.rank(), "lhs"));
  CANTER_TRY(op.expect_axes(rule("C7"), "rhs_batching_dimensions", dims.rhs_batch, rhs.rank(), "rhs"));
  CANTER_TRY(op.expect_axes(rule("C8"), "rhs_contracting_dimensions", dims.rhs_contracting, rhs.rank(), "rhs"));
  Sizes sizes;
  for (const Pairing& p : pairings) {
    for (size_t i = 0; i < p.left.size(); ++i) {
      const Size left = lhs_sizes[p.left[i]], right = rhs_sizes[p.right[i]];
      if (!sizes_compatible(left, right)) {
        return op
            .fail(rule(p.size_rule), "{} dimension {} of lhs has size {}, but dimension {} of rhs has size {}", p.name,
                  p.left[i], show(left), p.right[i], show(right))
            .on_axis(p.left[i]);
      }
      if (&p == pairings) sizes.push_back(meet(left, right));
    }
  }
  for (const int64_t d : complement(lhs.rank(), lhs_used)) sizes.push_back(lhs.size(d));
  for (const int64_t d : complement(rhs.rank(), concat(rhs_used, skipped))) sizes.push_back(rhs.size(d));
  return sizes;
}

// The algorithms that some hardware has.
bool is_known_algorithm(Attr algorithm) {
  using enum ElementType;
  struct Known {
    ElementType operands, accumulator;
    int64_t steps;
  };
  constexpr Known kKnown[] = {{kF16, kF16, 1},     {kF16, kF32, 1},  {kBF16, kBF16, 1}, {kBF16, kF32, 1},
                              {kBF16, kF32, 3},    {kBF16, kF32, 6}, {kBF16, kF32, 9},  {kTF32, kF32, 1},
                              {kTF32, kF32, 3},    {kF32, kF32, 1},  {kF64, kF64, 1},   {kF8E4M3FN, kF32, 3},
                              {kF8E4M3FN, kF32, 4}};
  const auto type = [&](const char* field) {
    const Type given = algorithm.get(field).type();
    return given.kind() == TypeKind::kScalar ? given.element_type() : kToken;
  };
  const auto is_f8 = [](ElementType t) { return is_float(t) && bit_width(t) == 8 && !is_unsigned_float(t); };
  const ElementType lhs = type("lhs_precision_type"), rhs = type("rhs_precision_type"), sum = type("accumulation_type");
  const int64_t steps = algorithm.get("num_primitive_operations").integer();
  if (algorithm.get("lhs_component_count").integer() != 1 || algorithm.get("rhs_component_count").integer() != 1) {
    return false;
  }
  if (is_f8(lhs) && is_f8(rhs) && steps == 1) return sum == kF32;
  return lhs == rhs && algorithm.get("allow_imprecise_accumulation").integer() == 0 &&
         std::ranges::any_of(kKnown,
                             [&](Known k) { return k.operands == lhs && k.accumulator == sum && k.steps == steps; });
}

Status check_algorithm(Infer& op, Attr algorithm) {
  for (const auto& [rule, field] : {std::pair("C22", "lhs_component_count"), std::pair("C23", "rhs_component_count"),
                                    std::pair("C24", "num_primitive_operations")}) {
    CANTER_TRY(op.expect_at_least(Rule::of_attr_alone(rule, "algorithm"), field, algorithm.get(field).integer(), 1));
  }
  if (!is_known_algorithm(algorithm)) {
    std::string text;
    spell_short(text, algorithm);
    return op.fail(Rule::of_attr_alone("", "algorithm"), "no known hardware supports the dot algorithm {}", text);
  }
  for (const Attr precision : op.attr("precision_config").items()) {
    if (precision.text() == "DEFAULT") continue;
    return op.fail({"C21", "precision_config"}, "with an algorithm, the precision must be DEFAULT, not {}",
                   precision.text());
  }
  return {};
}

Status infer_dot_general(Infer& op) {
  const DotDims dims = dot_dims(op.op());
  CANTER_TRY(check_dot_extensions(op));
  CANTER_ASSIGN(const Sizes sizes, product_sizes(op, dims));
  CANTER_TRY(check_precision(op, "C11"));
  if (const Attr algorithm = op.attr("algorithm")) CANTER_TRY(check_algorithm(op, algorithm));
  CANTER_TRY(op.result(product_element(op), sizes, "C12"));
  if (const Quantization* q = op.operand(1).quantization()) {
    for (const int64_t zero : q->zero_points) {
      if (zero != 0) return op.fail("C15", "the zero points of rhs must be 0, but one is {}", zero);
    }
    if (dims.rhs_contracting.contains(q->axis)) {
      return op.fail("C16", "rhs is quantized along dimension {}, which must not be contracted", q->axis);
    }
  }
  return check_quantized_product(op, {"C14", "C17", "C18", "C19", "C20"});
}

VhloNeed dot_general_needs(const Op& op) {
  const Attr algorithm = op.attr("algorithm");
  const bool splits = algorithm.get("num_primitive_operations").integer() > 1 &&
                      algorithm.get("lhs_precision_type").type().element_type() == ElementType::kF8E4M3FN;
  return splits ? VhloNeed{{1, 21}, "with an algorithm of several 8-bit products"} : VhloNeed();
}

// %lhs, %rhs, [%scale], batching_dims = [0] x [0], contracting_dims = [2] x [1]
bool parse_dot_general(OpParser& p) {
  if (!p.operand_list() || !p.in.expect(',')) return false;
  if (p.in.accept('[') && !(p.operand_list() && p.in.expect(']') && p.in.expect(','))) return false;
  const char* begin = p.in.position();
  DotDims dims;
  const auto pair = [&](Dims& left, Dims& right) {
    return p.in.expect('=') && p.in.integer_list(left) && p.in.expect("x") && p.in.integer_list(right);
  };
  if (p.in.accept("batching_dims") && !(pair(dims.lhs_batch, dims.rhs_batch) && p.in.expect(','))) return false;
  if (!p.in.expect("contracting_dims") || !pair(dims.lhs_contracting, dims.rhs_contracting)) return false;
  p.set_attr("dot_dimension_numbers", to_attr(p.context(), dims), begin);
  return true;
}

void print_dot_general(OpPrinter& p) {
  const ValuesView extra = p.op.operands().subspan(2);
  p << p.op.operands().first(2) << ", ";
  if (!extra.empty()) p << "[" << extra << "], ";
  p.take("dot_dimension_numbers");
  const DotDims dims = dot_dims(p.op);
  if (!dims.lhs_batch.empty()) {
    spell_list(p.out += "batching_dims = ", dims.lhs_batch);
    spell_list(p.out += " x ", dims.rhs_batch);
    p << ", ";
  }
  spell_list(p.out += "contracting_dims = ", dims.lhs_contracting);
  spell_list(p.out += " x ", dims.rhs_contracting);
}

Status infer_dot(Infer& op) {
  for (const Type operand : op.operands()) {
    if (operand.rank() < 1 || operand.rank() > 2)
      return op.fail("", "an operand must be a vector or a matrix, not {}", operand);
  }
  CANTER_TRY(check_precision(op, ""));
  CANTER_ASSIGN(const Sizes sizes, product_sizes(op, dot_dims(op.op())));
  return op.result(product_element(op), sizes, "");
}

// The sizes that group_sizes may have before its last: those of the dimensions of lhs that precede the ragged one.
Dims sizes_before_ragged(Type lhs, const DotDims& dims, int64_t ragged) {
  const Dims free = complement(lhs.rank(), concat(dims.lhs_batch, dims.lhs_contracting));
  Dims order = concat(dims.lhs_batch, free.contains(ragged) ? free : dims.lhs_contracting);
  order.resize(std::ranges::find(order, ragged) - order.begin());
  return pick(lhs.dims(), order);
}

Status infer_ragged_dot(Infer& op) {
  constexpr const char* kAttr = "ragged_dot_dimension_numbers";
  const Type lhs = op.operand(0), rhs = op.operand(1), groups = op.operand(2);
  const DotDims dims = dot_dims(op.op());
  const DimsView ragged = op.attr(kAttr).get("lhs_ragged_dimensions").dims();
  const DimsView grouped = op.attr(kAttr).get("rhs_group_dimensions").dims();
  CANTER_TRY(check_precision(op, ""));
  CANTER_TRY(op.expect_axes({"", kAttr}, "rhs_group_dimensions", grouped, rhs.rank(), "rhs"));
  CANTER_ASSIGN(Sizes sizes, product_sizes(op, dims, grouped));
  CANTER_TRY(op.expect_length({"", kAttr}, "lhs_ragged_dimensions", ragged, 1));
  CANTER_TRY(op.expect_axes({"", kAttr}, "lhs_ragged_dimensions", ragged, lhs.rank(), "lhs"));
  const Dims prefix = sizes_before_ragged(lhs, dims, ragged[0]);
  if (groups.rank() != 1 &&
      (groups.rank() == 0 || !std::ranges::equal(prefix, groups.dims().first(groups.rank() - 1)))) {
    return op.fail("", "group_sizes must be a vector, or have the sizes {} before its last, but is {}", show(prefix),
                   groups);
  }
  CANTER_TRY(op.expect_unique({"", kAttr}, "the group, batching and contracting dimensions of rhs",
                              concat(grouped, concat(dims.rhs_batch, dims.rhs_contracting))));
  const Size count = groups.size(groups.rank() - 1);
  const bool contracts = dims.lhs_contracting.contains(ragged[0]);
  const bool is_free = !contracts && !dims.lhs_batch.contains(ragged[0]);
  CANTER_TRY(op.expect_length({"", kAttr}, "rhs_group_dimensions", grouped, is_free ? 1 : 0));
  if (is_free && !sizes_compatible(count, rhs.size(grouped[0]))) {
    return op.fail("", "there are {} groups, but the group dimension of rhs has size {}", show(count),
                   show(rhs.size(grouped[0])));
  }
  if (contracts) sizes.insert(sizes.begin(), count);
  return op.result(product_element(op), sizes, "");
}

constexpr OpDef kOps[] = {
    {.kind = OpKind::kDotGeneral,
     .name = "stablehlo.dot_general",
     .vhlo = {kFirstForm, {{1, 6}, {"algorithm"}}, {{1, 26}, {"block_scaling_config", "sparsity_config"}}},
     .vhlo_needs = dot_general_needs,
     .operands = {{"lhs", kTensors}, {"rhs", kAllTensors}, {"ext_operands", kTensors, kVariadic}},
     .attrs = {struct_attr("dot_dimension_numbers", kDotDimensions), kPrecisionAttr,
               struct_attr("algorithm", kDotAlgorithm).optional(),
               struct_attr("block_scaling_config", kBlockScaling).optional(),
               struct_attr("sparsity_config", kSparsity).optional()},
     .results = {{"result", kAllTensors}},
     .syntax = "{custom}{?, precision = {precision_config}?}{?, algorithm = {algorithm}?} {attrs} : {signature}",
     .infer = infer_dot_general,
     .parse = parse_dot_general,
     .print = print_dot_general},
    {.kind = OpKind::kDot,
     .name = "stablehlo.dot",
     .operands = {{"lhs", kTensors}, {"rhs", kAllTensors}},
     .attrs = {kPrecisionAttr},
     .results = {{"result", kAllTensors}},
     .syntax = "{operands}{?, precision = {precision_config}?} {attrs} : {signature}",
     .traits = kDeprecated,
     .infer = infer_dot},
    {.kind = OpKind::kEinsum,
     .name = "stablehlo.einsum",
     .operands = {{"lhs", kTensors}, {"rhs", kTensors}},
     .attrs = {{"einsum_config", AttrForm::kString}},
     .results = {{"result", kTensors}},
     .syntax = "{operands}, config = {einsum_config} {attrs} : {signature}",
     .traits = kDeprecated | kWrittenType},
    {.kind = OpKind::kUnaryEinsum,
     .name = "stablehlo.unary_einsum",
     .operands = {{"operand", kTensors}},
     .attrs = {{"einsum_config", AttrForm::kString}},
     .results = {{"result", kTensors}},
     .syntax = "{operands}, config = {einsum_config} {attrs} : {signature}",
     .traits = kDeprecated | kWrittenType},
    {.kind = OpKind::kChloRaggedDot,
     .name = "chlo.ragged_dot",
     .operands = {{"lhs", kAllTensors}, {"rhs", kAllTensors}, {"group_sizes", kIntegers}},
     .attrs = {struct_attr("ragged_dot_dimension_numbers", kRaggedDotDimensions),
               enum_attr("precision_config", kChloPrecision).array().optional()},
     .results = {{"result", kAllTensors}},
     .infer = infer_ragged_dot},
};

}  // namespace

Status check_precision(Infer& op, const char* rule) {
  const size_t count = op.attr("precision_config").items().size();
  if (count <= 2) return {};
  return op.fail({rule, "precision_config"}, "precision_config has an entry for each of 2 operands, not {}", count);
}

Type product_element(Infer& op) { return (op.written() ? op.written() : op.operand(0)).element(); }

Status check_quantized_product(Infer& op, const QuantizedProductRules& rules) {
  const Type lhs = op.operand(0).element(), rhs = op.operand(1).element(), result = product_element(op);
  const Quantization *a = lhs.quantization(), *b = rhs.quantization(), *c = result.quantization();
  const auto fail = [&](const char* rule, std::string_view demand) {
    return op.fail(rule, "{}, but lhs, rhs and the result have {}, {} and {}", demand, lhs, rhs, result);
  };
  if (!a && !b && !c) return {};
  if (!b || !a != !c) return fail(rules.mixing, "rhs must be quantized, and lhs and the result both or neither");
  if (!a) {
    if (lhs == result && lhs.element_type() == b->expressed) return {};
    return fail(rules.hybrid, "lhs and the result must have the expressed type of rhs");
  }
  if (a->storage != b->storage) return fail(rules.storage, "lhs and rhs must have one storage type");
  if (a->expressed != b->expressed || a->expressed != c->expressed) {
    return fail(rules.expressed, "there must be one expressed type");
  }
  if (b->per_axis() || !c->per_axis()) return {};
  return fail(rules.granularity, "the result may be quantized per axis only if rhs is");
}

std::span<const OpDef> dot_ops() { return kOps; }

}  // namespace canter::stablehlo
