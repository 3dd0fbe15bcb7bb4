// Ops that hold graphs. A graph is closed: the reader turns what it uses from outside into its last inputs, and into
// the last inputs of its node.
#include <algorithm>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kBool = ElementType::kBool;

Exprs between(const Exprs& all, int64_t begin, int64_t end) {
  if (begin < 0 || begin > end || end > std::ssize(all))
    refuse("the node and its graph differ in their inputs or outputs");
  return {all.begin() + begin, all.begin() + end};
}

Exprs after(const Exprs& all, int64_t begin) { return between(all, begin, std::ssize(all)); }

Exprs joined(Exprs first, const Exprs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Outputs call(Call& c) { return c.inline_graph("body", c.rest_or_absent()); }

// Gives result `i` of both branches the type that has only the sizes they agree on.
stablehlo::Type join_results(Emitter& emitter, std::span<stablehlo::Region* const> branches, size_t i) {
  const stablehlo::Type a = branches[0]->returned()[i].type(), b = branches[1]->returned()[i].type();
  if (a.rank() != b.rank() || a.element() != b.element()) {
    refuse("the branches give a {} and a {}; fix the sizes that the condition follows from", a.text(), b.text());
  }
  Dims dims(a.dims());
  for (int d = 0; d < a.rank(); ++d) dims[d] = a.dim(d) == b.dim(d) ? a.dim(d) : stablehlo::kDynamic;
  const stablehlo::Type type = emitter.context().tensor_type(a.element(), dims);
  for (stablehlo::Region* branch : branches) {
    if (branch->returned()[i].type() == type) continue;
    stablehlo::Builder builder(emitter.builder().module(), *branch, &branch->back());
    branch->back().set_operand(i, builder(kConvert, {branch->returned()[i]}, {}, type));
  }
  return type;
}

Outputs conditional(Call& c) {
  const Exprs& inputs = c.rest();
  const int64_t cut = 1 + c.graph_input_count("then_branch");
  const auto convert = [&](bool first) {
    return first ? c.inline_graph("then_branch", between(inputs, 1, cut))
                 : c.inline_graph("else_branch", after(inputs, cut));
  };
  const Expr condition = inputs[0].to(kBool).reshape({});
  if (condition.contents()) return convert(condition.contents()->get(0).to_int() != 0);

  Emitter& emitter = c.emitter();
  Exprs given[2];
  stablehlo::Region* branches[2];
  for (const int i : {0, 1})
    branches[i] = &emitter.make_region({}, [&](const Exprs&) { return given[i] = convert(i == 0); });
  if (given[0].size() != given[1].size())
    refuse("the branches give {} and {} outputs", given[0].size(), given[1].size());
  stablehlo::Types types;
  for (size_t i = 0; i < given[0].size(); ++i) types.push_back(join_results(emitter, branches, i));
  const stablehlo::Op* op =
      or_throw(emitter.builder().create(kIf, stablehlo::Values{condition.value()}, {}, types, branches));
  Exprs results;
  for (size_t i = 0; i < types.size(); ++i) {
    results.push_back(emitter.adopt(op->result(i)));
    for (int64_t d = 0; d < results[i].rank(); ++d) {
      if (given[0][i].size(d) == given[1][i].size(d)) emitter.facts(op->result(i)).dims[d] = given[0][i].size(d);
    }
  }
  return results;
}

// Runs `step` `count` times. It gives the next state, and then values to collect along a new first dimension.
Exprs scan_steps(Emitter& emitter, Size count, const Exprs& state,
                 const std::function<Exprs(Expr, const Exprs&)>& step) {
  // Their forms are known only once the step has been converted, so it is converted once for nothing.
  const int64_t kept = std::ssize(state);
  Exprs all = state, trial;
  emitter.make_region(forms_of(joined(state, {emitter.scalar(0)})),
                      [&](const Exprs& x) { return trial = after(step(x.back(), between(x, 0, kept)), kept); });
  for (const Expr x : trial) {
    if (!std::ranges::all_of(x.sizes(), &Size::is_in_scope))
      refuse("the size of a collected output is decided inside the loop");
    all.push_back(emitter.full(join(Sizes{count}, x.sizes()), Scalar::from_int(x.type(), 0)));
  }
  return emitter.repeat(count, all, [&](Expr t, const Exprs& now) {
    Exprs next = step(t, between(now, 0, kept));
    for (size_t i = kept; i < next.size(); ++i) next[i] = now[i].update(0, t, next[i].unsqueeze(0));
    return next;
  });
}

bool is_true(Expr x) { return x.contents() && x.contents()->count() == 1 && x.contents()->get(0).to_int() != 0; }

Outputs loop(Call& c) {
  Emitter& emitter = c.emitter();
  const int64_t kept = c.integer("carried");
  const Exprs state = between(c.rest_or_absent(), 0, kept), captured = after(c.rest_or_absent(), kept);
  if (std::ranges::count(state, false, &Expr::operator bool) > 0) refuse("a loop variable has no first value");
  const Expr yes = emitter.number(kBool, 1), first = c.has("condition") ? c["condition"].reshape({}) : yes;
  const auto body = [&](Expr t, Expr condition, const Exprs& now) {
    Exprs next = c.inline_graph("body", joined(joined({t, condition}, now), captured));
    between(next, 0, 1 + kept);
    next[0] = c.has("condition") ? next[0].reshape({}) : yes;
    return next;
  };
  if (c.output_count() > kept) {
    return scan_steps(emitter, max(c.size("count"), 0), state, [&](Expr t, const Exprs& now) {
      const Exprs next = body(t, yes, now);
      if (!is_true(first) || !is_true(next[0])) refuse("a loop that collects outputs cannot end on a condition");
      return after(next, 1);
    });
  }
  const auto proceed = [&](const Exprs& now) {
    return c.has("count") ? now[1] & (now[0] < c["count"].reshape({})) : now[1];
  };
  return after(emitter.loop(joined({emitter.scalar(0), first}, state), proceed,
                            [&](const Exprs& now) {
                              return joined({now[0] + 1}, between(body(now[0], now[1], after(now, 2)), 0, 1 + kept));
                            }),
               2);
}

Outputs scan(Call& c) {
  if (c.opset() < 9) refuse("Scan is supported from opset 9 on");
  const int64_t given = c.integer("carried"), scanned = c.count("num_scan_inputs"), kept = given - scanned;
  Exprs inputs = between(c.rest(), kept, given);
  const Dims axes = c.integers("scan_input_axes", scanned, 0),
             backward = c.integers("scan_input_directions", scanned, 0);
  for (int64_t i = 0; i < scanned; ++i) inputs[i] = inputs[i].move_axis(axes[i], 0).reverse(Dims(backward[i] != 0, 0));
  for (const Expr x : inputs)
    c.require_size(inputs[0].size(0), Direction::kEq, x.size(0), "the scanned inputs have the lengths {0} and {1}");
  Exprs results = scan_steps(c.emitter(), inputs[0].size(0), between(c.rest(), 0, kept), [&](Expr t, Exprs arguments) {
    for (const Expr x : inputs) arguments.push_back(x.take(0, t));
    return c.inline_graph("body", joined(arguments, after(c.rest(), given)));
  });
  const int64_t collected = std::ssize(results) - kept;
  const Dims places = c.integers("scan_output_axes", collected, 0),
             flipped = c.integers("scan_output_directions", collected, 0);
  for (int64_t i = 0; i < collected; ++i) {
    results[kept + i] = results[kept + i].reverse(Dims(flipped[i] != 0, 0)).move_axis(0, places[i]);
  }
  return results;
}

constexpr Builtin kOps[] = {
    {"call", "inputs* body", call},
    {"onnx.If", "inputs* then_branch else_branch", conditional},
    {"onnx.Loop", "count? condition? inputs* body carried", loop},
    {"onnx.Scan",
     "inputs* body carried num_scan_inputs scan_input_axes? scan_input_directions? scan_output_axes? "
     "scan_output_directions?",
     scan},
};

}  // namespace

std::span<const Builtin> control_ops() { return kOps; }

}  // namespace canter::graph
