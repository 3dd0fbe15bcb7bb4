#include "cpu/plan/pairing.h"

#include <map>

#include "cpu/codegen/schedule.h"

namespace canter::cpu {
namespace {

using hlo::Op;

// An epilogue gets blocks of a few rows and columns. With fewer of either, its calls and its empty lanes cost more than
// reading the result again.
constexpr int64_t kMinColumns = 32, kMinRows = 16;
// A matmul is put off by at most so many groups to meet its reader, since its operands stay live until then.
constexpr size_t kMaxDelay = 4;

// Above this a task uses the threads by itself.
constexpr Cost kSmallTask = 2 * cost::kLeastShared;
// A group must save this much to pay for waking the threads, and for moving its data between their caches.
constexpr Cost kLeastSaved = 1.25 * cost::kLeastShared;

// The columns of the blocks that a library kernel finishes one by one, or zero.
int64_t block_columns(const Task& task) {
  const hlo::Value x = task.node;
  if (task.matmul) return task.matmul->shape.m >= kMinRows ? task.matmul->shape.n : 0;
  const bool has_features_last =
      x.is(Op::kConvolution) && task.nests.empty() && x->as<Convolution>().dims.output_feature == x.rank() - 1;
  return has_features_last ? x.sizes().back() : 0;
}

bool can_finish(const Task& reader, ArrayId result, int64_t rows, int64_t columns) {
  if (!is_plain_nest(reader)) return false;
  const Nest& nest = reader.nests[0].nest;
  if (!has_rows_of(nest, rows, columns) || nest.loops.back().reduces()) return false;
  for (size_t i = 0; i < reader.inputs.size(); ++i) {
    if (reader.inputs[i].array == result && !is_in_step(nest, reader.outputs.size() + i)) return false;
  }
  return true;
}

// Nothing for a task that must run alone.
std::optional<Cost> cost_of(const Task& task, const Machine& machine) {
  if (is_plain_nest(task)) return cost::kKernelStart + least_cost(task.nests[0].nest, machine);
  if (!task.matmul) return std::nullopt;
  const double terms = static_cast<double>(task.node.shape().count()) * static_cast<double>(task.matmul->shape.k);
  return cost::kKernelStart + cost::kSimple * terms / machine.lanes(byte_width(task.node.type()));
}

// Consecutive small tasks, by the length of the longest chain of them that leads to each.
class Levels {
 public:
  Levels(const TaskList& list, const Machine& machine, std::vector<Group>& out)
      : list_(list), machine_(machine), out_(out) {}

  void add(uint32_t i, Cost cost) {
    const Task& task = list_.tasks[i];
    size_t depth = 0;
    for (const Location input : task.inputs) {
      if (const auto found = depths_.find(input.array); found != depths_.end())
        depth = std::max(depth, found->second + 1);
    }
    if (depth == levels_.size()) levels_.emplace_back();
    Level& level = levels_[depth];
    level.group.tasks.push_back(i);
    level.total += cost;
    level.longest = std::max(level.longest, cost);
    in_order_.push_back(i);
    for (const ArrayId output : task.outputs) {
      depths_[output] = depth;
      bytes_ += list_.arrays[output].bytes;
    }
    // All that a group writes is live at once.
    if (bytes_ > machine_.planned_cache_bytes()) flush();
  }

  void flush() {
    const auto add_singly = [&](std::span<const uint32_t> tasks) {
      for (const uint32_t i : tasks) out_.push_back({{i}});
    };
    const auto pays = [&](const Level& level) {
      return level.total - std::max(level.longest, level.total / machine_.cores) >= kLeastSaved;
    };
    if (std::ranges::none_of(levels_, pays)) {
      add_singly(in_order_);
    } else {
      for (Level& level : levels_) pays(level) ? out_.push_back(std::move(level.group)) : add_singly(level.group.tasks);
    }
    levels_.clear();
    in_order_.clear();
    depths_.clear();
    bytes_ = 0;
  }

 private:
  struct Level {
    Group group{.kind = Group::Kind::kConcurrent};
    Cost total = 0, longest = 0;
  };

  const TaskList& list_;
  const Machine& machine_;
  std::vector<Group>& out_;
  std::vector<Level> levels_;
  std::vector<uint32_t> in_order_;
  std::map<ArrayId, size_t> depths_;
  int64_t bytes_ = 0;
};

}  // namespace

void attach_epilogues(const TaskList& list, const Machine& machine, std::vector<Group>& groups) {
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].kind != Group::Kind::kAlone) continue;
    const Task& first = list.tasks[groups[i].tasks[0]];
    const int64_t columns = block_columns(first);
    if (columns < kMinColumns || first.node.shape().bytes() < machine.cached_array_bytes()) continue;
    const ArrayId result = first.outputs[0];
    const int64_t rows = first.node.shape().count() / columns;
    const auto must_follow = [&](uint32_t later) {
      const Task& task = list.tasks[later];
      return !task.starts_as.empty() || family(task.node->op) == hlo::Family::kControl ||
             std::ranges::count(task.inputs, result, &Location::array);
    };
    for (size_t j = i + 1; j < std::min(groups.size(), i + 1 + kMaxDelay); ++j) {
      if (std::ranges::none_of(groups[j].tasks, must_follow)) continue;
      const uint32_t reader = groups[j].tasks[0];
      if (groups[j].kind == Group::Kind::kAlone && can_finish(list.tasks[reader], result, rows, columns)) {
        groups[j] = {{groups[i].tasks[0], reader}, Group::Kind::kEpilogue, rows};
        groups[i].tasks.clear();
      }
      break;
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.tasks.empty(); });
}

void group_small_tasks(const TaskList& list, const Machine& machine, std::vector<Group>& groups) {
  std::vector<Group> grouped;
  Levels levels(list, machine, grouped);
  for (Group& group : groups) {
    const auto cost = group.kind == Group::Kind::kAlone ? cost_of(list.tasks[group.tasks[0]], machine) : std::nullopt;
    if (cost && *cost < kSmallTask) {
      levels.add(group.tasks[0], *cost);
      continue;
    }
    levels.flush();
    grouped.push_back(std::move(group));
  }
  levels.flush();
  groups = std::move(grouped);
}

}  // namespace canter::cpu
