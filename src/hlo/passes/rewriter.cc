#include "hlo/passes/rewriter.h"

#include <array>
#include <bit>
#include <unordered_map>

#include "base/limits.h"

namespace canter::hlo {
namespace {

// A rule's new nodes are rewritten at once, and so on. Rules that make progress stay far below this depth.
constexpr size_t kMaxDepth = 200;

using RuleIndex = std::array<SmallVector<const Rule*, 8>, kOpCount>;

// In an order that is the same for x * y and y * x. If those two stayed apart, only one might be fused into a sum, and
// their difference would not be zero.
NodeIds canonical_operands(const Node& node) {
  NodeIds operands = node.operands;
  if ((node.op == Op::kAdd || node.op == Op::kMultiply) && operands[0] > operands[1])
    std::swap(operands[0], operands[1]);
  return operands;
}

uint64_t hash_of(const Node& node) {
  uint64_t hash = static_cast<uint64_t>(node.op) * 256 + static_cast<uint64_t>(node.shape.type);
  const auto mix = [&](uint64_t word) { hash = ((hash ^ (hash >> 29)) + word) * 0x9E3779B97F4A7C15; };
  if (const auto* position = node.attributes.find<Position>()) mix(position->index);
  if (const auto* along = node.attributes.find<Along>()) mix(along->dimension);
  for (const NodeId operand : canonical_operands(node)) mix(operand);
  for (const int64_t size : node.shape.dims) mix(size);
  if (node.op == Op::kSlice) std::ranges::for_each(node.as<SliceBounds>().starts, mix);
  if (node.op == Op::kConstant) {
    // A sample from end to end tells most constants apart without reading large ones whole.
    const Tensor& literal = node.as<Tensor>();
    for (int64_t i = literal.count() - 1; i >= 0; i -= literal.count() / 16 + 1) mix(literal.get(i).bits);
  }
  return hash;
}

// What a node owns lies elsewhere in memory, and in a large graph is not in the cache.
void prefetch_parts(const Node& node) {
  if (!node.bodies.empty()) __builtin_prefetch(node.bodies.data());
  node.attributes.prefetch();
}

class Driver final : public Rewriter {
 public:
  Driver(Graph& graph, const RuleIndex& rules, const PassOptions& options)
      : Rewriter(graph),
        rules_(rules),
        options_(options),
        uses_(graph.size()),
        originals_(graph.size()),
        first_users_(graph.size(), kNoNode) {
    for (const NodeId id : graph.ids()) {
      if (graph[id].op == Op::kElement) used_elements_[graph[id].operands[0]].push_back(graph[id].position());
      for (const NodeId operand : graph[id].operands) ++uses_[operand];
    }
    for (const NodeId root : graph.roots) ++uses_[root];
  }

  Status run() {
    for (const NodeId id : graph().ids()) {
      constexpr NodeId kAhead = 4;  // Visiting these takes about as long as a read from memory.
      if (id + kAhead < originals_) prefetch_parts(graph()[id + kAhead]);
      CANTER_TRY(visit(id));
    }
    graph().sweep();
    return {};
  }

  bool has_uses(Value x, uint32_t count) const override { return x.id() < originals_ && uses_[x.id()] == count; }
  bool uses_element(Value tuple, int64_t i) const override {
    const auto found = used_elements_.find(tuple.id());
    return found == used_elements_.end() || found->second.contains(i);
  }
  size_t depth() const override { return active_.size(); }

 private:
  Status visit_range(NodeId begin, NodeId end) {
    for (NodeId id = begin; id < end; ++id) CANTER_TRY(visit(id));
    return {};
  }

  Status visit(NodeId id) {
    Node& node = graph()[id];
    if (node.op == Op::kParameter) return {};
    // A rule may widen an array, or spell out all the terms of a dot.
    if (!checked_bytes(node.shape))
      return error("this needs a temporary {}, which is {}", to_string(node.shape), kTooLarge).at(node.span);
    if (node.op == Op::kElement) {
      if (const auto found = replaced_tuples_.find(node.operands[0]); found != replaced_tuples_.end()) {
        replace(id, found->second[node.position()].id());
        return {};
      }
    }
    for (NodeId& operand : node.operands) operand = graph().resolve(operand);
    for (Graph& body : node.bodies) {
      const bool is_one_op = body.size() <= body.parameters().size() + 1 && family(node.op) != Family::kControl;
      if (!is_one_op) CANTER_TRY(Driver(body, rules_, options_).run());
    }

    for (const Rule* rule : rules_[static_cast<size_t>(node.op)]) {
      if (options_.admits && !options_.admits(rule->name, node)) continue;
      const NodeId first_new = graph().size();
      span = node.span;
      const Values results = rule->apply(*this, Value(graph(), id));
      if (results.empty()) continue;

      if (options_.on_rewrite) options_.on_rewrite(rule->name);
      active_.push_back(rule);
      if (active_.size() > kMaxDepth) {
        return error("the rules {} and {} do not settle", rule->name, active_[kMaxDepth - 1]->name).at(node.span);
      }
      CANTER_TRY(visit_range(first_new, graph().size()));
      active_.pop_back();
      if (node.is_tuple) {
        replaced_tuples_[id] = results;
        graph().erase(id);
      } else {
        replace(id, results[0].id());
      }
      return {};
    }
    merge_with_equal(id);
    return {};
  }

  void replace(NodeId from, NodeId to) {
    to = graph().resolve(to);
    if (to < originals_) uses_[to] += from < originals_ ? uses_[from] : 2;
    graph().replace(from, to);
  }

  bool are_equal(NodeId a, NodeId b) {
    return graph()[a].op == graph()[b].op && canonical_operands(graph()[a]) == canonical_operands(graph()[b]) &&
           same_operation(graph()[a], graph()[b]);
  }

  void merge_with_equal(NodeId id) {
    const Node& node = graph()[id];
    if (has_side_effect(node)) return;
    // Most nodes are the first user of their latest operand, and so need no place in the table, which in a large graph
    // would be a cache miss each.
    if (!node.operands.empty()) {
      first_users_.resize(graph().size(), kNoNode);
      NodeId& first = first_users_[std::ranges::max(node.operands)];
      if (first == kNoNode) {
        first = id;
        return;
      }
      if (are_equal(first, id)) return replace(id, first);
    }
    if (2 * (seen_count_ + 1) > seen_.size()) grow_table();
    const auto hash = static_cast<uint32_t>(hash_of(node) >> 32);
    for (size_t at = hash;; ++at) {
      Seen& slot = seen_[at & (seen_.size() - 1)];
      if (slot.id == kNoNode) {
        slot = {hash, id};
        ++seen_count_;
        return;
      }
      if (slot.hash == hash && are_equal(slot.id, id)) {
        replace(id, slot.id);
        return;
      }
    }
  }

  void grow_table() {
    std::vector<Seen> old(std::max<size_t>(std::bit_ceil(originals_ / 4 + 2), 2 * seen_.size()));
    old.swap(seen_);
    for (const Seen entry : old) {
      if (entry.id == kNoNode) continue;
      size_t at = entry.hash;
      while (seen_[at & (seen_.size() - 1)].id != kNoNode) ++at;
      seen_[at & (seen_.size() - 1)] = entry;
    }
  }

  struct Seen {
    uint32_t hash = 0;
    NodeId id = kNoNode;
  };

  const RuleIndex& rules_;
  const PassOptions& options_;
  std::vector<uint32_t> uses_;
  const NodeId originals_;
  std::vector<NodeId> first_users_;  // By node: the first settled one whose latest operand it is.
  std::unordered_map<NodeId, Dims> used_elements_;
  std::unordered_map<NodeId, Values> replaced_tuples_;
  std::vector<const Rule*> active_;
  std::vector<Seen> seen_;  // An open-addressed set of the other settled nodes.
  size_t seen_count_ = 0;
};

}  // namespace

Status rewrite(Graph& graph, std::span<const Rule> rules, const PassOptions& options) {
  RuleIndex index;
  for (const Rule& rule : rules) {
    if (options.exact && rule.numerics != Numerics::kExact) continue;
    for (size_t op = 0; op < kOpCount; ++op) {
      if (rule.ops.contains(static_cast<Op>(op))) index[op].push_back(&rule);
    }
  }
  return Driver(graph, index, options).run();
}

}  // namespace canter::hlo
