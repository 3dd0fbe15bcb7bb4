#include "translate/custom_call.h"

#include <algorithm>
#include <charconv>

#include "stablehlo/text/attr_parser.h"
#include "stablehlo/text/print.h"
#include "translate/lapack_calls.h"
#include "translate/lower.h"

namespace canter::translate {
namespace {

using stablehlo::Attr;

// Custom calls that only say where an array lies, or how it is laid out.
constexpr std::string_view kPlacementTargets[] = {"LayoutConstraint",           "SPMDFullToShardShape",
                                                  "SPMDShardToFullShape",       "Sharding",
                                                  "annotate_device_placement",  "xla.sdy.FuncResultSharding",
                                                  "xla.sdy.GlobalToLocalShape", "xla.sdy.LocalToGlobalShape"};

// The dimensions of array `i` from the outermost in memory to the innermost.
Dims memory_order(Attr layouts, size_t i, int rank) {
  Dims order = iota_dims(rank);
  if (i >= layouts.items().size()) return order;
  const Attr layout = layouts.items()[i];
  Dims given(layout.is(stablehlo::AttrKind::kElements) ? layout.type().shape().count() : 0);
  for (size_t d = 0; d < given.size(); ++d) given[given.size() - 1 - d] = static_cast<int64_t>(layout.element(d).bits);
  return std::ranges::is_permutation(given, order) ? given : order;
}

hlo::CustomCall detail_of(const stablehlo::Op& op) {
  const Attr config = op.attr("mhlo.backend_config") ? op.attr("mhlo.backend_config") : op.attr("backend_config");
  const bool is_typed = config.is(stablehlo::AttrKind::kDictionary);
  hlo::CustomCall call{
      .target = std::string(op.text("call_target_name")),
      .config = is_typed ? to_string(config) : std::string(config.text()),
      .has_side_effect = op.flag("has_side_effect"),
      .api_version = is_typed ? hlo::CustomCall::kTypedFfi : static_cast<int>(op.integer("api_version"))};
  for (const Attr alias : op.attr("output_operand_aliases").items()) {
    const DimsView result = alias.get("output_tuple_indices").dims();
    call.aliases.emplace_back(result.empty() ? 0 : result[0], alias.get("operand_index").integer());
  }
  return call;
}

// Zero unless the batch dimensions are the outermost in every array, and agree.
int64_t batch_rank(const stablehlo::Op& op, std::span<const Shape> arrays) {
  const std::string_view text = op.attr("mhlo.frontend_attributes").get("num_batch_dims").text();
  size_t rank = 0;
  std::from_chars(text.begin(), text.end(), rank);
  const size_t operands = op.operands().size();
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Dims order = i < operands ? memory_order(op.attr("operand_layouts"), i, arrays[i].rank())
                                    : memory_order(op.attr("result_layouts"), i - operands, arrays[i].rank());
    if (rank > order.size() || !is_iota(DimsView(order).first(rank)) ||
        !std::ranges::equal(DimsView(arrays[i].dims).first(rank), DimsView(arrays[0].dims).first(rank))) {
      return 0;
    }
  }
  return arrays.empty() ? 0 : static_cast<int64_t>(rank);
}

Status read_sharding_rule(Attr given, std::span<const Shape> arrays, hlo::Factors& rule) {
  const DimsView sizes = given.get("sizes").dims();
  for (const int64_t size : sizes) rule.factors.push_back({size, hlo::Factors::Kind::kWhole});
  std::vector<Attr> mappings;
  for (const char* list : {"operands", "results"})
    std::ranges::copy(given.get(list).items(), std::back_inserter(mappings));
  if (mappings.size() != arrays.size())
    return error("the sharding rule is for {} arrays, but the call has {}", mappings.size(), arrays.size());
  const Dims blocked = concat(given.get("need_replication").dims(), given.get("blocked_propagation").dims());
  for (size_t i = 0; i < arrays.size(); ++i) {
    const auto dims = mappings[i].get("dims").items();
    for (size_t d = 0; d < dims.size(); ++d) {
      const DimsView factors = dims[d].get("factors").dims();
      const auto is_known = [&](int64_t f) { return f >= 0 && f < std::ssize(sizes); };
      if (dims.size() != arrays[i].dims.size() || !std::ranges::all_of(factors, is_known) ||
          product(pick(sizes, factors)) != arrays[i].dims[d]) {
        return error("the sharding rule does not fit {}", to_string(arrays[i]));
      }
      if (arrays[i].dims[d] == 0 || std::ranges::find_first_of(factors, blocked) != factors.end()) continue;
      for (const int64_t f : factors) rule.arrays[i][d].push_back(static_cast<int>(f));
    }
  }
  return {};
}

}  // namespace

Result<hlo::Factors> factors_of_call(const stablehlo::Op& op, hlo::Value call) {
  std::vector<Shape> arrays;
  for (const hlo::Value operand : call.operands()) arrays.push_back(operand.shape());
  std::ranges::copy(call->results(), std::back_inserter(arrays));
  const int64_t batch = batch_rank(op, arrays);
  hlo::Factors rule =
      hlo::elementwise_factors(batch ? DimsView(arrays[0].dims).first(batch) : DimsView(), arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) rule.arrays[i].resize(arrays[i].rank());
  const Attr given = op.attr("sdy.sharding_rule");
  if (batch == 0 && given.is(stablehlo::AttrKind::kStruct)) CANTER_TRY(read_sharding_rule(given, arrays, rule));
  return rule;
}

hlo::Values lower_custom_call(hlo::Builder& b, const stablehlo::Op& op, hlo::ValuesView operands) {
  const std::string_view target = op.text("call_target_name");
  const std::vector<Shape> shapes = shapes_of(op.results());
  hlo::Values arrays(operands);
  if (std::ranges::count(kPlacementTargets, target) && std::ranges::equal(operands, shapes, {}, &hlo::Value::shape)) {
    return arrays;
  }
  // JAX's request to compute one operand before the other, which changes no result.
  if (target == "control_dep" && shapes.empty()) return {};
  if (std::optional<hlo::Values> restored = restore_lapack_call(b, op, operands)) return *std::move(restored);
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Dims sizes = arrays[i].sizes(), order = memory_order(op.attr("operand_layouts"), i, arrays[i].rank());
    if (!is_iota(order)) arrays[i] = b.reshape(b.transpose(arrays[i], order), sizes);
  }
  hlo::CustomCall call = detail_of(op);
  call.has_side_effect |= shapes.empty();
  hlo::Values results = b.custom_call(std::move(call), arrays, shapes);
  for (size_t i = 0; i < results.size(); ++i) {
    const Dims order = memory_order(op.attr("result_layouts"), i, shapes[i].rank());
    if (!is_iota(order))
      results[i] = b.transpose(b.reshape(results[i], pick(shapes[i].dims, order)), inverse_permutation(order));
  }
  return results;
}

Result<Attr> typed_attributes(const hlo::CustomCall& call, stablehlo::Context& context) {
  stablehlo::AttrParser in(context, call.config, {0, static_cast<uint32_t>(call.config.size())});
  Attr attributes;
  if ((in.peek() == '{' && !in.dictionary(attributes)) || !in.at_end()) {
    return error("the backend_config of @{} must be a dictionary", call.target);
  }
  return attributes;
}

Result<CallConfig> read_call_config(const hlo::Node& call, stablehlo::Context& context) {
  const hlo::CustomCall& detail = call.as<hlo::CustomCall>();
  CANTER_ASSIGN(const Attr attributes, typed_attributes(detail, context));
  return CallConfig{attributes, detail.aliases};
}

}  // namespace canter::translate
