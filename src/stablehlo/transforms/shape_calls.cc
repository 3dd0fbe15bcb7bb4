#include "stablehlo/transforms/shape_calls.h"

#include <algorithm>
#include <charconv>

#include "stablehlo/transforms/shape_operands.h"

// The custom calls, mostly of jax.export, that take a shape. Nothing has verified their operands or attributes.
namespace canter::stablehlo {
namespace {

using enum OpKind;
using enum Folder::Reach;

Status misused(const Site& s) {
  return error("the custom call @{} has the wrong operands, results or attributes", s.op.text("call_target_name"));
}

Result<int64_t> known_scalar(const Site& s, size_t operand) {
  CANTER_ASSIGN(const Dims list, s.known(operand));
  if (list.size() != 1) return misused(s);
  return list[0];
}

Result<Leaves> shape_assertion(Site& s) {
  if (s.in.empty()) return misused(s);
  const std::optional<Dims> holds = s.folder.integers(s.in[0].data, kArguments);
  if (!holds || holds->size() != 1)
    return error("this shape assertion does not follow from the shapes alone").coded(kNeedsData);
  if ((*holds)[0]) return Leaves();
  std::string message(s.op.text("error_message"));
  for (size_t open = 0; (open = message.find('{', open)) != std::string::npos; ++open) {
    size_t input = 0;
    const size_t close = message.find('}', open);
    const auto parsed = std::from_chars(message.data() + open + 1, message.data() + message.size(), input);
    if (parsed.ec != std::errc() || close == std::string::npos || input >= s.in.size() - 1) continue;
    CANTER_ASSIGN(const int64_t value, known_scalar(s, input + 1));
    message.replace(open, close - open + 1, std::to_string(value));
  }
  return error("{}", message.empty() ? "a shape assertion failed" : message);
}

Result<Leaves> dynamic_top_k(Site& s) {
  if (s.in.size() != 2) return misused(s);
  CANTER_ASSIGN(const int64_t k, known_scalar(s, 1));
  CANTER_ASSIGN(const Values operands, settled(s, 1));
  return leaves(s.copy_as(kChloTopK, operands, {{"k", s.b.context().integer(k)}}));
}

Result<Leaves> dynamic_fft(Site& s) {
  if (s.in.size() != 2 || s.op.results().size() != 1) return misused(s);
  CANTER_ASSIGN(const Dims lengths, s.known(1));
  CANTER_ASSIGN(const Values operands, settled(s, 1));
  return leaves(s.copy_as(kFft, operands, {{"fft_length", s.b.context().dims(lengths)}}));
}

Result<Leaves> dynamic_rng_bit_generator(Site& s) {
  if (s.in.size() != 2 || s.op.results().size() != 2) return misused(s);
  CANTER_ASSIGN(const Type output, static_type(s, 1, s.op.result(1).type()));
  const Exprs made = make_op(s.b, kRngBitGenerator, Exprs{s.data(0)}, {{"rng_algorithm", s.op.attr("rng_algorithm")}},
                             Types{s.in[0].data.type(), output});
  return Leaves(made.begin(), made.end());
}

Type scalar_of(const Site& s, Value tensor) { return s.b.context().tensor_type(tensor.type().element(), {}); }

Result<Leaves> dynamic_reduce_window(Site& s) {
  const size_t count = s.op.results().size();
  if (count == 0 || s.in.size() != 2 * count + 5) return misused(s);
  CANTER_ASSIGN(const Values operands, settled(s, 2 * count));
  Attr lists[4];
  for (size_t i = 0; i < 4; ++i) {
    CANTER_ASSIGN(const Dims list, s.known(2 * count + i));
    lists[i] = s.b.context().dims(list);
  }
  CANTER_ASSIGN(const Attr padding, known_padding(s, 2 * count + 4));
  Types scalars;
  for (size_t i = 0; i < 2 * count; ++i) scalars.push_back(scalar_of(s, s.op.result(i % count)));
  CANTER_ASSIGN(Region* const body, s.region(0, scalars));
  return leaves(s.copy_as(kReduceWindow, operands,
                          {{"window_dimensions", lists[0]},
                           {"window_strides", lists[1]},
                           {"base_dilations", lists[2]},
                           {"window_dilations", lists[3]},
                           {"padding", padding}},
                          {&body, 1}));
}

// The exact answer meets any recall target.
Result<Leaves> approx_top_k(Site& s) {
  const size_t count = s.op.results().size();
  const bool dynamic_k = s.op.text("call_target_name") != "ApproxTopK";
  const Attr config = s.op.attr("mhlo.backend_config") ? s.op.attr("mhlo.backend_config") : s.op.attr("backend_config");
  if (count == 0 || s.in.size() < 2 * count + dynamic_k || !config.is(AttrKind::kDictionary)) return misused(s);
  const int64_t d = config.get("reduction_dim").integer();
  if (d < 0 || d >= s.op.result().type().rank()) return misused(s);
  int64_t k = s.op.result().type().dim(d);
  if (k == kDynamic) {
    CANTER_ASSIGN(k, dynamic_k ? known_scalar(s, 2 * count) : config.get("top_k").integer());
  }
  CANTER_ASSIGN(const Values operands, settled(s, count));
  Types scalars;
  for (size_t i = 0; i < 2 * count; ++i) scalars.push_back(scalar_of(s, operands[i / 2]));
  CANTER_ASSIGN(Region* const comparator, s.region(0, scalars));
  Context& context = s.b.context();
  Leaves results;
  for (const Expr sorted :
       make_op(s.b, kSort, to_exprs(s.b, operands),
               {{"dimension", context.integer(d)}, {"is_stable", context.boolean(true)}}, {}, {comparator})) {
    results.emplace_back(sorted.slice(d, 0, k));
  }
  return results;
}

Result<Leaves> first_operand(Site& s) {
  if (s.in.empty()) return misused(s);
  return Leaves{s.in[0]};
}

// Any custom call whose last operands are the shapes of its results.
Result<Leaves> with_shape_operands(Site& s) {
  const Attr positions = s.op.attr("indices_of_shape_operands");
  const size_t count = s.op.results().size();
  if (!positions.is(AttrKind::kElements) || positions.is_elided() || s.in.size() < count ||
      s.in.size() != s.op.operands().size() || product(positions.type().dims()) != count) {
    return misused(s);
  }
  const size_t kept = s.in.size() - count;
  Types types;
  for (size_t i = 0; i < count; ++i) {
    const auto position = static_cast<size_t>(positions.element(static_cast<int64_t>(i)).to_int());
    if (position < kept || position >= s.in.size()) return misused(s);
    CANTER_ASSIGN(const Type type, static_type(s, position, s.op.result(i).type()));
    types.push_back(type);
  }
  CANTER_ASSIGN(const Values operands, settled(s, kept));
  Op& made = s.b.copy(s.op, operands, types);
  Context& context = s.b.context();
  if (const Attr layouts = s.op.attr("operand_layouts"))
    made.set_attr("operand_layouts", context.array(layouts.items().first(kept)));
  std::vector<NamedAttr> extras;
  for (size_t i = 0; i < s.op.extra_attrs().size(); ++i) {
    if (s.op.extra_attrs().entry(i).value != positions) extras.push_back(s.op.extra_attrs().entry(i));
  }
  made.set_extra_attrs(context.dictionary(extras));
  return Leaves(made.results().begin(), made.results().end());
}

struct CallRule {
  std::string_view target;
  Result<Leaves> (*refine)(Site&);
  bool calls_as_region = false;
};

constexpr CallRule kCallRules[] = {
    {"shape_assertion", shape_assertion},
    {kDynamicFft, dynamic_fft},
    {"ApproxTopK", approx_top_k, true},
    {"stablehlo.dynamic_approx_top_k", approx_top_k, true},
    {"stablehlo.dynamic_reduce_window", dynamic_reduce_window, true},
    {"stablehlo.dynamic_rng_bit_generator", dynamic_rng_bit_generator},
    {"stablehlo.dynamic_top_k", dynamic_top_k},
    {"stablehlo.shape_refinement_operand_wrapper", first_operand},
};

const CallRule* call_rule(const Op& op) {
  static constexpr CallRule kWithShapeOperands{"", with_shape_operands};
  if (op.kind() != kCustomCall) return nullptr;
  const CallRule* rule = std::ranges::find(kCallRules, op.text("call_target_name"), &CallRule::target);
  if (rule != std::end(kCallRules)) return rule;
  return op.attr("indices_of_shape_operands") ? &kWithShapeOperands : nullptr;
}

}  // namespace

bool is_shape_call(const Op& op) { return call_rule(op) != nullptr; }

bool calls_as_region(const Op& op) { return call_rule(op) && call_rule(op)->calls_as_region; }

Result<Leaves> refine_shape_call(Site& site) { return call_rule(site.op)->refine(site); }

}  // namespace canter::stablehlo
