#include "cpu/plan/tasks.h"

#include "base/memory.h"
#include "cpu/codegen/scalar_loop.h"
#include "cpu/lowering/grouped_dots.h"
#include "cpu/lowering/loop_splats.h"
#include "cpu/lowering/rules.h"
#include "cpu/plan/fusion.h"
#include "cpu/plan/masks.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::NodeId;
using hlo::Op;
using hlo::Value;

// No process has the addresses for a larger array. Kernels multiply the sizes of theirs by small factors, and by the
// number of threads, to size their scratch.
constexpr int64_t kMaxArrayBytes = int64_t{1} << 47;

Status check_addressable(Value x) {
  for (const Shape& shape : x->results()) {
    if (shape.bytes() >= kMaxArrayBytes) return out_of_memory(to_string(shape), shape.bytes()).at(x->span);
  }
  return {};
}

// Moves each update after the other readers of the array that it changes, if nothing before them needs its result, so
// that it can work in place.
void delay_updates(TaskList& list) {
  std::vector<size_t> last_reader(list.arrays.size());
  std::vector<size_t> first_reader(list.arrays.size(), list.tasks.size());
  for (size_t i = 0; i < list.tasks.size(); ++i) {
    for (const auto reads : {std::span(list.tasks[i].inputs), std::span(list.tasks[i].starts_as)}) {
      for (const Location at : reads) {
        last_reader[at.array] = i;
        first_reader[at.array] = std::min(first_reader[at.array], i);
      }
    }
  }
  std::vector<std::pair<size_t, size_t>>
      order;  // Pairs of a sort key and a task. Tasks that stay have even keys, so a task that moves fits between two.
  for (size_t i = 0; i < list.tasks.size(); ++i) {
    const Task& task = list.tasks[i];
    const bool is_update = task.starts_as.size() == 1 && !task.node.is(Op::kWhile);
    const size_t after = is_update ? last_reader[task.starts_as[0].array] : i;
    order.emplace_back(after > i && first_reader[task.outputs[0]] > after ? 2 * after + 1 : 2 * i, i);
  }
  if (std::ranges::is_sorted(order)) return;
  std::ranges::sort(order);
  std::vector<Task> tasks;
  for (const auto& [time, i] : order) tasks.push_back(std::move(list.tasks[i]));
  list.tasks = std::move(tasks);
}

class TaskMaker {
 public:
  TaskMaker(const hlo::Graph& graph, const Machine& machine, bool exact)
      : graph_(graph),
        fusions_(choose_fusions(graph, machine)),
        uses_(count_uses(graph)),
        is_unread_(find_unread_splats(graph, uses_)),
        context_{graph, in_memory_, uses_, machine, exact},
        first_result_(graph.size()) {}

  Result<TaskList> run() && {
    const std::vector<Realization>& chosen = fusions_.how;
    for (const Realization how : chosen) in_memory_.push_back(how != Realization::kFused);
    list_.tasks.reserve(std::ranges::count(chosen, Realization::kGenerated) +
                        std::ranges::count(chosen, Realization::kLibrary));
    for (const NodeId id : graph_.ids()) {
      const Value x = graph_.value(id);
      first_result_[id] = results_.size();
      switch (chosen[id]) {
        case Realization::kFused:
        case Realization::kExtraOutput: break;
        case Realization::kGiven: results_.push_back({add_array(x.shape(), x)}); break;
        case Realization::kAlias: add_alias(x); break;
        default: CANTER_TRY(add_task(x, chosen[id] == Realization::kGenerated));
      }
    }
    for (const NodeId root : graph_.roots) {
      list_.roots.push_back(locate(graph_.value(root)));
      list_.root_bytes.push_back(graph_[root].shape.bytes());
    }
    delay_updates(list_);
    return std::move(list_);
  }

 private:
  ArrayId add_array(const Shape& shape, Value node) {
    list_.arrays.push_back({shape, shape.bytes(), node, &node.graph() == &graph_ && fusions_.is_wide[node.id()]});
    return list_.arrays.size() - 1;
  }

  // If a value belongs to another graph, it is a constant in the body of an op.
  Location locate(Value x) {
    return &x.graph() == &graph_ ? results_[first_result_[x.id()]] : Location{add_array(x.shape(), x)};
  }

  void add_alias(Value x) {
    if (x.is(Op::kElement))
      return results_.push_back(Location(results_[first_result_[x->operands[0]] + x->position()]));
    for (const Value operand : x.operands()) {
      Location location = locate(operand);
      location.offset += offset_in_operand(x).value_or(0);
      results_.push_back(location);
    }
  }

  Status add_nest(Task& task, Result<BoundNest> nest) {
    CANTER_TRY(nest.status());
    for (const Value input : nest->inputs) task.inputs.push_back(locate(input));
    task.nests.push_back(*std::move(nest));
    return {};
  }

  Status describe_reduction(Task& task) {
    const Value input = task.node.operand(0);
    if (in_memory_[input.id()]) task.reduced = locate(input);
    std::optional<ColumnMask> mask = context_.exact ? std::nullopt : find_mask(task.node);
    if (!mask) return {};
    CANTER_ASSIGN(mask->probe, is_bool(mask->predicate.type())
                                   ? predicate_nest(context_, mask->predicate, mask->shows_if)
                                   : threshold_nest(context_, mask->predicate, ColumnMask::kHidingAddend));
    for (const Value array : mask->probe.inputs) mask->inputs.push_back(locate(array));
    task.mask = std::make_shared<ColumnMask>(*std::move(mask));
    return {};
  }

  // Whether a few equal parts share each cache line, as coordinates or colours do.
  static bool is_interleaved(Value concatenation) {
    constexpr size_t kMaxParts = 8;  // Each part adds a store to the same kernel.
    constexpr int64_t kMaxRunBytes = kCacheLine / 2;
    const Shape& first = concatenation.operand(0).shape();
    const int64_t run = product(DimsView(first.dims).subspan(concatenation->dimension()));
    return concatenation->operands.size() <= kMaxParts && run < first.count() &&
           run * byte_width(first.type) <= kMaxRunBytes &&
           std::ranges::all_of(concatenation.operands(), [&](Value part) { return part.shape() == first; });
  }

  // Narrow and complex elements are copied several times as fast as they are chosen lane by lane.
  bool is_padded_copy(Value x) const {
    if (!x.is(Op::kPad) || !in_memory_[x->operands[0]] || (byte_width(x.type()) >= 4 && !is_complex(x.type())))
      return false;
    const auto& [low, high, interior] = x->as<Padding>();
    return x.operand(0).shape().bytes() >= context_.machine.caches.l1 && x.operand(0).sizes().back() >= kCacheLine &&
           std::ranges::max(interior) == 0 && std::min(std::ranges::min(low), std::ranges::min(high)) >= 0;
  }

  Status add_update(Task& task) {
    CANTER_ASSIGN(UpdateNests update, update_nests(context_, task.node));
    for (const Shape& shape : update.temporaries) task.outputs.push_back(add_array(shape, task.node));
    for (BoundNest& nest : update.nests) CANTER_TRY(add_nest(task, std::move(nest)));
    return {};
  }

  Status add_nests(Task& task) {
    const Value x = task.node;
    if (x.is(Op::kReduce)) CANTER_TRY(describe_reduction(task));
    if (!task.starts_as.empty()) return add_update(task);
    if (is_unread_[x.id()] && task.outputs.size() == 1) return add_nest(task, placeholder_nest(context_, x));
    if (is_padded_copy(x)) {
      CANTER_ASSIGN(std::vector<BoundNest> nests, padding_nests(context_, x));
      for (BoundNest& nest : nests) CANTER_TRY(add_nest(task, std::move(nest)));
      return {};
    }
    if (!x.is(Op::kConcatenate)) return add_nest(task, value_nest(context_, x, fusions_.extra_outputs_of(x.id())));
    if (is_interleaved(x)) return add_nest(task, interleaving_nest(context_, x));
    int64_t offset = 0;
    for (size_t part = 0; part < x->operands.size(); offset += x.operand(part++).sizes()[x->dimension()]) {
      CANTER_TRY(add_nest(task, part_nest(context_, x, part, offset)));
    }
    return {};
  }

  Status add_task(Value x, bool is_generated) {
    CANTER_TRY(check_addressable(x));
    if (!is_generated) {
      for (const Value operand : x.operands()) CANTER_TRY(check_addressable(operand));
    }
    Task& task = list_.tasks.emplace_back(Task{.node = x});
    const bool updates = x.is(Op::kWhile) || (is_generated && (x.is(Op::kScatter) || x.is(Op::kDynamicUpdateSlice)));
    for (size_t i = 0; i < x->results().size(); ++i) {
      if (updates) task.starts_as.push_back(locate(x.operand(i)));
      const bool is_unchanged = x.is(Op::kWhile) && is_invariant(x->bodies[1], i);
      task.outputs.push_back(is_unchanged ? kNoArray : add_array(x->results()[i], x));
      results_.push_back(is_unchanged ? task.starts_as.back() : Location{task.outputs.back()});
    }
    for (const NodeId id : fusions_.extra_outputs_of(x.id())) {
      task.outputs.push_back(add_array(graph_[id].shape, graph_.value(id)));
      first_result_[id] = results_.size();
      results_.push_back({task.outputs.back()});
    }
    if (is_generated) return add_nests(task);
    if (x.is(Op::kWhile)) {
      const std::optional<std::vector<ScalarBody>> bodies = plan_scalar_loop(x);
      return bodies ? add_nest(task, scalar_loop_nest(context_, x, *bodies)) : Status();
    }
    if (const std::optional<GroupedDot> grouped = x.is(Op::kDot) ? plan_grouped_dot(x) : std::nullopt) {
      for (const Value input : grouped->inputs) task.inputs.push_back(locate(input));
      return {};
    }
    if (x.is(Op::kDot)) {
      task.matmul = plan_matmul(x);
      task.inputs = {locate(task.matmul->a.base), locate(task.matmul->b.base)};
      return {};
    }
    if (x.is(Op::kConvolution)) {
      for (const Value operand : stored_operands(x)) task.inputs.push_back(locate(operand));
      return {};
    }
    for (const Value operand : x.operands()) task.inputs.push_back(locate(operand));
    return x.is(Op::kSort) && match_sort_keys(x).empty() ? add_nest(task, comparator_nest(context_, x)) : Status();
  }

  const hlo::Graph& graph_;
  const Fusions fusions_;
  std::vector<bool> in_memory_;
  const std::vector<uint32_t> uses_;
  const std::vector<bool> is_unread_;  // By node.
  const NestContext context_;
  std::vector<uint32_t> first_result_;  // By node, in `results_`.
  std::vector<Location> results_;
  TaskList list_;
};

}  // namespace

bool is_plain_nest(const Task& task) {
  return task.nests.size() == 1 && task.starts_as.empty() && !task.node.is(Op::kSort) &&
         !task.node.is(Op::kConcatenate);
}

Result<TaskList> make_tasks(const hlo::Graph& graph, const Machine& machine, bool exact) {
  return TaskMaker(graph, machine, exact).run();
}

}  // namespace canter::cpu
