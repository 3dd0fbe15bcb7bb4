#include "hlo/graph.h"

#include <algorithm>
#include <numeric>

namespace canter::hlo {

Values Value::operands() const {
  Values values;
  for (const NodeId id : (*this)->operands) values.push_back(graph_->value(id));
  return values;
}

std::vector<Shape> shapes_of(ValuesView values) {
  std::vector<Shape> shapes;
  for (const Value value : values) shapes.push_back(value.shape());
  return shapes;
}

Graph::Graph(const Graph& other) : roots(other.roots), forward_(other.forward_), parameters_(other.parameters_) {
  nodes_.reserve(other.size());
  for (const Node* node : other.nodes_) nodes_.push_back(pool_.add(Node(*node)));
}

NodeId Graph::add(Node node) {
  const NodeId id = size();
  nodes_.push_back(pool_.add(std::move(node)));
  forward_.push_back(id);
  return id;
}

NodeId Graph::add_parameter(Shape shape) {
  parameters_.push_back(
      add({.op = Op::kParameter, .shape = std::move(shape), .attributes = Position{std::ssize(parameters_)}}));
  return parameters_.back();
}

void Graph::remove_parameter(size_t index) {
  parameters_.erase(parameters_.begin() + index);
  for (; index < parameters_.size(); ++index)
    (*this)[parameters_[index]].attributes = Position{static_cast<int64_t>(index)};
}

void Graph::sweep() {
  std::vector<NodeId> order(size());
  std::iota(order.begin(), order.end(), 0);
  sweep(order);
}

// It searches a copy of the wiring, which stays in the cache where the nodes of a large graph do not.
void Graph::sweep(std::span<const NodeId> order) {
  std::vector<bool> live(size());
  std::vector<NodeId> stack;
  const auto mark = [&](NodeId id) {
    if (live[id]) return;
    live[id] = true;
    stack.push_back(id);
  };
  std::vector<NodeId> wiring;
  std::vector<size_t> starts(size() + 1);
  const auto operands_of = [&](NodeId id) {
    return std::span(wiring).subspan(starts[id], starts[id + 1] - starts[id]);
  };
  for (const NodeId id : ids()) {
    if (!is_replaced(id)) {
      const Node& node = (*this)[id];
      wiring.insert(wiring.end(), node.operands.begin(), node.operands.end());
      if (has_side_effect(node)) mark(id);
    }
    starts[id + 1] = wiring.size();
  }
  for (NodeId& root : roots) mark(root = resolve(root));
  for (const NodeId id : parameters_) mark(id);
  while (!stack.empty()) {
    const NodeId id = stack.back();
    stack.pop_back();
    for (NodeId& operand : operands_of(id)) mark(operand = resolve(operand));
  }

  std::vector<NodeId> renamed(size(), kNoNode);
  std::vector<Node*> kept;
  kept.reserve(size());
  const auto place = [&](NodeId id) {
    for (stack.push_back(id); !stack.empty();) {
      const NodeId top = stack.back();
      if (renamed[top] == kNoNode) {
        const std::span<const NodeId> operands = operands_of(top);
        for (size_t i = operands.size(); i-- > 0;) {
          if (renamed[operands[i]] == kNoNode) stack.push_back(operands[i]);
        }
        if (stack.back() != top) continue;
        renamed[top] = kept.size();
        kept.push_back(nodes_[top]);
      }
      stack.pop_back();
    }
  };
  for (const NodeId id : parameters_) place(id);
  for (NodeId target : order) {
    while (target != kNoNode && is_replaced(target)) target = forward_[target];
    if (target != kNoNode && live[target]) place(target);
  }
  if (kept == nodes_ && std::ranges::none_of(parameters_, [&](NodeId id) { return is_replaced(id); })) return;

  // From the last, so that new nodes fill the gaps from the first.
  for (const NodeId id : ids_backward()) {
    if (live[id]) {
      std::ranges::transform(operands_of(id), (*this)[id].operands.begin(), [&](NodeId old) { return renamed[old]; });
    } else {
      pool_.release(nodes_[id]);
    }
  }
  for (NodeId& root : roots) root = renamed[root];
  for (NodeId& parameter : parameters_) parameter = renamed[parameter];
  nodes_ = std::move(kept);
  forward_.resize(size());
  std::iota(forward_.begin(), forward_.end(), 0);
}

bool operator==(const Graph& a, const Graph& b) {
  return a.roots == b.roots && std::ranges::equal(a.nodes_, b.nodes_, [](const auto& x, const auto& y) {
           return x->operands == y->operands && same_operation(*x, *y);
         });
}

bool has_side_effect(const Node& node) {
  if (node.op == Op::kCustomCall) return node.as<CustomCall>().has_side_effect;
  if (node.op == Op::kSharding) return node.as<ShardingConstraint>().group != 0;
  if (node.op != Op::kWhile && node.op != Op::kConditional && node.op != Op::kManual) return node.op == Op::kCall;
  for (const Graph& body : node.bodies) {
    for (NodeId id = 0; id < body.size(); ++id) {
      if (!body.is_replaced(id) && has_side_effect(body[id])) return true;
    }
  }
  return false;
}

bool same_operation(const Node& a, const Node& b) {
  return a.op == b.op && a.shape == b.shape && a.tuple == b.tuple && a.attributes == b.attributes &&
         a.bodies == b.bodies;
}

std::vector<uint32_t> count_uses(const Graph& graph) {
  std::vector<uint32_t> uses(graph.size());
  for (const NodeId id : graph.ids()) {
    for (const NodeId operand : graph[id].operands) ++uses[operand];
  }
  for (const NodeId root : graph.roots) ++uses[root];
  return uses;
}

}  // namespace canter::hlo
