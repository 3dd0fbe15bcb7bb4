// Decides whether a loop can be scalar code, and in which order.

#include <algorithm>

#include "cpu/codegen/scalar_loop.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Family;
using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;

// A step of more scalar code than this is slower than the dozen vectorized kernels that it would replace.
constexpr Cost kMaxStepCost = 12 * cost::kKernelStart;
constexpr int64_t kNoHome = -1;

bool is_small(Value x) { return is_held_as_scalars(x.shape()); }

std::optional<std::vector<ScalarBody>> plan_bodies(Value x, Cost& budget);

class BodyPlanner {
 public:
  BodyPlanner(const Graph& body, Cost& budget) : body_(body), budget_(budget), nodes_(body.size()) {}

  std::optional<ScalarBody> run() && {
    for (const NodeId id : body_.ids()) {
      if (!admit(body_.value(id))) return std::nullopt;
    }
    for (const NodeId root : body_.roots) {
      const State& state = nodes_[root];
      const bool is_large = !is_small(body_.value(root));
      if (is_large && (state.home == kNoHome || nodes_[state.array].updater != hlo::kNoNode)) return std::nullopt;
      plan_.homes.push_back(state.home);
    }
    for (const NodeId id : body_.ids()) {
      if (!put_in_order(id)) return std::nullopt;
      // Memory that is not handed back must not change, since the caller may still need it.
      const State& state = nodes_[id];
      if (state.updater != hlo::kNoNode && !plan_.homes.contains(state.home)) return std::nullopt;
    }
    return std::move(plan_);
  }

 private:
  struct State {
    // For a large array or a view of one: the node whose value is in memory, and if its elements are in the same order,
    // the parameter whose memory that is.
    NodeId array = hlo::kNoNode;
    int64_t home = kNoHome;
    // For such a node: what reads it, and the one node that may overwrite it.
    hlo::NodeIds readers;
    NodeId updater = hlo::kNoNode;
    enum class Visit : uint8_t { kNot, kBegun, kDone } visit = Visit::kNot;
  };

  bool spend(int64_t instructions) {
    const Cost cost = cost::kSimple * static_cast<double>(instructions);
    plan_.cost += cost;
    return (budget_ -= cost) >= 0;
  }

  // Makes `x` the only node that looks at `operand` while it changes that.
  bool claim(Value x, Value operand) {
    const State& state = nodes_[operand.id()];
    if (state.home == kNoHome || std::exchange(nodes_[state.array].updater, x.id()) != hlo::kNoNode) return false;
    return std::ranges::count(nodes_[state.array].readers, x.id()) == 1;
  }

  bool admit_control(Value x) {
    std::optional<std::vector<ScalarBody>> bodies = plan_bodies(x, budget_);
    if (!bodies) return false;
    const size_t first = x.is(Op::kConditional);
    for (size_t i = first; i < x->operands.size(); ++i) {
      if (!is_small(x.operand(i)) && nodes_[x->operands[i]].home == kNoHome) return false;
    }
    for (size_t i = 0; const int64_t home : bodies->back().homes) {
      const bool is_unchanged = x.is(Op::kWhile) && is_invariant(x->bodies[1], i);
      if (home != kNoHome && !is_unchanged && !claim(x, x.operand(first + home))) return false;
      ++i;
    }
    plan_.inner[x.id()] = *std::move(bodies);
    return true;
  }

  void admit_element(Value x) {
    const Value tuple = x.operand(0);
    const int64_t home = plan_.inner.at(tuple.id()).back().homes[x->position()];
    if (home == kNoHome) return;
    const State& source = nodes_[tuple->operands[home + tuple.is(Op::kConditional)]];
    nodes_[x.id()].array = nodes_[source.array].updater == tuple.id() ? x.id() : source.array;
    nodes_[x.id()].home = source.home;
  }

  // A scatter rounds at each step, and so needs no wider totals, only if it has a few windows.
  bool admit_update(Value x) {
    const Value update = x.operand(x.is(Op::kScatter) ? 2 : 1);
    if (!is_small(update)) return false;
    if (x.is(Op::kScatter) && (!is_small(x.operand(1)) || scatter_terms(x->indexing(), update.sizes()) > 1))
      return false;
    const int64_t each = x.is(Op::kScatter) ? x->bodies[0].size() : 1;
    if (is_small(x)) return spend(x.shape().count() * (x.is(Op::kScatter) ? update.shape().count() + each : 1));
    nodes_[x.id()].array = x.id();
    nodes_[x.id()].home = nodes_[x->operands[0]].home;
    return claim(x, x.operand(0)) && spend(update.shape().count() * each);
  }

  bool admit(Value x) {
    State& state = nodes_[x.id()];
    const Family kind = family(x->op);
    const bool is_large_view = kind == Family::kView && !is_small(x);
    for (const NodeId operand : x->operands) {
      if (nodes_[operand].array != hlo::kNoNode && !is_large_view)
        nodes_[nodes_[operand].array].readers.push_back(x.id());
    }
    if (x.is(Op::kWhile) || x.is(Op::kConditional)) return admit_control(x);
    if (x->is_tuple || x.shape().bytes() == 0) return false;
    if (x.is(Op::kElement)) return admit_element(x), true;
    if (x.is(Op::kScatter) || x.is(Op::kDynamicUpdateSlice)) return admit_update(x);
    if (x.is(Op::kReduce)) return is_small(x.operand(0)) && spend(x.operand(0).shape().count());
    if (is_small(x))
      return is_per_element(x->op) &&
             spend(kind == Family::kElementwise || kind == Family::kMove ? x.shape().count() : 1);
    if (x.is(Op::kParameter)) state = {x.id(), x->position()};
    if (is_large_view)
      state = {nodes_[x->operands[0]].array, x.is(Op::kReshape) ? nodes_[x->operands[0]].home : kNoHome};
    return (kind == Family::kLeaf || is_large_view) && spend(1);
  }

  // Fails if a reader of an old array needs what comes after its update.
  bool put_in_order(NodeId id) {
    using enum State::Visit;
    if (nodes_[id].visit != kNot) return nodes_[id].visit == kDone;
    nodes_[id].visit = kBegun;
    for (const NodeId operand : body_[id].operands) {
      if (!put_in_order(operand)) return false;
      const NodeId array = nodes_[operand].array;
      if (array == hlo::kNoNode || nodes_[array].updater != id) continue;
      for (const NodeId reader : nodes_[array].readers) {
        if (reader != id && !put_in_order(reader)) return false;
      }
    }
    nodes_[id].visit = kDone;
    plan_.order.push_back(id);
    return true;
  }

  const Graph& body_;
  Cost& budget_;
  std::vector<State> nodes_;
  ScalarBody plan_;
};

// A large result must stay in the memory of one argument: for a loop, that which it replaces.
std::optional<std::vector<ScalarBody>> plan_bodies(Value x, Cost& budget) {
  std::vector<ScalarBody> plans;
  for (const Graph& body : x->bodies) {
    std::optional<ScalarBody> plan =
        cost::kSimple * body.size() <= budget ? BodyPlanner(body, budget).run() : std::nullopt;
    if (!plan) return std::nullopt;
    plans.push_back(*std::move(plan));
  }
  const Dims& homes = plans.back().homes;
  const auto is_in_place = [&](int64_t i) { return homes[i] == kNoHome || homes[i] == i; };
  const auto agrees = [&](const ScalarBody& plan) { return plan.homes == homes; };
  const bool fits =
      x.is(Op::kWhile) ? std::ranges::all_of(iota_dims(homes.size()), is_in_place) : std::ranges::all_of(plans, agrees);
  return fits ? std::optional(std::move(plans)) : std::nullopt;
}

}  // namespace

std::optional<std::vector<ScalarBody>> plan_scalar_loop(Value loop) {
  Cost budget = kMaxStepCost;
  return plan_bodies(loop, budget);
}

}  // namespace canter::cpu
