#include "hlo/passes/loops.h"

#include <unordered_map>

#include "hlo/builder.h"
#include "hlo/match.h"

namespace canter::hlo {
namespace {

// Enough for the five rounds of threefry, which fuse to a kernel four times as fast as the loop.
constexpr int64_t kMaxUnrolledSteps = 8;
constexpr int64_t kMaxUnrolledNodes = 1000;

// A while node and the nodes that read its results.
struct Loop {
  Graph& graph;
  NodeId id;
  NodeIds elements;

  Node& node() const { return graph[id]; }
  Graph& condition() const { return node().bodies[0]; }
  Graph& step() const { return node().bodies[1]; }
  Value init(size_t i) const { return graph.value(node().operands[i]); }
};

// `edit` says whether it changed the loop's graph.
void for_each_loop(Graph& graph, bool (*edit)(const Loop&)) {
  std::unordered_map<NodeId, NodeIds> elements;
  NodeIds controls;
  for (const NodeId id : graph.ids()) {
    if (graph[id].op == Op::kElement) elements[graph[id].operands[0]].push_back(id);
    if (family(graph[id].op) == Family::kControl) controls.push_back(id);
  }
  bool changed = false;
  for (const NodeId id : controls) {
    for (Graph& body : graph[id].bodies) for_each_loop(body, edit);
    if (graph[id].op == Op::kWhile) changed |= edit({graph, id, elements[id]});
  }
  if (changed) graph.sweep();
}

void forward_invariants(const Loop& loop) {
  for (const NodeId element : loop.elements) {
    const int64_t i = loop.graph[element].position();
    if (is_invariant(loop.step(), i)) loop.graph.replace(element, loop.init(i).id());
  }
  for (size_t i = 0; i < loop.node().operands.size(); ++i) {
    const Value init = loop.init(i);
    const auto uniform = splat_value(init);
    if (!is_invariant(loop.step(), i) || (!uniform && !init.is(Op::kConstant))) continue;
    for (Graph& body : loop.node().bodies) {
      Builder b(body, init->span);
      const Value copy = uniform ? b.splat(*uniform, init.sizes()) : b.constant(init->as<Tensor>());
      // The parameter itself stays, unused, for the search for dead state to find.
      const auto redirect = [&](NodeIds& ids) { std::ranges::replace(ids, body.parameters()[i], copy.id()); };
      for (NodeId id = 0; id < body.size(); ++id) redirect(body[id].operands);
      redirect(body.roots);
    }
  }
  for (Graph& body : loop.node().bodies) body.sweep();
}

// The state that reaches the condition, a side effect or a result in use, through any number of steps.
std::vector<bool> needed_state(const Loop& loop) {
  const Graph& step = loop.step();
  std::vector<bool> needed(step.roots.size());
  std::vector<bool> reached(step.size());
  std::vector<NodeId> stack;
  const auto need = [&](size_t i) {
    if (!needed[i]) stack.push_back(step.roots[i]);
    needed[i] = true;
  };
  for (const NodeId element : loop.elements) {
    if (!loop.graph.is_replaced(element)) need(loop.graph[element].position());
  }
  const std::vector<uint32_t> condition_uses = count_uses(loop.condition());
  for (size_t i = 0; i < needed.size(); ++i) {
    if (condition_uses[loop.condition().parameters()[i]]) need(i);
  }
  for (NodeId id = 0; id < step.size(); ++id) {
    if (has_side_effect(step[id])) stack.push_back(id);
  }
  while (!stack.empty()) {
    const NodeId id = stack.back();
    stack.pop_back();
    if (reached[id]) continue;
    reached[id] = true;
    if (step[id].op == Op::kParameter) need(step[id].position());
    stack.insert(stack.end(), step[id].operands.begin(), step[id].operands.end());
  }
  return needed;
}

bool trim(const Loop& loop) {
  forward_invariants(loop);
  const std::vector<bool> needed = needed_state(loop);
  Node& node = loop.node();
  for (size_t i = needed.size(); i-- > 0;) {
    if (needed[i]) continue;
    node.operands.erase(node.operands.begin() + i);
    node.tuple.erase(node.tuple.begin() + static_cast<ptrdiff_t>(i));
    loop.step().roots.erase(loop.step().roots.begin() + i);
    for (Graph& body : node.bodies) body.remove_parameter(i);
    for (const NodeId element : loop.elements) {
      Node& later = loop.graph[element];
      if (later.position() > i) later.attributes = Position{later.position() - 1};
    }
  }
  for (Graph& body : node.bodies) body.sweep();
  return true;
}

bool unroll(const Loop& loop) {
  const Graph& step = loop.step();
  const auto steps = trip_count(loop.graph.value(loop.id));
  if (!steps || *steps > kMaxUnrolledSteps || has_side_effect(loop.node())) return false;
  if (*steps > 1) {
    if (*steps * step.size() > kMaxUnrolledNodes) return false;
    for (NodeId id = 0; id < step.size(); ++id) {
      if (!is_formula(step[id].op)) return false;
    }
  }
  Builder b(loop.graph);
  Values state = loop.graph.value(loop.id).operands();
  for (int64_t i = 0; i < *steps; ++i) state = b.inline_graph(step, state);
  for (const NodeId element : loop.elements) loop.graph.replace(element, state[loop.graph[element].position()].id());
  return true;
}

// For each node of a loop's step: whether it is the same in every step, and no larger than what it is made from.
std::vector<bool> find_hoistable(const Graph& step) {
  std::vector<bool> invariant(step.size());
  std::vector<bool> hoistable(step.size());
  std::vector<int64_t> source_count(step.size());  // The elements of the largest array behind a node.
  for (NodeId id = 0; id < step.size(); ++id) {
    const Node& node = step[id];
    const Family kind = family(node.op);
    if (kind == Family::kLeaf) {
      invariant[id] = node.op != Op::kParameter || is_invariant(step, node.position());
      source_count[id] = node.op == Op::kIota ? 1 : node.shape.count();
      continue;
    }
    invariant[id] = kind != Family::kControl && !node.is_tuple &&
                    std::ranges::all_of(node.operands, [&](NodeId operand) { return invariant[operand]; });
    for (const NodeId operand : node.operands) source_count[id] = std::max(source_count[id], source_count[operand]);
    if (kind == Family::kCompute) source_count[id] = node.shape.count();
    // A view costs nothing where it is, and a wider copy of weights costs more to read than to make again.
    const bool widens = node.op == Op::kConvert && node.shape.bytes() > step[node.operands[0]].shape.bytes();
    hoistable[id] = invariant[id] && kind != Family::kView && !widens && node.shape.count() <= source_count[id];
  }
  return hoistable;
}

bool hoist(const Loop& loop) {
  Graph& step = loop.step();
  const NodeId size = step.size();
  const std::vector<bool> hoistable = find_hoistable(step);
  // `inside` is what the loop still computes; `outside` is what the hoisted values need.
  std::vector<bool> inside(size);
  std::vector<bool> outside(size);
  for (const NodeId root : step.roots) inside[root] = true;
  for (NodeId id = size; id-- > 0;) {
    if (has_side_effect(step[id])) inside[id] = true;
    if (inside[id] && hoistable[id]) outside[id] = true;
    for (const NodeId operand : step[id].operands) {
      if (inside[id] && !hoistable[id]) inside[operand] = true;
      if (outside[id]) outside[operand] = true;
    }
  }
  if (std::ranges::count(outside, true) == 0) return false;

  Builder b(loop.graph);
  std::vector<Value> copies(size);
  for (NodeId id = 0; id < size; ++id) {
    if (!outside[id]) continue;
    Values operands;
    for (const NodeId operand : step[id].operands) operands.push_back(copies[operand]);
    copies[id] = step[id].op == Op::kParameter ? loop.init(step[id].position()) : b.add(step[id], operands);
    if (!inside[id] || !hoistable[id]) continue;
    loop.node().operands.push_back(copies[id].id());
    loop.node().tuple.push_back(step[id].shape);
    loop.condition().add_parameter(step[id].shape);
    step.roots.push_back(step.add_parameter(step[id].shape));
    step.replace(id, step.roots.back());
  }
  for (Graph& body : loop.node().bodies) body.sweep();
  return trim(loop);
}

}  // namespace

Status trim_loop_state(Module& module, const PassOptions&) {
  for_each_loop(module.entry(), trim);
  return {};
}

Status unroll_loops(Module& module, const PassOptions&) {
  for_each_loop(module.entry(), unroll);
  return {};
}

Status hoist_invariants(Module& module, const PassOptions&) {
  for_each_loop(module.entry(), hoist);
  return {};
}

}  // namespace canter::hlo
