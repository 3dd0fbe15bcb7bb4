#include "cpu/plan/masks.h"

#include <unordered_set>

#include "cpu/plan/hidden_values.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// Shorter rows have too few runs of columns to skip.
constexpr int64_t kMinColumns = 256;
// Bounds each search, so that compile time stays linear.
constexpr int kMaxVisits = 256;

// Whether a few elementwise ops lead from a dot to `x`.
bool follows_dot(Value x, int depth = hlo::kSearchDepth) {
  return x.is(Op::kDot) || (depth > 0 && keeps_columns(x) && std::ranges::any_of(x.operands(), [&](Value operand) {
                              return follows_dot(operand, depth - 1);
                            }));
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
        hidden_(mask_, task(prober).node, [this](Value dot) { return computes(dot); }),
        prober_(prober),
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
        if (!(task(i).run.rows_in_total ? take_total(i) : task(i).matmul ? take_matmul(i) : take_nest(i)))
          return std::nullopt;
      }
    }
    found_.parts[prober_].least = hidden_.least_maximum();
    for (size_t i = 0; i < found_.parts.size(); ++i) {
      if (const auto limit = hidden_.dot_limits().find(task(i).node.id()); limit != hidden_.dot_limits().end())
        found_.parts[i].most = limit->second;
    }
    const auto is_ready = [&](Location at) { return read_.contains(at.array) && !written_.contains(at.array); };
    const bool fits = std::ranges::all_of(partial_, is_private) && std::ranges::all_of(mask_.inputs, is_ready) &&
                      has_rows_of(mask_.probe.nest, group_.rows, found_.columns);
    return fits ? std::optional(std::move(found_)) : std::nullopt;
  }

 private:
  const Task& task(size_t i) const { return list_.tasks[group_.tasks[i]]; }

  bool computes(Value dot) const {
    return std::ranges::any_of(
        group_.tasks, [&](uint32_t i) { return list_.tasks[i].node == dot && list_.tasks[i].run.rows_in_total == 0; });
  }

  bool has_columns(Value x) const {
    return x.shape().count() == group_.rows * found_.columns && x.sizes().back() == found_.columns;
  }

  bool take_total(size_t i) {
    const Task& total = task(i);
    if (!total.matmul) return !partial_.contains(total.inputs[0].array);
    if (partial_.contains(total.inputs[1].array)) return false;
    if (!partial_.contains(total.inputs[0].array)) return true;
    const Value terms = total.matmul->a.base;
    found_.parts[i] = {true, terms, total.inputs[0].array};
    return has_columns(terms) && hidden_.is_same(terms);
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
    return !writes && shape.k == found_.columns && shape.a_k_stride == 1 && has_columns(a.base) &&
           hidden_.is_same(a.base);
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
    if (!x.is(Op::kReduce) || !nest.combiner || x->dimensions() != Dims{x.rank()} || !has_columns(x.operand(0)))
      return false;
    if (is_extreme(x))
      return hidden_.is_same(x.operand(0)) || (x == task(prober_).node && hidden_.is_below_maximum(x.operand(0)));
    if (nest.combiner->op != Op::kAdd || !hidden_.is_same(x.operand(0))) return false;
    // Terms that are stored are checked. Others must be known to be zero.
    if (!partial_.contains(current.reduced.array)) return hidden_.is_zero(x.operand(0));
    part = {true, x.operand(0), current.reduced.array};
    return true;
  }

  const TaskList& list_;
  const Group& group_;
  const ColumnMask& mask_;
  HiddenValues hidden_;
  size_t prober_;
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
  std::optional<ColumnMask> added;
  for (int visits = 0; keeps_columns(x) && visits < kMaxVisits; ++visits) {
    for (const bool shows_if : {true, false}) {
      if (x.is(Op::kSelect) && is_same_along_row(x.operand(shows_if ? 2 : 1))) return {{x.operand(0), shows_if}};
    }
    if (x.is(Op::kAdd) && follows_dot(x.operand(0)) != follows_dot(x.operand(1))) {
      const int scores = follows_dot(x.operand(1));
      if (!added && !is_same_along_row(x.operand(1 - scores)) && bit_width(x.type()) >= 16)
        added = {x.operand(1 - scores), true};
      x = x.operand(scores);
      continue;
    }
    const hlo::Values operands = x.operands();
    const auto varying = std::ranges::find_if_not(operands, is_same_along_row);
    if (varying == operands.end()) break;
    x = *varying;
  }
  return added;
}

std::optional<MaskedGroup> match_masked_group(const TaskList& list, const Group& group,
                                              const std::function<bool(ArrayId)>& is_private) {
  const auto prober = std::ranges::find_if(group.tasks, [&](uint32_t i) { return list.tasks[i].mask != nullptr; });
  if (prober == group.tasks.end()) return std::nullopt;
  return Matcher(list, group, prober - group.tasks.begin()).run(is_private);
}

}  // namespace canter::cpu
