#include "graph/order.h"

#include <unordered_map>

#include "graph/formula.h"

namespace canter::graph {
namespace {

constexpr size_t kMaxShown = 12, kDone = SIZE_MAX;

struct Visit {
  const Node* node;
  size_t next_input = 0;
};

// Each of `path` reads the next, and the last reads the first.
Status cycle(std::span<const Visit> path) {
  std::string text = in_quotes(path[0].node->id);
  for (size_t i = 1; i < path.size() && i <= kMaxShown; ++i) text += " -> " + in_quotes(path[path.size() - i].node->id);
  if (path.size() > kMaxShown + 1) text += fmt::format(" -> {} more", path.size() - kMaxShown - 1);
  return error("the graph has a cycle: {} -> {}", text, in_quotes(path[0].node->id));
}

}  // namespace

std::string title(const Node& node) {
  const std::string op = in_quotes(node.op);
  return fmt::format("node {} ({})", in_quotes(node.id), op.substr(1, op.size() - 2));
}

Order sort_nodes(const ComputeGraph& graph, std::span<const Node* const> roots) {
  Order order;
  std::unordered_map<const Node*, size_t> depths;  // On the path, or kDone.
  std::vector<Visit> path;
  for (const Node* root : roots) {
    if (depths.emplace(root, 0).second) path.push_back({root});
    while (!path.empty()) {
      const Node& node = *path.back().node;
      const size_t i = path.back().next_input++;
      if (i == node.inputs.size()) {
        depths[&node] = kDone;
        order.nodes.push_back(&node);
        path.pop_back();
        continue;
      }
      const std::string& id = node.inputs[i].node;
      if (id.empty()) continue;
      const Node* source = graph.find(id);
      if (!source) {
        order.flaws.merge(
            error("{} has a dangling input: its input {} is {}, which nothing gives", title(node), i, in_quotes(id)));
      } else if (const auto [seen, is_new] = depths.emplace(source, path.size()); is_new) {
        path.push_back({source});
      } else if (seen->second != kDone && (i == 0 || node.inputs[i - 1].node != id)) {
        order.flaws.merge(cycle(std::span(path).subspan(seen->second)));
      }
    }
  }
  return order;
}

}  // namespace canter::graph
