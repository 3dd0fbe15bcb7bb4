// Parameters, tuples, calls and control flow. A body is a closed graph, which sees only its own parameters.
#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

void infer_like_operands(Node& node, ValuesView x) { set_tuple(node, shapes_of(x)); }

void infer_conditional(Node& node, ValuesView) {
  Shapes shapes;
  for (const NodeId root : node.bodies[0].roots) shapes.push_back(node.bodies[0][root].shape);
  set_tuple(node, std::move(shapes));
}

bool branches_fit(Value x) {
  const Shapes operands = shapes_of(x.operands());
  const auto fits = [&](const Graph& branch) {
    return has_signature(branch, std::span(operands).subspan(1), x->tuple);
  };
  return operands[0] == Shape{ElementType::kI32} && std::ranges::all_of(x->bodies, fits);
}

std::string write_custom_call(const Node& node) {
  const auto& call = node.as<CustomCall>();
  std::string text = fmt::format(", custom_call_target={}, custom_call_has_side_effect={}",
                                 text::as_string_literal(call.target), call.has_side_effect);
  if (!call.aliases.empty()) {
    const auto alias = [](const auto& pair) { return fmt::format("{{{}}}: ({}, {{}})", pair.first, pair.second); };
    text += ", output_to_operand_aliasing={" + text::joined(call.aliases, ", ", alias) + "}";
  }
  if (call.api_version != CustomCall().api_version)
    text += fmt::format(", api_version={}", text::kApiVersions[call.api_version]);
  return call.config.empty() ? text : text + ", backend_config=" + text::as_string_literal(call.config);
}

void custom_call_factors(FactorWriter& w, Value x) {
  if (const auto& given = x->as<CustomCall>().factors) w.rule = *given;
}

bool element_fits(Value x) {
  const Shapes& tuple = x.operand(0)->tuple;
  return x->position() < tuple.size() && tuple[x->position()] == x.shape();
}

bool loop_bodies_fit(Value x) {
  return has_signature(x->bodies[0], x->tuple, Shapes{Shape{ElementType::kBool}}) &&
         has_signature(x->bodies[1], x->tuple, x->tuple);
}

}  // namespace

constexpr OpDef kAfterAllDef{
    .name = "after-all",
    .family = Family::kControl,
    .infer = [](Node& node, ValuesView) { node.shape = {ElementType::kToken}; },
    .stablehlo = {"stablehlo.after_all"},
};

constexpr OpDef kBarrierDef{
    .name = "opt-barrier",
    .family = Family::kControl,
    .infer = infer_like_operands,
    .stablehlo = {"stablehlo.optimization_barrier"},
};

constexpr OpDef kCallDef{.name = "call", .family = Family::kControl, .takes = attributes<Callee>};

// The first operand picks a branch, or the last one if it is out of range. Every branch takes all the other operands.
constexpr OpDef kConditionalDef{
    .name = "conditional",
    .family = Family::kControl,
    .infer = infer_conditional,
    .bodies_fit = branches_fit,
};

constexpr OpDef kCustomCallDef{
    .name = "custom-call",
    .family = Family::kControl,
    .takes = attributes<CustomCall>,
    .syntax = write_custom_call,
    .factors = custom_call_factors,
};

constexpr OpDef kElementDef{
    .name = "get-tuple-element",
    .family = Family::kControl,
    .takes = attributes<Position>,
    .fits = element_fits,
    .syntax = [](const Node& node) { return fmt::format(", index={}", node.position()); },
};

// It stands only in dumps, for what a back end runs as one kernel.
constexpr OpDef kFusionDef{
    .name = "fusion",
    .family = Family::kControl,
    .bodies_fit = [](Value x) { return has_signature(x->bodies[0], shapes_of(x.operands()), x->results()); },
    .syntax = [](const Node&) { return std::string(", kind=kLoop"); },
};

constexpr OpDef kParameterDef{.name = "parameter", .family = Family::kLeaf, .takes = attributes<Position>};

// The bodies are the condition and the step.
constexpr OpDef kWhileDef{
    .name = "while",
    .family = Family::kControl,
    .infer = infer_like_operands,
    .bodies_fit = loop_bodies_fit,
    .stablehlo = {"stablehlo.while"},
};

}  // namespace canter::hlo
