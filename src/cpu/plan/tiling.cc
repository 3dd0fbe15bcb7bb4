#include "cpu/plan/tiling.h"

#include <unordered_set>

#include "cpu/lowering/rules.h"
#include "cpu/plan/order.h"
#include "cpu/plan/pairing.h"
#include "cpu/plan/rows.h"

namespace canter::cpu {
namespace {

using hlo::Op;

// Rows up to this size are not divided further: longer ones have less overhead.
constexpr int64_t kWantedRowBytes = 8 << 10;

// A matmul of fewer columns wastes most of its lanes in a group, which pays only if that keeps a left operand of so
// many elements out of memory.
constexpr int64_t kMinColumns = 8;
constexpr int64_t kMinNarrowElements = 1 << 20;

bool is_narrow(const Task& task) { return task.matmul && task.matmul->shape.n < kMinColumns; }

class GroupFormer {
 public:
  GroupFormer(const TaskList& list, const Machine& machine)
      : list_(list), machine_(machine), is_open_(list.arrays.size()) {}

  std::vector<Group> run() && {
    for (uint32_t i = 0; i < list_.tasks.size(); ++i) {
      const Task& task = list_.tasks[i];
      if (task.run.rows > 0) {
        add_to_planned_run(i);
        continue;
      }
      const auto is_open = [&](Location at) { return is_open_[at.array]; };
      const bool depends = std::ranges::any_of(task.inputs, is_open) || std::ranges::any_of(task.starts_as, is_open);
      if ((depends || shares_input(task)) && try_join(i)) continue;
      Dims choices = largest_array(task) >= machine_.cached_array_bytes() && !is_narrow(task)
                         ? row_choices(task, machine_)
                         : Dims{};
      // A task that needs nothing from the open group can go before it, unless it would overwrite what that reads.
      if (depends || !choices.empty() || !task.starts_as.empty() || family(task.node->op) == hlo::Family::kControl)
        close();
      if (choices.empty()) {
        groups_.push_back({{i}});
      } else {
        add(i, std::move(choices));
      }
    }
    close();
    return std::move(groups_);
  }

 private:
  void add_to_planned_run(uint32_t i) {
    close();
    const Task::Run& run = list_.tasks[i].run;
    if (i == 0 || list_.tasks[i - 1].run.number != run.number) groups_.push_back({{}, Group::Kind::kTiled, run.rows});
    groups_.back().tasks.push_back(i);
  }

  int64_t largest_array(const Task& task) const {
    int64_t bytes = task.node->results().empty() ? 0 : task.node->results()[0].bytes();
    return task.node.is(Op::kReduce) ? std::max(bytes, task.node.operand(0).shape().bytes()) : bytes;
  }

  // Tasks that read the same large array are grouped too, so that each block of it is fetched once.
  bool shares_input(const Task& task) const {
    return std::ranges::any_of(task.inputs, [&](Location at) { return large_inputs_.contains(at.array); });
  }

  // Whether row r of a task reads only row r of what the open group writes.
  bool reads_by_row(const Task& task, int64_t rows) const {
    for (size_t i = 0; i < task.inputs.size(); ++i) {
      if (is_open_[task.inputs[i].array] && !cpu::reads_by_row(list_, task, i, rows)) return false;
    }
    return true;
  }

  bool try_join(uint32_t i) {
    if (const Task& task = list_.tasks[i]; is_narrow(task)) {
      if (!is_open_[task.inputs[0].array] || task.matmul->a.base.shape().count() < kMinNarrowElements) return false;
    }
    Dims common;
    for (const int64_t rows : row_choices(list_.tasks[i], machine_)) {
      if (choices_.contains(rows) && reads_by_row(list_.tasks[i], rows)) common.push_back(rows);
    }
    if (common.empty()) return false;
    add(i, std::move(common));
    return true;
  }

  void add(uint32_t i, Dims choices) {
    open_.tasks.push_back(i);
    choices_ = std::move(choices);
    largest_ = std::max(largest_, largest_array(list_.tasks[i]));
    for (const ArrayId output : list_.tasks[i].outputs) is_open_[output] = true;
    for (const Location input : list_.tasks[i].inputs) {
      if (list_.arrays[input.array].bytes >= machine_.cached_array_bytes()) large_inputs_.insert(input.array);
      if (list_.tasks[i].matmul) break;  // The right operand is not taken by rows.
    }
  }

  void close() {
    if (open_.tasks.empty()) return;
    if (open_.tasks.size() > 1) {
      const auto fits = [&](int64_t rows) { return largest_ / rows <= kWantedRowBytes || rows == choices_.back(); };
      open_.kind = Group::Kind::kTiled;
      open_.rows = *std::ranges::find_if(choices_, fits);
    }
    for (const uint32_t i : open_.tasks) {
      for (const ArrayId output : list_.tasks[i].outputs) is_open_[output] = false;
    }
    groups_.push_back(std::exchange(open_, {}));
    largest_ = 0;
    large_inputs_ = {};
  }

  const TaskList& list_;
  const Machine& machine_;
  std::vector<Group> groups_;
  Group open_;
  Dims choices_;               // The numbers of rows that suit every task of the open group.
  int64_t largest_ = 0;        // The bytes that its largest task goes through.
  std::vector<bool> is_open_;  // By array: whether the open group writes it.
  std::unordered_set<ArrayId> large_inputs_;
};

}  // namespace

std::vector<Group> form_groups(const TaskList& list, const Machine& machine) {
  std::vector<Group> groups = GroupFormer(list, machine).run();
  attach_epilogues(list, machine, groups);
  order_for_memory(list, groups);
  return groups;
}

std::vector<Location> needed_beside(const TaskList& list, const Group& group, size_t member) {
  std::vector<Location> needed;
  for (size_t i = 0; i < group.tasks.size(); ++i) {
    const Task& task = list.tasks[group.tasks[i]];
    if (i != member) needed.insert(needed.end(), task.inputs.begin(), task.inputs.end());
  }
  return needed;
}

bool may_overwrite(const TaskList& list, const Task& task, size_t output, ArrayId array) {
  if (is_row_sums(task.node))
    return task.inputs[0].array == array && std::ranges::count(task.inputs, array, &Location::array) == 1;
  if (!is_plain_nest(task) || list.arrays[array].bytes != list.arrays[task.outputs[output]].bytes) return false;
  const BoundNest& bound = task.nests[0];
  for (size_t other = 0; other < task.inputs.size(); ++other) {
    if (task.inputs[other].array != array) continue;
    const bool is_whole = bound.inputs[other].shape().bytes() == list.arrays[array].bytes;
    if (!is_whole || !can_overwrite(bound.nest, task.outputs.size() + other, output)) return false;
  }
  return true;
}

}  // namespace canter::cpu
