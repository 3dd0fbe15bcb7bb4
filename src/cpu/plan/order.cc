#include "cpu/plan/order.h"

#include <queue>

#include "base/memory.h"

namespace canter::cpu {
namespace {

// Another order costs locality, so it must save this many bytes, and this share of the peak.
constexpr int64_t kLeastSavedBytes = 1 << 20;
constexpr double kLeastSavedShare = 0.05;

constexpr size_t kNoUnit = SIZE_MAX;

bool keeps_its_turn(const Task& task) {
  return has_side_effect(*task.node) || is_collective(task.node->op) || family(task.node->op) == hlo::Family::kControl;
}

struct Dependences {
  struct Unit {
    SmallVector<size_t, 4> before, after;
    SmallVector<ArrayId, 4> reads, writes;  // Each once, and none that it both writes and reads.
  };

  // With `updates_wait`, an update also follows the earlier readers of its array, so that it stays in place.
  Dependences(const TaskList& list, Units given, bool updates_wait)
      : units(given.size()), readers(list.arrays.size()), writers(list.arrays.size(), kNoUnit) {
    for (size_t i = 0; i < given.size(); ++i) {
      for (const Task* task : given[i]) {
        for (const ArrayId output : task->outputs) {
          if (output == kNoArray) continue;
          writers[output] = i;
          units[i].writes.push_back(output);
        }
      }
    }
    size_t last_in_turn = kNoUnit;
    for (size_t i = 0; i < given.size(); ++i) {
      for (const Task* task : given[i]) {
        for (const Location start : task->starts_as) {
          for (size_t k = 0; updates_wait && k < readers[start.array].size(); ++k) link(readers[start.array][k], i);
          read(start.array, i);
        }
        for (const Location input : task->inputs) read(input.array, i);
        if (keeps_its_turn(*task)) link(std::exchange(last_in_turn, i), i);
      }
    }
  }

  void link(size_t first, size_t second) {
    if (first == kNoUnit || first == second) return;
    units[first].after.push_back(second);
    units[second].before.push_back(first);
  }

  void read(ArrayId array, size_t unit) {
    if (writers[array] == unit || (!readers[array].empty() && readers[array].back() == unit)) return;
    readers[array].push_back(unit);
    units[unit].reads.push_back(array);
    link(writers[array], unit);
  }

  std::vector<Unit> units;
  std::vector<SmallVector<size_t, 2>> readers;  // By array.
  std::vector<size_t> writers;
};

// Follows the temporary memory through an order as that is made. Results and parameters take none.
class Scheduler {
 public:
  Scheduler(const TaskList& list, const Dependences& graph)
      : graph_(graph),
        bytes_(list.arrays.size()),
        unread_(list.arrays.size()),
        waiting_(graph.units.size()),
        is_done_(graph.units.size()) {
    for (ArrayId array = 0; array < bytes_.size(); ++array) {
      unread_[array] = graph.readers[array].size();
      if (graph.writers[array] != kNoUnit && unread_[array] > 0) bytes_[array] = list.arrays[array].bytes;
    }
    for (const Location root : list.roots) bytes_[root.array] = 0;
    for (size_t i = 0; i < waiting_.size(); ++i) waiting_[i] = graph.units[i].before.size();
  }

  int64_t peak() const { return peak_; }
  const std::vector<size_t>& order() const { return order_; }

  void keep_order() {
    for (size_t i = 0; i < waiting_.size(); ++i) take(i);
    candidates_.clear();
  }

  void save_memory() {
    for (size_t i = 0; i < waiting_.size(); ++i) {
      if (growth(i) <= 0 || graph_.units[i].after.empty()) take_with_needs(i);
    }
  }

 private:
  int64_t growth(size_t i) const {
    int64_t change = 0;
    for (const ArrayId array : graph_.units[i].writes) change += bytes_[array];
    for (const ArrayId array : graph_.units[i].reads)
      change -= unread_[array] == 1 && is_done_[graph_.writers[array] == kNoUnit ? i : graph_.writers[array]]
                    ? bytes_[array]
                    : 0;
    return change;
  }

  void take(size_t i) {
    const Dependences::Unit& unit = graph_.units[i];
    is_done_[i] = true;
    order_.push_back(i);
    for (const ArrayId array : unit.writes) live_ += bytes_[array];
    peak_ = std::max(peak_, live_);
    for (const ArrayId array : unit.reads) {
      if (--unread_[array] == 0) live_ -= bytes_[array];
      if (unread_[array] == 1)
        candidates_.insert(candidates_.end(), graph_.readers[array].begin(), graph_.readers[array].end());
    }
    for (const size_t next : unit.after) {
      if (--waiting_[next] == 0) candidates_.push_back(next);
    }
  }

  void take_with_needs(size_t wanted) {
    for (std::vector<size_t> stack{wanted}; !stack.empty();) {
      const size_t i = stack.back();
      if (!is_done_[i] && waiting_[i] > 0) {
        const size_t first = stack.size();
        std::ranges::copy_if(graph_.units[i].before, std::back_inserter(stack),
                             [&](size_t need) { return !is_done_[need]; });
        std::sort(stack.begin() + static_cast<ptrdiff_t>(first), stack.end(), std::greater());
        continue;
      }
      stack.pop_back();
      if (!is_done_[i]) take(i);
      while (!candidates_.empty()) {
        const size_t next = candidates_.back();
        candidates_.pop_back();
        if (!is_done_[next] && waiting_[next] == 0 && growth(next) < 0) take(next);
      }
    }
  }

  const Dependences& graph_;
  std::vector<int64_t> bytes_;   // By array.
  std::vector<size_t> unread_;   // By array: the units that have yet to read it.
  std::vector<size_t> waiting_;  // By unit: for how many others.
  std::vector<bool> is_done_;
  std::vector<size_t> order_, candidates_;
  int64_t live_ = 0, peak_ = 0;
};

}  // namespace

std::optional<std::vector<size_t>> order_by_dependence(const TaskList& list, Units units) {
  const Dependences graph(list, units, false);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  std::vector<size_t> waiting, order;
  for (size_t i = 0; i < units.size(); ++i) {
    if (waiting.emplace_back(graph.units[i].before.size()) == 0) ready.push(i);
  }
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const size_t next : graph.units[order.back()].after) {
      if (--waiting[next] == 0) ready.push(next);
    }
  }
  return order.size() == units.size() ? std::optional(order) : std::nullopt;
}

void order_for_memory(const TaskList& list, std::vector<Group>& groups) {
  int64_t written = 0;
  for (const Array& array : list.arrays)
    written = add_bytes(written, family(array.node->op) == hlo::Family::kLeaf ? 0 : array.bytes);
  if (written < 2 * kLeastSavedBytes || written == INT64_MAX) return;
  std::vector<std::vector<const Task*>> units(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const uint32_t task : groups[i].tasks) units[i].push_back(&list.tasks[task]);
  }
  const Dependences graph(list, units, true);
  Scheduler given(list, graph), saving(list, graph);
  given.keep_order();
  saving.save_memory();
  const int64_t saved = given.peak() - saving.peak();
  if (saved < kLeastSavedBytes || static_cast<double>(saved) < kLeastSavedShare * static_cast<double>(given.peak()))
    return;
  std::vector<Group> ordered;
  for (const size_t i : saving.order()) ordered.push_back(std::move(groups[i]));
  groups = std::move(ordered);
}

}  // namespace canter::cpu
