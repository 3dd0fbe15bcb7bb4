#include "cpu/plan/pairing.h"

#include "cpu/codegen/schedule.h"

namespace canter::cpu {
namespace {

using hlo::Op;

// An epilogue gets blocks of a few rows and columns. With fewer of either, its calls and its empty lanes cost more than
// reading the result again.
constexpr int64_t kMinColumns = 32, kMinRows = 16;
// A matmul is put off by at most so many groups to meet its reader, since its operands stay live until then.
constexpr size_t kMaxDelay = 4;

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

}  // namespace canter::cpu
