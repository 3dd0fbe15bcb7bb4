#include "hlo/passes/inline_calls.h"

#include <unordered_map>

#include "hlo/builder.h"

namespace canter::hlo {
namespace {

// Functions that each call the next twice double the program at every level.
constexpr int64_t kMaxNodes = 20'000'000;
constexpr int kMaxDepth = 512;

class Inliner {
 public:
  explicit Inliner(const Module& module) : module_(module), sizes_(module.functions.size(), -1) {}

  // The nodes that a graph will have, found before any memory is spent on them.
  Result<int64_t> measure(const Graph& graph, int depth) {
    int64_t size = graph.size();
    for (const NodeId id : graph.ids()) {
      const Node& node = graph[id];
      if (depth > kMaxDepth) return error("calls and regions nest more than {} deep", kMaxDepth).at(node.span);
      for (const Graph& body : node.bodies) {
        CANTER_ASSIGN(const int64_t inner, measure(body, depth + 1));
        size += inner;
      }
      if (node.op == Op::kCall) {
        const int64_t callee = node.as<Callee>().function;
        if (sizes_[callee] < 0) {
          CANTER_ASSIGN(sizes_[callee], measure(module_.functions[callee].graph, depth + 1));
        }
        size += sizes_[callee];
      }
      if (size > kMaxNodes)
        return error("with its calls inlined, the program has over {} ops", kMaxNodes).at(node.span);
    }
    return size;
  }

  // A function's nodes stand where its call stood, so that side effects keep their order. Returns whether there were
  // calls, in bodies too: a loop may have been live only for their sake.
  bool expand_in_place(Graph& graph) {
    bool changed = false;
    std::vector<NodeId> order;
    std::unordered_map<NodeId, NodeIds> returned;
    for (const NodeId id : graph.ids()) {
      Node& node = graph[id];
      order.push_back(id);
      for (Graph& body : node.bodies) changed |= expand_in_place(body);
      if (node.op == Op::kCall) {
        changed = true;
        NodeId added = graph.size();
        returned[id] = copy(module_.functions[node.as<Callee>().function].graph, node.operands, graph);
        for (; added < graph.size(); ++added) order.push_back(added);
        graph.erase(id);
      } else if (node.op == Op::kElement && graph[node.operands[0]].op == Op::kCall) {
        graph.replace(id, graph.resolve(returned[node.operands[0]][node.position()]));
      }
    }
    if (changed) graph.sweep(order);
    return changed;
  }

 private:
  NodeIds copy(const Graph& from, const NodeIds& arguments, Graph& to) {
    std::vector<NodeId> copies(from.size());  // For a call, where its results begin in `returned`.
    NodeIds returned;
    const auto copies_of = [&](NodeIds ids) {
      for (NodeId& id : ids) id = copies[id];
      return ids;
    };
    for (NodeId id = 0; id < from.size(); ++id) {
      const Node& node = from[id];
      if (node.op == Op::kParameter) {
        copies[id] = arguments[node.position()];
      } else if (node.op == Op::kCall) {
        copies[id] = returned.size();
        returned.append(copy(module_.functions[node.as<Callee>().function].graph, copies_of(node.operands), to));
      } else if (node.op == Op::kElement && from[node.operands[0]].op == Op::kCall) {
        copies[id] = returned[copies[node.operands[0]] + node.position()];
      } else {
        Node& added = to[copies[id] = to.add(node)];
        added.operands = copies_of(node.operands);
        for (Graph& body : added.bodies) expand_in_place(body);
      }
    }
    return copies_of(from.roots);
  }

  const Module& module_;
  std::vector<int64_t> sizes_;
};

}  // namespace

Status inline_calls(Module& module, const PassOptions&) {
  Inliner inliner(module);
  CANTER_TRY(inliner.measure(module.entry(), 0).status());
  inliner.expand_in_place(module.entry());
  module.functions.resize(1);
  return {};
}

}  // namespace canter::hlo
