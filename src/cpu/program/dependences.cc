#include "cpu/program/dependences.h"

#include <algorithm>
#include <map>

namespace canter::cpu {
namespace {

constexpr int kNobody = -1;

// Who has used each byte, of the steps so far.
class Uses {
 public:
  Uses(const Program& program, runtime::TaskGraph& graph) : program_(program), graph_(graph) {}

  void add(int task, BufferId buffer, bool writes) {
    const auto [root, begin] = program_.root_of(buffer);
    const int64_t bytes = program_.buffers[buffer].bytes;
    const Buffer::Kind kind = program_.buffers[root].kind;
    if (bytes == 0 || kind == Buffer::Kind::kConstant || kind == Buffer::Kind::kTiles) return;
    const auto first = cut_at({root, begin}), end = cut_at({root, begin + bytes});
    for (auto stretch = first; stretch != end; ++stretch) {
      auto& [writer, readers] = stretch->second;
      if (writer != kNobody) graph_.order(writer, task);
      if (writes) {
        for (const int reader : readers) graph_.order(reader, task);
      } else if (readers.empty() || readers.back() != task) {
        readers.push_back(task);
      }
    }
    if (!writes) return;
    stretches_.erase(std::next(first), end);
    first->second = {task};
  }

 private:
  using Address = std::pair<BufferId, int64_t>;
  struct Users {
    int writer = kNobody;
    SmallVector<int, 4> readers;  // Since then.
  };

  // The stretch that begins at an address. The last one in each buffer has no users.
  std::map<Address, Users>::iterator cut_at(Address address) {
    const auto next = stretches_.lower_bound(address);
    if (next != stretches_.end() && next->first == address) return next;
    return stretches_.emplace_hint(next, address, next == stretches_.begin() ? Users() : std::prev(next)->second);
  }

  const Program& program_;
  runtime::TaskGraph& graph_;
  std::map<Address, Users> stretches_;  // Each ends where the next begins.
};

}  // namespace

runtime::TaskGraph find_dependences(const Program& program, std::span<const Step> steps) {
  runtime::TaskGraph graph;
  graph.tasks.resize(steps.size());
  Uses uses(program, graph);
  int last_on_caller = kNobody;
  for (int task = 0; task < std::ssize(steps); ++task) {
    bool& needs_caller = graph.tasks[task].needs_caller;
    for_each_step(steps.subspan(task, 1), [&](const Step& part) {
      for (const Operand& operand : part.operands) uses.add(task, operand.at.buffer, operand.is_written);
      if (const auto* branch = part.as<Branch>()) uses.add(task, branch->index.buffer, false);
      if (const auto* loop = part.as<Loop>(); loop && !loop->count) uses.add(task, loop->goes_on.buffer, false);
      needs_caller |= part.as<HostCall>() || part.as<Collective>();
    });
    if (!needs_caller) continue;
    if (last_on_caller != kNobody) graph.order(last_on_caller, task);
    last_on_caller = task;
  }
  return graph;
}

std::vector<int> critical_path(const runtime::TaskGraph& graph, std::span<const double> weights) {
  if (weights.empty()) return {};
  std::vector<double> onward(weights.size());  // From the start of each task.
  std::vector<int> next(weights.size(), kNobody);
  for (int task = static_cast<int>(weights.size()) - 1; task >= 0; --task) {
    const std::vector<int>& followers = graph.tasks[task].followers;
    if (!followers.empty()) next[task] = std::ranges::max(followers, {}, [&](int i) { return onward[i]; });
    onward[task] = weights[task] + (followers.empty() ? 0 : onward[next[task]]);
  }
  std::vector<int> path;
  for (int task = static_cast<int>(std::ranges::max_element(onward) - onward.begin()); task != kNobody;
       task = next[task])
    path.push_back(task);
  return path;
}

}  // namespace canter::cpu
