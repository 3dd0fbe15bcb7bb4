#include "cpu/plan/call_sites.h"

#include <deque>

namespace canter::cpu {
namespace {

// Functions that each call the next twice double the copies at every level. Past this many nodes, about 400 MB, the
// remaining calls share their functions.
constexpr int64_t kMaxCopiedNodes = 2'000'000;

class Marker {
 public:
  explicit Marker(hlo::Module& module) : module_(module) {}

  CallSites run() && {
    hlo::Graph& entry = module_.entry();
    visit(entry, std::nullopt);
    // The copies grow in number as they are visited.
    for (size_t i = 0; i < copies_.size(); ++i) visit(copies_[i].function.graph, copies_[i].call);
    for (Copy& copy : copies_) module_.functions.push_back(std::move(copy.function));
    return std::move(sites_);
  }

 private:
  struct Copy {
    hlo::Function function;
    CallSites::Number call;
  };

  static int64_t count_nodes(const hlo::Graph& graph) {
    int64_t count = graph.size();
    for (const hlo::NodeId id : graph.ids()) {
      for (const hlo::Graph& body : graph[id].bodies) count += count_nodes(body);
    }
    return count;
  }

  void visit(hlo::Graph& graph, std::optional<CallSites::Number> call) {
    for (const hlo::NodeId id : graph.ids()) {
      hlo::Node& node = graph[id];
      if (call) node.span = CallSites::within(*call, node.span);
      for (hlo::Graph& body : node.bodies) visit(body, call);
      if (node.op != hlo::Op::kCall || copied_nodes_ > kMaxCopiedNodes) continue;
      const hlo::Function& callee = module_.functions[node.as<hlo::Callee>().function];
      copied_nodes_ += 1 + count_nodes(callee.graph);
      node.attributes = hlo::Callee{std::ssize(module_.functions) + std::ssize(copies_)};
      copies_.push_back({callee, sites_.add(node.span)});
    }
  }

  hlo::Module& module_;
  std::deque<Copy> copies_;
  int64_t copied_nodes_ = 0;
  CallSites sites_;
};

}  // namespace

CallSites mark_call_sites(hlo::Module& module) { return Marker(module).run(); }

}  // namespace canter::cpu
