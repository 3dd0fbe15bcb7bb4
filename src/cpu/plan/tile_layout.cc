#include "cpu/plan/tile_layout.h"

#include "cpu/plan/arena.h"

namespace canter::cpu {
namespace {

// Enough blocks for threads to even out their shares.
constexpr int64_t kWantedBlocks = 16;
// Matmuls amortize reading their right operand over this many rows; more gains nothing.
constexpr int64_t kMaxMatmulRows = 192;
// With fewer rows a matmul waits for its right operand, which is worse than tiles that overflow the cache.
constexpr int64_t kMinMatmulRows = 24;

}  // namespace

TileLayout lay_out_tiles(const TaskList& list, const Group& group, const std::function<bool(ArrayId)>& is_private,
                         int64_t row_multiple, const Machine& machine) {
  std::unordered_map<ArrayId, int> last_use;
  for (int time = 0; time < group.tasks.size(); ++time) {
    for (const Location input : list.tasks[group.tasks[time]].inputs) last_use[input.array] = time;
  }

  std::vector<LiveRange> ranges;  // For one row, at first.
  std::unordered_map<ArrayId, size_t> range_of_array;
  int64_t widest_row = 0;
  for (int time = 0; time < group.tasks.size(); ++time) {
    const Task& task = list.tasks[group.tasks[time]];
    for (size_t k = 0; k < task.outputs.size(); ++k) {
      const ArrayId output = task.outputs[k];
      const int64_t row_bytes = list.arrays[output].bytes / group.rows;
      widest_row = std::max(widest_row, row_bytes);
      if (!is_private(output)) continue;
      size_t chosen = ranges.size();
      const auto dying = std::ranges::find_if(task.inputs, [&](Location at) {
        return range_of_array.contains(at.array) && last_use[at.array] == time &&
               may_overwrite(list, task, k, at.array);
      });
      if (dying != task.inputs.end()) {
        chosen = range_of_array[dying->array];
        last_use[dying->array] = -1;  // No other output may take it too.
      }
      if (chosen == ranges.size()) ranges.push_back({row_bytes, time});
      ranges[chosen].last = std::max(time, last_use[output]);
      range_of_array[output] = chosen;
    }
  }

  // Tiles that only generated kernels use should fit the L1 cache. With library kernels they get half of L2.
  const int64_t budget = row_multiple ? machine.caches.l2 / 2 : machine.caches.l1 / 2;
  std::vector<LiveRange> wide = ranges;
  constexpr int64_t kProbeRows =
      64;  // Sizes are measured for so many rows that the padding between tiles is negligible.
  for (LiveRange& range : wide) range.bytes *= kProbeRows;
  const int64_t row_bytes = std::max(widest_row, pack(wide) / kProbeRows);
  const bool has_matmul =
      std::ranges::any_of(group.tasks, [&](uint32_t i) { return list.tasks[i].matmul.has_value(); });
  int64_t rows =
      std::min(std::max(budget / row_bytes, has_matmul ? kMinMatmulRows : 0), ceil_div(group.rows, kWantedBlocks));
  if (row_multiple) {
    rows = std::max<int64_t>(1, std::min(rows, kMaxMatmulRows) / row_multiple) * row_multiple;
  } else {
    constexpr int64_t kWholeVectors = 64;  // Four of the widest, for a kernel whose lanes run along the rows.
    rows = rows > kWholeVectors ? rows / kWholeVectors * kWholeVectors : std::max<int64_t>(rows, 1);
  }

  TileLayout layout{rows};
  for (LiveRange& range : ranges) range.bytes *= rows;
  layout.bytes = pack(ranges);
  for (const auto& [array, range] : range_of_array) layout.offsets[array] = ranges[range].offset;
  return layout;
}

}  // namespace canter::cpu
