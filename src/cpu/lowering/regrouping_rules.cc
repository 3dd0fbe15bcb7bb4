// Long accumulations that are taken in groups, as base/accumulation.h says. Each rule makes one level of the tree.
#include "cpu/lowering/rules.h"
#include "hlo/evaluate.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Graph;
using hlo::Op;
using hlo::Rewriter;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;

constexpr int64_t kGroup = kMaxShortAccumulation;

bool needs_groups(Value x, int64_t terms) {
  const Graph& body = x->bodies[0];
  const auto is_direct = [&](int64_t i) { return hlo::commutative_op(body, static_cast<int>(i)).has_value(); };
  if (terms <= kGroup || std::ranges::all_of(iota_dims(body.roots.size()), is_direct)) return false;
  const auto initial = hlo::constant_initial_values(x);
  return initial && hlo::is_rounding_formula(body) &&
         can_regroup(*initial, std::bind_front(hlo::evaluate_body, std::cref(body)));
}

// Fills the middle dimension of `x` up to whole groups, and makes it two.
Value in_groups(Builder& b, Value x, Value fill) {
  const int64_t groups = ceil_div(x.sizes()[1], kGroup);
  const Value padded = b.pad(x, fill, {Dims(3), {0, groups * kGroup - x.sizes()[1], 0}, Dims(3)});
  return b.reshape(padded, Dims{x.sizes()[0], groups, kGroup, x.sizes()[2]});
}

// A body with the parameters of `body`, whose results `build` makes from them.
Graph body_like(const Graph& body, const std::function<Values(Builder&, ValuesView)>& build) {
  SmallVector<ElementType, 4> types;
  for (const hlo::NodeId id : body.parameters()) types.push_back(body[id].shape.type);
  return hlo::scalar_body(types, build);
}

Values forward_totals(Builder& b, ValuesView inputs, ValuesView initial, int d, const Graph& body) {
  const Dims ones(inputs[0].rank(), 1), zeros(ones.size());
  Window window{ones, ones, zeros, zeros, ones, ones};
  window.sizes[d] = inputs[0].sizes()[d];
  window.pad_low[d] = window.sizes[d] - 1;
  return b.reduce_window(inputs, initial, std::move(window), body);
}

Values regroup_reduction(Rewriter& rw, Value x) {
  const Shape& result = x->results()[0];
  const int64_t terms = product(pick(x.operand(0).sizes(), x->dimensions()));
  if (!needs_groups(x, terms)) return {};
  const Values operands = x.operands();
  const ValuesView initial = ValuesView(operands).last(x->results().size());
  const Dims order = concat(complement(operands[0].rank(), x->dimensions()), x->dimensions());
  Values parts;
  for (size_t i = 0; i < initial.size(); ++i)
    parts.push_back(
        in_groups(rw, rw.reshape(rw.transpose(operands[i], order), Dims{result.count(), terms, 1}), initial[i]));
  parts = rw.reduce(rw.reduce(parts, initial, {2}, x->bodies[0]), initial, {1}, x->bodies[0]);
  for (Value& part : parts) part = rw.reshape(part, result.dims);
  return parts;
}

// Each result combines the total of the groups before its own with the running total within that.
Values regroup_running_total(Rewriter& rw, Value x) {
  const std::optional<RunningTotal> how = hlo::running_total_of(x);
  const Dims& sizes = x.operand(0).sizes();
  if (!how || !needs_groups(x, sizes[how->dimension])) return {};
  const Graph& body = x->bodies[0];
  const Values operands = x.operands();
  const ValuesView initial = ValuesView(operands).last(x->results().size());
  const Dims along{how->dimension};
  if (how->backward) {
    const Graph swapped =
        body_like(body, [&](Builder& b, ValuesView p) { return b.inline_graph(body, Values{p[1], p[0]}); });
    return {
        rw.reverse(forward_totals(rw, Values{rw.reverse(operands[0], along)}, initial, along[0], swapped)[0], along)};
  }

  const Dims lines{product(DimsView(sizes).first(along[0])), sizes[along[0]],
                   product(DimsView(sizes).subspan(along[0] + 1))};
  Values within, before;
  for (size_t i = 0; i < initial.size(); ++i)
    within.push_back(in_groups(rw, rw.reshape(operands[i], lines), initial[i]));
  within = forward_totals(rw, within, initial, 2, body);
  const Dims grouped = within[0].sizes();
  for (const Value part : within)
    before.push_back(rw.reshape(rw.slice(part, 2, kGroup - 1, kGroup), Dims{lines[0], grouped[1], lines[2]}));
  before = forward_totals(rw, before, initial, 1, body);
  for (size_t i = 0; i < initial.size(); ++i)
    before[i] = rw.broadcast(rw.pad(before[i], initial[i], {{0, 1, 0}, {0, -1, 0}, Dims(3)}), grouped, Dims{0, 1, 3});

  before.append(within);
  Values results;
  for (size_t i = 0; i < initial.size(); ++i) {
    const Value totals =
        rw.map(before, body_like(body, [&](Builder& b, ValuesView p) { return Values{b.inline_graph(body, p)[i]}; }));
    const Value padded = rw.reshape(totals, Dims{lines[0], grouped[1] * kGroup, lines[2]});
    results.push_back(rw.reshape(rw.slice(padded, 1, 0, lines[1]), sizes));
  }
  return results;
}

// The reference engine groups alike, so these keep its bits.
constexpr hlo::Rule kRules[] = {
    {"regroup-reduction", {Op::kReduce}, hlo::Numerics::kExact, regroup_reduction},
    {"regroup-running-total", {Op::kReduceWindow}, hlo::Numerics::kExact, regroup_running_total},
};

}  // namespace

std::span<const hlo::Rule> regrouping_rules() { return kRules; }

}  // namespace canter::cpu
