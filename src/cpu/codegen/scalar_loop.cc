#include "cpu/codegen/scalar_loop.h"

#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;
using Scope = NestBuilder::Scope;
using Binding = Scope::Binding;
using Bindings = std::vector<Binding>;

// What a loop or a conditional costs, up to the time between two looks for a stop.
Cost cost_of(Value x, std::span<const ScalarBody> plans) {
  Cost total = 0;
  for (size_t i = 0; i < plans.size(); ++i) {
    total += cost::kSimple + plans[i].cost;
    for (const auto& [id, inner] : plans[i].inner) total += cost_of(x->bodies[i].value(id), inner);
  }
  if (!x.is(Op::kWhile)) return total;
  const std::optional<int64_t> count = trip_count(x);
  return count ? std::min(total, cost::kBetweenStopChecks) * static_cast<double>(*count) : cost::kBetweenStopChecks;
}

class Writer {
 public:
  explicit Writer(NestBuilder& b) : b_(b), vir_(b.vir), spent_(vir_.variable(vir_.index(0))) {}

  void write_outermost(Value loop, std::span<const ScalarBody> plans) {
    Bindings state;
    for (int i = 0; const Shape& shape : loop->tuple) {
      Binding& part = state.emplace_back(Binding{.buffer = i, .is_written = !is_invariant(loop->bodies[1], i)});
      for (int64_t k = 0; is_held_as_scalars(shape) && k < shape.count(); ++k)
        part.elements.push_back(b_.read(i, shape, b_.flat_place(k)));
      // A table that never changes stays in memory, where a computed index finds an element at once.
      if (is_held_as_scalars(shape) && (part.is_written || shape.count() == 1)) part.buffer = -1;
      ++i;
    }
    state = run_loop(loop, plans, std::move(state));
    for (int i = 0; i < state.size(); ++i) {
      for (int64_t k = 0; state[i].is_written && k < state[i].elements.size(); ++k)
        b_.write(i, loop->tuple[i], b_.flat_place(k), state[i].elements[k]);
    }
  }

 private:
  // A variable's value that will not change with it.
  vir::Value snapshot(vir::Value x) { return x && vir_[x].op == vir::Op::kVariable ? vir_.variable(x) : x; }

  void make_variables(Binding& binding) {
    for (Element& x : binding.elements) x = {x.type, vir_.variable(x.value), x.imag ? vir_.variable(x.imag) : x.imag};
  }

  // All at once. Arrays in memory are in their places already.
  void assign(const Bindings& variables, const Bindings& values, const std::function<bool(size_t)>& changes) {
    std::vector<std::pair<vir::Value, vir::Value>> moves;
    for (size_t i = 0; i < variables.size(); ++i) {
      for (size_t k = 0; changes(i) && k < variables[i].elements.size(); ++k) {
        for (const auto part : {&Element::value, &Element::imag}) {
          const vir::Value to = variables[i].elements[k].*part, from = values[i].elements[k].*part;
          if (to.id != from.id) moves.emplace_back(to, snapshot(from));
        }
      }
    }
    for (const auto& [to, from] : moves) vir_.assign(to, from);
  }

  Bindings run_loop(Value loop, std::span<const ScalarBody> plans, Bindings state) {
    const Graph& step = loop->bodies[1];
    const auto changes = [&](size_t i) { return !is_invariant(step, i); };
    for (size_t i = 0; i < state.size(); ++i) {
      if (!changes(i) || state[i].elements.empty()) continue;
      state[i].buffer = -1;
      make_variables(state[i]);
    }
    const auto take_steps = [&] {
      vir_.break_unless(run_body(loop->bodies[0], plans[0], state)[0].elements[0].value);
      assign(state, run_body(step, plans[1], state), changes);
    };

    // Every loop counts its work in `spent_`. When that is enough, the innermost looks whether the run has been
    // stopped. If so it leaves the count as it is, and each loop around it then looks too.
    const auto enough = static_cast<int64_t>(cost::kBetweenStopChecks);
    vir_.begin_endless_loop();
    vir_.begin_loop(spent_, vir_.index(enough), 1 + static_cast<int64_t>(plans[0].cost + plans[1].cost));
    take_steps();
    vir_.end_loop();
    const vir::Value spent = vir_.splat_index(spent_, vir::Type::kI32);
    vir_.break_unless(vir_.less(vir_.bits(spent.type, enough - 1), spent));
    vir_.break_unless(vir_.is_running(spent_));
    vir_.assign(spent_, vir_.index(0));
    vir_.end_loop();
    return state;
  }

  Bindings run_branches(Value x, std::span<const ScalarBody> plans, const Bindings& operands) {
    const Element index = operands[0].elements[0];
    const Bindings arguments(operands.begin() + 1, operands.end());
    Bindings results;
    for (size_t i = 0; const Shape& shape : x->tuple) {
      if (is_held_as_scalars(shape)) {
        make_variables(results.emplace_back(Binding{std::vector(shape.count(), b_.elements.constant({shape.type}))}));
      } else {
        results.push_back(arguments[plans[0].homes[i]]);
      }
      ++i;
    }
    for (size_t i = 0; i < plans.size(); ++i) {
      // The last branch also takes every index that is out of range.
      const Element number = b_.elements.constant(Scalar::from_uint(ElementType::kU32, i));
      vir_.begin_block();
      vir_.break_unless(i + 1 < plans.size()
                            ? vir_.equal(index.value, number.value)
                            : b_.elements.compare({Direction::kGe}, {number.type, index.value}, number).value);
      assign(results, run_body(x->bodies[i], plans[i], arguments), [](size_t) { return true; });
      vir_.end_loop();
    }
    return results;
  }

  // Applies a dynamic-update-slice or a scatter to what holds its input.
  void update(Value x, Binding& array) {
    const Value updates = x.operand(x.is(Op::kScatter) ? 2 : 1);
    const Index start = x.is(Op::kScatter) ? Index() : b_.slice_start(x, 2, updates.sizes());
    Dims within(updates.rank());
    for (int64_t k = 0; k < updates.shape().count(); ++k, next_index(within, updates.sizes())) {
      Index index(within.begin(), within.end());
      for (size_t d = 0; d < start.size(); ++d) index[d].plus(start[d], 1);
      const NestBuilder::Place at = x.is(Op::kScatter) ? b_.scatter_target(x, index) : b_.place(x.sizes(), index);
      Element value = b_.get(updates, b_.flat_place(k));
      if (x.is(Op::kScatter)) {
        const Element old =
            array.elements.empty() ? b_.read(array.buffer, x.shape(), at, true) : b_.choose(array.elements, at.flat);
        value = b_.call(x->bodies[0], std::array{old, value})[0];
      }
      if (array.elements.empty()) b_.write(array.buffer, x.shape(), at, value);
      for (int64_t i = 0; Element & element : array.elements) {
        const vir::Value is_hit = vir_.both(at.guard, b_.is_within(at.flat - i++, 1));
        element = is_hit ? b_.elements.select(is_hit, value, element) : value;
      }
    }
  }

  // A large value must lie in memory as it is.
  Binding bind(Value x, const Scope& scope) {
    if (!is_held_as_scalars(x.shape())) {
      while (x.is(Op::kReshape)) x = x.operand(0);
      return *scope.binding_of(x);
    }
    if (const Binding* known = scope.binding_of(x)) return *known;
    Binding binding;
    for (int64_t k = 0; k < x.shape().count(); ++k) binding.elements.push_back(b_.get(x, b_.flat_place(k)));
    return binding;
  }

  Bindings run_body(const Graph& body, const ScalarBody& plan, Bindings arguments) {
    Scope scope{.parameters = std::move(arguments), .uses = count_uses(body)};
    scope.settled.resize(body.size());
    Scope* const outer = b_.enter(&scope);
    std::map<NodeId, Bindings> tuples;
    for (const NodeId id : plan.order) {
      const Value x = body.value(id);
      const bool is_small = is_held_as_scalars(x.shape());
      if (x->is_tuple) {
        Bindings operands;
        for (const Value operand : x.operands()) operands.push_back(bind(operand, scope));
        tuples[id] = x.is(Op::kWhile) ? run_loop(x, plan.inner.at(id), std::move(operands))
                                      : run_branches(x, plan.inner.at(id), operands);
      } else if (x.is(Op::kElement)) {
        scope.settled[id] = tuples.at(x->operands[0])[x->position()];
      } else if (x.is(Op::kScatter) || (x.is(Op::kDynamicUpdateSlice) && !is_small)) {
        Binding array = bind(x.operand(0), scope);
        if (is_small) array.buffer = -1;
        update(x, array);
        scope.settled[id] = std::move(array);
      } else if (is_small && family(x->op) != hlo::Family::kLeaf) {
        scope.settled[id] = bind(x, scope);
      }
    }
    Bindings results;
    for (const NodeId root : body.roots) results.push_back(bind(body.value(root), scope));
    b_.enter(outer);
    return results;
  }

  NestBuilder& b_;
  vir::Builder& vir_;
  const vir::Value spent_;
};

}  // namespace

Result<BoundNest> scalar_loop_nest(const NestContext& context, Value loop, std::span<const ScalarBody> bodies) {
  return build_nest(context, static_cast<int>(loop->tuple.size()), [&](NestBuilder& b) {
    b.nest.body.is_scalar = !context.machine.is_interpreted;
    // One that takes longer looks for a stop by itself, and its caller must look after each call.
    b.nest.cost = std::min(cost_of(loop, bodies), cost::kBetweenStopChecks);
    Writer(b).write_outermost(loop, bodies);
  });
}

}  // namespace canter::cpu
