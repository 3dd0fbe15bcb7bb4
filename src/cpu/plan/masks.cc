#include "cpu/plan/masks.h"

#include <unordered_set>

#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// Shorter rows have too few runs of columns to skip.
constexpr int64_t kMinColumns = 256;
// Bounds each search, so that compile time stays linear.
constexpr int kMaxVisits = 256;

bool is_same_along_row(Value x) { return x.is(Op::kBroadcast) && !x->dimensions().contains(x.rank() - 1); }

bool keeps_columns(Value x) {
  if (x.is(Op::kReshape)) return x.operand(0).rank() > 0 && x.operand(0).sizes().back() == x.sizes().back();
  return family(x->op) == hlo::Family::kElementwise;
}

// Whether a value is the same in all the columns of a row that the mask hides.
bool is_same_where_hidden(Value x, const ColumnMask& mask, int& visits) {
  if (x == mask.predicate || is_same_along_row(x)) return true;
  if (!keeps_columns(x) || ++visits > kMaxVisits) return false;
  if (x.is(Op::kSelect) && x.operand(0) == mask.predicate)
    return is_same_where_hidden(x.operand(mask.shows_if ? 2 : 1), mask, visits);
  return std::ranges::all_of(x.operands(), [&](Value operand) { return is_same_where_hidden(operand, mask, visits); });
}

bool is_extreme(Value reduce) {
  const auto op = hlo::commutative_op(reduce->bodies[0]);
  return op == Op::kMaximum || op == Op::kMinimum;
}

// Spreads from the task that has the mask to every array that it shares columns with, and to every task on those.
class Matcher {
 public:
  Matcher(const TaskList& list, const Group& group, size_t prober)
      : list_(list),
        group_(group),
        mask_(*task(prober).mask),
        found_{group.tasks[prober], mask_.predicate.sizes().back(),
               std::vector<MaskedGroup::Part>(group.tasks.size())} {
    found_.parts[prober].takes_columns = true;
    for (const uint32_t i : group.tasks) {
      written_.insert(list.tasks[i].outputs.begin(), list.tasks[i].outputs.end());
      for (const Location input : list.tasks[i].inputs) read_.insert(input.array);
    }
  }

  std::optional<MaskedGroup> run(const std::function<bool(ArrayId)>& is_private) && {
    for (size_t known = SIZE_MAX; known != partial_.size();) {
      known = partial_.size();
      for (size_t i = 0; i < found_.parts.size(); ++i) {
        if (!(task(i).matmul ? take_matmul(i) : take_nest(i))) return std::nullopt;
      }
    }
    const auto is_ready = [&](Location at) { return read_.contains(at.array) && !written_.contains(at.array); };
    const bool fits = std::ranges::all_of(partial_, is_private) && std::ranges::all_of(mask_.inputs, is_ready) &&
                      has_rows_of(mask_.probe.nest, group_.rows, found_.columns);
    return fits ? std::optional(std::move(found_)) : std::nullopt;
  }

 private:
  const Task& task(size_t i) const { return list_.tasks[group_.tasks[i]]; }

  bool is_same_where_hidden(Value x) const {
    int visits = 0;
    return x.shape().count() == group_.rows * found_.columns && x.sizes().back() == found_.columns &&
           cpu::is_same_where_hidden(x, mask_, visits);
  }

  bool take_matmul(size_t i) {
    const auto& [a, b, shape] = *task(i).matmul;
    const ArrayId left = task(i).inputs[0].array;
    const bool writes = partial_.contains(task(i).outputs[0]), reads = partial_.contains(left);
    if (!is_float(shape.type) && (reads || writes)) return false;
    if (!reads) {
      found_.parts[i].takes_columns = writes;
      return !writes || shape.n == found_.columns;
    }
    found_.parts[i] = {true, a.base, left};
    return !writes && shape.k == found_.columns && shape.a_k_stride == 1 && is_same_where_hidden(a.base);
  }

  bool take_nest(size_t i) {
    const Task& current = task(i);
    SmallVector<ArrayId, 8> buffers;
    buffers.append(current.outputs);
    for (const Location input : current.inputs) buffers.push_back(input.array);
    MaskedGroup::Part& part = found_.parts[i];
    part.takes_columns |= std::ranges::any_of(buffers, [&](ArrayId array) { return partial_.contains(array); });
    if (!part.takes_columns) return true;
    if (current.nests.empty() || !has_rows_of(current.nests[0].nest, group_.rows, found_.columns)) return false;

    const Nest& nest = current.nests[0].nest;
    for (int k = 0; k < buffers.size(); ++k) {
      if (written_.contains(buffers[k]) && is_in_step(nest, k)) {
        partial_.insert(buffers[k]);
      } else if (partial_.contains(buffers[k])) {
        return false;
      }
    }
    if (!nest.loops.back().reduces()) {
      return std::ranges::all_of(current.outputs, [&](ArrayId array) { return partial_.contains(array); });
    }
    const Value x = current.node;
    if (!x.is(Op::kReduce) || !nest.combiner || x->dimensions() != Dims{x.rank()} ||
        !is_same_where_hidden(x.operand(0)))
      return false;
    if (is_extreme(x)) return true;
    part = {true, x.operand(0), current.reduced.array};
    return nest.combiner->op == Op::kAdd && partial_.contains(part.array);
  }

  const TaskList& list_;
  const Group& group_;
  const ColumnMask& mask_;
  MaskedGroup found_;
  std::unordered_set<ArrayId> written_, read_;
  std::unordered_set<ArrayId> partial_;  // The arrays of which only some columns are computed.
};

}  // namespace

std::optional<ColumnMask> find_mask(Value reduce) {
  Value x = reduce.operand(0);
  if (reduce->is_tuple || reduce->dimensions() != Dims{reduce.rank()} || x.sizes().back() < kMinColumns ||
      !is_extreme(reduce))
    return std::nullopt;
  for (int visits = 0; keeps_columns(x) && visits < kMaxVisits; ++visits) {
    for (const bool shows_if : {true, false}) {
      if (x.is(Op::kSelect) && is_same_along_row(x.operand(shows_if ? 2 : 1))) return {{x.operand(0), shows_if}};
    }
    const hlo::Values operands = x.operands();
    const auto varying = std::ranges::find_if_not(operands, is_same_along_row);
    if (varying == operands.end()) break;
    x = *varying;
  }
  return std::nullopt;
}

std::optional<MaskedGroup> match_masked_group(const TaskList& list, const Group& group,
                                              const std::function<bool(ArrayId)>& is_private) {
  const auto prober = std::ranges::find_if(group.tasks, [&](uint32_t i) { return list.tasks[i].mask != nullptr; });
  if (prober == group.tasks.end()) return std::nullopt;
  return Matcher(list, group, prober - group.tasks.begin()).run(is_private);
}

}  // namespace canter::cpu
