// Ops that hold graphs. A graph is closed: the reader turns what it uses from outside into its last inputs, and into
// the last inputs of its node.
#include <algorithm>

#include "graph/ops/call.h"
#include "graph/ops/flow.h"
#include "graph/ops/sequence.h"

namespace canter::graph {
namespace {

constexpr ElementType kBool = ElementType::kBool;
// A loop that may end on a condition has room for so many steps' outputs at first, and doubles that as it must.
constexpr int64_t kFirstRoom = 64;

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

Expr scalar_of(Expr x) {
  if (is_sequence(x)) refuse("a condition cannot be a sequence");
  return x.to(kBool).reshape({});
}

Outputs conditional(Call& c) {
  const Exprs& inputs = c.rest_or_sequences();
  const int64_t cut = 1 + c.graph_input_count("then_branch");
  return either(scalar_of(inputs[0]), [&](bool first) {
    return first ? c.inline_graph("then_branch", between(inputs, 1, cut))
                 : c.inline_graph("else_branch", after(inputs, cut));
  });
}

bool is_true(Expr x) { return x.contents() && x.contents()->get(0).to_int() != 0; }

// A loop over a counter, a condition and the state of a node.
class Iteration {
 public:
  // Takes the counter and the state. Gives the condition, the next state, and values to collect along a new first
  // dimension.
  using Step = std::function<Exprs(Expr, const Exprs&)>;

  Iteration(const Call& c, std::optional<Size> count, Expr condition, const Exprs& state, Step step)
      : c_(c), count_(count), start_(joined({c.emitter().scalar(0), condition}, state)), step_(std::move(step)) {}

  // The last state, and what has been collected.
  Exprs run(bool collects) const {
    if (!collects) return after(run_up_to(count_, start_), 2);
    Emitter& emitter = c_.emitter();
    // The forms of what is collected are known only once the step has been converted.
    Exprs trial;
    emitter.make_region({}, [&](const Exprs&) {
      run_up_to(count_, start_, &trial);
      return Exprs();
    });
    const bool is_counted = count_ && is_true(start_[1]) && is_true(trial[0]);
    const bool has_room = is_counted || (count_ && count_->is_static() && count_->value() <= kFirstRoom);
    Exprs all = start_;
    for (const Form& form : collected_forms(after(trial, kept() - 1)))
      all.push_back(emitter.full(join(Sizes{has_room ? max(*count_, 0) : kFirstRoom}, form.dims), Scalar{form.type}));
    if (all.size() == start_.size()) return run(false);
    all = has_room ? run_up_to(count_, all) : run_with_growing_room(all);
    if (!is_counted) {
      const Size steps = size_from_data(all[0]);
      for (size_t i = kept(); i < all.size(); ++i) all[i] = all[i].slice(0, 0, steps);
    }
    return after(all, 2);
  }

 private:
  int64_t kept() const { return std::ssize(start_); }
  static Expr goes_on(const Exprs& now, std::optional<Size> limit) {
    return limit ? now[1] & (now[0] < *limit) : now[1];
  }
  Exprs take_step(const Exprs& now) const { return step_(now[0], between(now, 2, kept())); }

  // `all` is the counter, the condition, the state, and a tensor for each value that is collected.
  Exprs run_up_to(std::optional<Size> limit, const Exprs& all, Exprs* given = nullptr) const {
    const auto step = [&](const Exprs& now) {
      const Exprs made = take_step(now);
      if (given) *given = made;
      Exprs next = joined({now[0] + 1}, between(made, 0, std::ssize(now) - 1));
      for (size_t i = kept(); i < next.size(); ++i) {
        for (int64_t d = 0; d < next[i].rank(); ++d) {
          c_.require_size(next[i].size(d), Direction::kEq, now[i].size(d + 1),
                          "a collected output has the size {0} in one step, but {1} in the first");
        }
        next[i] = now[i].update(0, now[0], next[i].unsqueeze(0));
      }
      return next;
    };
    return changing_loop(all, [&](const Exprs& now) { return goes_on(now, limit); }, step);
  }

  Exprs run_with_growing_room(const Exprs& all) const {
    const auto fill_and_grow = [&](const Exprs& now) {
      const Size room = now.back().size(0);
      Exprs next = run_up_to(count_ ? min(*count_, room) : room, now);
      for (size_t i = kept(); i < next.size(); ++i) next[i] = concatenate({next[i], next[i]}, 0);
      return next;
    };
    return changing_loop(all, [&](const Exprs& now) { return goes_on(now, count_); }, fill_and_grow);
  }

  // Sizes that are computed inside the loop are taken from a first step of their own, and are 0 if there is none.
  std::vector<Form> collected_forms(const Exprs& trial) const {
    if (std::ranges::any_of(trial, is_sequence)) refuse("a loop cannot collect sequences");
    std::vector<Form> forms = forms_of(trial);
    const auto is_known = [](const Form& form) { return std::ranges::all_of(form.dims, &Size::is_in_scope); };
    if (std::ranges::all_of(forms, is_known)) return forms;
    const Exprs shapes = either(goes_on(start_, count_), [&](bool is_taken) {
      Exprs lists;
      for (const Expr x : is_taken ? after(take_step(start_), kept() - 1) : trial)
        lists.push_back(c_.emitter().vector(is_taken ? x.sizes() : Sizes(x.rank(), 0)));
      return lists;
    });
    for (size_t i = 0; i < forms.size(); ++i) {
      const Sizes sizes = shapes[i].items();
      for (size_t d = 0; d < sizes.size(); ++d) {
        if (!forms[i].dims[d].is_in_scope()) forms[i].dims[d] = sizes[d];
      }
    }
    return forms;
  }

  const Call& c_;
  std::optional<Size> count_;
  Exprs start_;
  Step step_;
};

Outputs loop(Call& c) {
  const int64_t kept = c.integer("carried");
  const Exprs state = between(c.rest_or_absent(), 0, kept), captured = after(c.rest_or_absent(), kept);
  if (std::ranges::count(state, false, &Expr::operator bool) > 0) refuse("a loop variable has no first value");
  const Expr yes = c.emitter().number(kBool, 1);
  const auto step = [&](Expr t, const Exprs& now) {
    Exprs next = c.inline_graph("body", joined(joined({t, yes}, now), captured));
    next[0] = c.has("condition") ? scalar_of(next[0]) : yes;
    return next;
  };
  return Iteration(c, c.has("count") ? std::optional(c.size("count")) : std::nullopt,
                   c.has("condition") ? scalar_of(c["condition"]) : yes, state, step)
      .run(c.output_count() > kept);
}

Outputs scan(Call& c) {
  if (c.opset() < 9) refuse("Scan is supported from opset 9 on");
  const int64_t given = c.integer("carried"), scanned = c.count("num_scan_inputs"), kept = given - scanned;
  const Exprs& all = c.rest_or_sequences();
  Exprs inputs = between(all, kept, given);
  if (std::ranges::any_of(inputs, is_sequence)) refuse("a sequence cannot be scanned");
  const Dims axes = c.integers("scan_input_axes", scanned, 0),
             backward = c.integers("scan_input_directions", scanned, 0);
  for (int64_t i = 0; i < scanned; ++i) inputs[i] = inputs[i].move_axis(axes[i], 0).reverse(Dims(backward[i] != 0, 0));
  for (const Expr x : inputs)
    c.require_size(inputs[0].size(0), Direction::kEq, x.size(0), "the scanned inputs have the lengths {0} and {1}");
  const Expr yes = c.emitter().number(kBool, 1);
  const auto step = [&](Expr t, Exprs arguments) {
    for (const Expr x : inputs) arguments.push_back(x.take(0, t));
    return joined({yes}, c.inline_graph("body", joined(arguments, after(all, given))));
  };
  Exprs results = Iteration(c, inputs[0].size(0), yes, between(all, 0, kept), step).run(true);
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
