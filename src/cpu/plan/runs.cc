#include "cpu/plan/runs.h"

#include <map>
#include <numeric>
#include <set>

#include "cpu/plan/order.h"
#include "cpu/plan/rows.h"

namespace canter::cpu {
namespace {

// Up to this depth, repeating a matmul costs about what storing and loading its result does. A larger result is worth
// repeating for its memory alone.
constexpr int64_t kMaxRepeatedDepth = 256, kMaxStoredBytes = 256 << 20;
// A run that no matmul gives its rows takes rows of at least this many elements.
constexpr int64_t kMinRowElements = 256;
// Each family looks at all the tasks from its first to its last. This bounds those looks, for each task of the graph.
constexpr int64_t kLooksPerTask = 256;

// The result of its last matmul may be narrowed by one of the next few.
constexpr int kTasksAfterFamily = 4;

constexpr int kNone = -1;

class Gatherer {
 public:
  Gatherer(TaskList& list, const Machine& machine)
      : list_(list),
        machine_(machine),
        members_(list.tasks.size()),
        writers_(list.arrays.size(), kNone),
        is_stored_(list.arrays.size()) {}

  void run() && {
    const int count = static_cast<int>(list_.tasks.size());
    for (int i = 0; i < count; ++i) classify(i);
    std::map<int, std::vector<int>> families;
    for (int i = 0; i < count; ++i) {
      if (members_[i].rows > 0) families[family_of(i)].push_back(i);
    }
    for (const Location root : list_.roots) is_stored_[root.array] = true;
    int64_t looks = kLooksPerTask * count;
    for (const auto& [first, family] : families) {
      looks -= family.back() - family.front();
      if (family.size() > 1 && looks > 0) plan(family);
    }
    if (!planned_.empty()) apply();
  }

 private:
  struct Member {
    int64_t rows = 0;  // Zero if it has no part in a family.
    int64_t rows_in_total = 0;
    int parent = kNone;  // Toward the first of its family.
    int level = 0;       // Which of the family's runs it joins.
    int run = kNone;
  };
  // How an array depends on the family at hand.
  struct Stage {
    int level = kNone;       // It is ready for the run of this level,
    bool is_by_row = false;  // though perhaps only a row at a time, within that run.
  };

  int family_of(int i) {
    while (members_[i].parent != kNone) i = members_[i].parent;
    return i;
  }

  // The member that writes it, if it is a wide array.
  int wide_writer(ArrayId array) const {
    const int writer = list_.arrays[array].is_wide ? writers_[array] : kNone;
    return writer != kNone && members_[writer].rows > 0 && members_[writer].rows_in_total == 0 ? writer : kNone;
  }

  bool takes_rows(const Task& task, int64_t rows) const {
    return !task.node.is(hlo::Op::kFft) && row_choices(task, machine_).contains(rows);
  }

  bool reads_row(int task, size_t input, int64_t rows) const {
    return members_[task].rows_in_total > 0 ? total_reads_by_row(list_, list_.tasks[task], input)
                                            : reads_by_row(list_, list_.tasks[task], input, rows);
  }

  Member part_of(const Task& task) const {
    // An input as large as any has the most say, since a mask may be shared by several batches.
    ArrayId widest = kNoArray;
    size_t position = 0;
    for (size_t i = 0; i < task.inputs.size(); ++i) {
      const ArrayId array = task.inputs[i].array;
      if (wide_writer(array) == kNone ||
          (widest != kNoArray && list_.arrays[array].shape.count() <= list_.arrays[widest].shape.count()))
        continue;
      widest = array;
      position = i;
    }
    const auto is_wide = [&](ArrayId array) { return array != kNoArray && list_.arrays[array].is_wide; };
    const auto output = std::ranges::find_if(task.outputs, is_wide);
    if (widest != kNoArray) {
      const int64_t rows = members_[writers_[widest]].rows;
      if (takes_rows(task, rows) && reads_by_row(list_, task, position, rows)) return {rows};
      if (const int64_t each = position == 0 ? rows_in_each_total(list_, task, rows) : 0) return {rows, each};
    }
    if (output == task.outputs.end()) return {};
    Member source;
    for (const int64_t rows : row_choices(task, machine_)) {
      if (task.matmul || list_.arrays[*output].shape.count() / rows >= kMinRowElements) source.rows = rows;
    }
    return source;
  }

  void classify(int i) {
    const Task& task = list_.tasks[i];
    members_[i] = part_of(task);
    for (size_t k = 0; k < task.inputs.size(); ++k) {
      const ArrayId array = task.inputs[k].array;
      const int writer = wide_writer(array);
      if (writer == kNone || members_[writer].rows != members_[i].rows || !reads_row(i, k, members_[i].rows)) {
        is_stored_[array] = true;
      } else if (const auto [first, second] = std::minmax({family_of(writer), family_of(i)}); first != second) {
        members_[second].parent = first;
      }
    }
    for (const Location start : task.starts_as) is_stored_[start.array] = true;
    for (const ArrayId output : task.outputs) {
      if (output != kNoArray) writers_[output] = i;
    }
  }

  // Gives each member the earliest level that it can have. Returns the tasks that go by rows, members or not.
  std::vector<int> assign_levels(std::span<const int> family) {
    const int64_t rows = members_[family[0]].rows;
    std::unordered_map<ArrayId, Stage> stages;
    std::vector<int> by_rows;
    int64_t rows_in_total = 0;
    const int last = std::min(family.back() + kTasksAfterFamily, static_cast<int>(members_.size()) - 1);
    for (int i = family.front(), next = 0; i <= last; ++i) {
      const Task& task = list_.tasks[i];
      Member& member = members_[i];
      const bool is_member = i <= family.back() && family[next] == i;
      next += is_member;
      const auto depends = [&](Location at) { return stages.contains(at.array); };
      if (!is_member && std::ranges::none_of(task.inputs, depends) && std::ranges::none_of(task.starts_as, depends))
        continue;
      if (is_member && rows_in_total == 0) rows_in_total = member.rows_in_total;
      // The totals of a run share their batches.
      const bool may_join = is_member ? member.rows_in_total == 0 || member.rows_in_total == rows_in_total
                                      : member.rows == 0 && member.run == kNone && takes_rows(task, rows);
      int level = 0, joined = kNone;
      for (size_t k = 0; k < task.inputs.size() + task.starts_as.size(); ++k) {
        const ArrayId array = (k < task.inputs.size() ? task.inputs[k] : task.starts_as[k - task.inputs.size()]).array;
        const auto found = stages.find(array);
        if (found == stages.end()) continue;
        const auto [from, is_by_row] = found->second;
        const bool goes_on = is_by_row && may_join && reads_row(i, k, rows);
        level = std::max(level, from + (is_by_row && !goes_on));
        if (goes_on) joined = std::max(joined, from);
        if (!may_join && is_by_row) is_stored_[array] = true;
      }
      const bool joins = may_join && (is_member || joined == level), is_total = joins && member.rows_in_total > 0;
      if (joins) {
        member.level = level;
        by_rows.push_back(i);
      }
      for (const ArrayId output : task.outputs) stages[output] = {level + is_total, joins && !is_total};
    }
    return by_rows;
  }

  // Keeps of the others only those that lead to a member of their level, or make its results smaller to store.
  std::map<int, std::vector<int>> tasks_by_level(std::span<const int> by_rows) const {
    std::map<int, std::vector<int>> levels;
    std::set<std::pair<int, ArrayId>> needed;
    for (auto i = by_rows.rbegin(); i != by_rows.rend(); ++i) {
      const Task& task = list_.tasks[*i];
      const int level = members_[*i].level;
      const bool narrows = task.node.is(hlo::Op::kConvert) && task.node.operand(0).is(hlo::Op::kDot) &&
                           task.node.shape().bytes() < task.node.operand(0).shape().bytes();
      if (members_[*i].rows == 0 && !narrows &&
          std::ranges::none_of(task.outputs, [&](ArrayId output) { return needed.contains({level, output}); }))
        continue;
      for (const Location input : task.inputs) needed.emplace(level, input.array);
      levels[level].push_back(*i);
    }
    for (auto& [level, tasks] : levels) std::ranges::reverse(tasks);
    return levels;
  }

  // Adds what a run must repeat of earlier ones in order to have `array`. Says whether that is worth it.
  bool find_repeats(ArrayId array, int level, int64_t rows, std::set<int>& repeats) const {
    const int writer = writers_[array];
    if (writer == kNone || members_[writer].rows != rows || members_[writer].rows_in_total > 0 ||
        members_[writer].level >= level)
      return true;
    const Task& task = list_.tasks[writer];
    // The extreme of a masked row is found again, since skipping columns starts from that.
    const bool is_wanted = list_.arrays[array].is_wide ? !is_stored_[array] : task.mask != nullptr;
    if (!is_wanted || !repeats.insert(writer).second) return true;
    if (task.matmul) return task.matmul->shape.k <= kMaxRepeatedDepth || list_.arrays[array].bytes > kMaxStoredBytes;
    for (size_t k = 0; k < task.inputs.size(); ++k) {
      if (reads_by_row(list_, task, k, rows) && !find_repeats(task.inputs[k].array, level, rows, repeats)) return false;
    }
    return true;
  }

  void plan(std::span<const int> family) {
    const int64_t rows = members_[family[0]].rows;
    const std::map<int, std::vector<int>> levels = tasks_by_level(assign_levels(family));
    if (levels.size() == 1 && std::ranges::all_of(family, [&](int i) { return members_[i].rows_in_total == 0; }))
      return;
    for (const auto& [level, tasks] : levels) {
      std::set<int> repeats;
      bool pays = true;
      for (const int i : tasks) {
        for (const Location input : list_.tasks[i].inputs)
          pays &= !list_.arrays[input.array].is_wide || find_repeats(input.array, level, rows, repeats);
      }
      if (!pays) repeats.clear();
      if (repeats.empty() && std::ranges::all_of(tasks, [&](int i) { return members_[i].rows_in_total > 0; })) continue;
      for (const int i : tasks) members_[i].run = static_cast<int>(planned_.size());
      planned_.push_back({rows, {repeats.begin(), repeats.end()}, tasks});
    }
  }

  // The tasks of a run, with arrays of its own for those that it repeats, and with the totals last.
  std::vector<Task> tasks_of(int number) {
    const auto& [rows, repeats, own] = planned_[number];
    std::vector<Task> tasks;
    std::unordered_map<ArrayId, ArrayId> copies;
    const auto add = [&](int i) -> Task& {
      Task& task = tasks.emplace_back(list_.tasks[i]);
      task.run = {number, rows, members_[i].rows_in_total};
      for (size_t k = 0; k < task.inputs.size(); ++k) {
        if (const auto copy = copies.find(task.inputs[k].array); copy != copies.end() && reads_row(i, k, rows))
          task.inputs[k].array = copy->second;
      }
      return task;
    };
    for (const int i : repeats) {
      for (ArrayId& output : add(i).outputs) {
        list_.arrays.push_back(Array(list_.arrays[output]));
        output = copies[output] = list_.arrays.size() - 1;
      }
    }
    for (const bool are_totals : {false, true}) {
      for (const int i : own) {
        if ((members_[i].rows_in_total > 0) == are_totals) add(i);
      }
    }
    for (Task& task : tasks) {
      if (const auto copy = copies.find(task.reduced.array); copy != copies.end()) task.reduced.array = copy->second;
    }
    return tasks;
  }

  void apply() {
    std::vector<std::vector<Task>> units;
    for (size_t i = 0; i < members_.size(); ++i) {
      if (const int run = members_[i].run; run == kNone) {
        units.push_back({list_.tasks[i]});
      } else if (planned_[run].own.front() == i) {
        units.push_back(tasks_of(run));
      }
    }
    drop_unread(units);
    std::vector<std::vector<const Task*>> views;
    for (const std::vector<Task>& unit : units) {
      views.emplace_back();
      for (const Task& task : unit) views.back().push_back(&task);
    }
    // The runs of two families may each need a part of the other.
    const std::optional<std::vector<size_t>> order = order_by_dependence(list_, views);
    if (!order) return;
    list_.tasks.clear();
    for (const size_t i : *order) std::ranges::move(units[i], std::back_inserter(list_.tasks));
  }

  // A task that only served a later run has been repeated there.
  void drop_unread(std::vector<std::vector<Task>>& units) const {
    std::vector<int> reads(list_.arrays.size());
    const auto count = [&](const Task& task, int change) {
      for (const Location at : task.inputs) reads[at.array] += change;
      for (const Location at : task.starts_as) reads[at.array] += change;
    };
    for (const Location root : list_.roots) ++reads[root.array];
    for (const std::vector<Task>& unit : units) {
      for (const Task& task : unit) count(task, 1);
    }
    for (std::vector<Task>& unit : units) {
      for (size_t i = unit.size(); i-- > 0;) {
        if (unit[i].run.rows == 0 ||
            std::ranges::any_of(unit[i].outputs, [&](ArrayId output) { return reads[output] > 0; }))
          continue;
        count(unit[i], -1);
        unit.erase(unit.begin() + i);
      }
    }
  }

  struct Planned {
    int64_t rows;
    std::vector<int> repeats, own;
  };

  TaskList& list_;
  const Machine& machine_;
  std::vector<Member> members_;  // By task.
  std::vector<int> writers_;     // By array.
  std::vector<bool> is_stored_;  // By array: whether something needs it whole.
  std::vector<Planned> planned_;
};

}  // namespace

void gather_runs(TaskList& list, const Machine& machine) {
  if (std::ranges::any_of(list.arrays, &Array::is_wide)) Gatherer(list, machine).run();
}

}  // namespace canter::cpu
