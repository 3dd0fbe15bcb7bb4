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
// So it does with twice as many, if that operand comes from memory.
constexpr int64_t kUncachedRightBytes = 8 << 20;

// With this many batches, each worker takes whole ones. Otherwise they share each stripe, which has this many blocks.
constexpr int64_t kEnoughTasks = 8;
// A total is read and written for each stripe, so that needs some rows. More stripes in one sum would lose digits.
constexpr int64_t kMinStripeRows = 48, kMaxStripes = 1024;

int64_t least_block_rows(const TaskList& list, const Group& group) {
  int64_t rows = 0;
  for (const uint32_t i : group.tasks) {
    const Task& task = list.tasks[i];
    if (!task.matmul || task.run.rows_in_total > 0) continue;
    const MatmulShape& shape = task.matmul->shape;
    rows = std::max(rows, kMinMatmulRows * (shape.k * shape.n * byte_width(shape.type) > kUncachedRightBytes ? 2 : 1));
  }
  return rows;
}

void lay_out_stripes(const TaskList& list, const Group& group, TileLayout& layout) {
  layout.has_private_stripes = group.rows / layout.batch_rows >= kEnoughTasks;
  if (!layout.has_private_stripes)
    layout.block_rows = std::min(layout.block_rows, std::max(kMinMatmulRows, least_block_rows(list, group)));
  const int64_t wanted = std::max({kMinStripeRows, layout.batch_rows / kMaxStripes,
                                   layout.has_private_stripes ? 0 : kEnoughTasks * layout.block_rows});
  layout.stripe_rows = std::min(layout.batch_rows, round_up(wanted, layout.block_rows));
  // In the order of the tasks, not of the map.
  for (const uint32_t i : group.tasks) {
    for (const ArrayId output : list.tasks[i].outputs) {
      if (!layout.stripe_offsets.contains(output)) continue;
      layout.stripe_offsets[output] = layout.stripe_bytes;
      layout.stripe_bytes += round_up(list.arrays[output].bytes / group.rows * layout.stripe_rows, kCacheLine);
    }
  }
}

}  // namespace

TileLayout lay_out_tiles(const TaskList& list, const Group& group, const std::function<bool(ArrayId)>& is_private,
                         int64_t row_multiple, const Machine& machine) {
  TileLayout layout;
  std::unordered_map<ArrayId, int> last_use;
  for (int time = 0; time < group.tasks.size(); ++time) {
    const Task& task = list.tasks[group.tasks[time]];
    for (const Location input : task.inputs) last_use[input.array] = time;
    layout.batch_rows = std::max(layout.batch_rows, task.run.rows_in_total);
  }
  const auto is_summed = [&](ArrayId array) {
    return last_use.contains(array) && list.tasks[group.tasks[last_use[array]]].run.rows_in_total > 0;
  };

  std::vector<LiveRange> ranges;  // For one row, at first.
  std::unordered_map<ArrayId, size_t> range_of_array;
  int64_t widest_row = 0;
  for (int time = 0; time < group.tasks.size(); ++time) {
    const Task& task = list.tasks[group.tasks[time]];
    for (size_t k = 0; k < task.outputs.size() && task.run.rows_in_total == 0; ++k) {
      const ArrayId output = task.outputs[k];
      const int64_t row_bytes = list.arrays[output].bytes / group.rows;
      widest_row = std::max(widest_row, row_bytes);
      if (!is_private(output)) continue;
      if (is_summed(output)) {
        layout.stripe_offsets[output] = 0;
        continue;
      }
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
  const int64_t row_bytes = std::max<int64_t>({1, widest_row, pack(wide) / kProbeRows});
  int64_t rows =
      std::min(std::max(budget / row_bytes, least_block_rows(list, group)), ceil_div(group.rows, kWantedBlocks));
  if (row_multiple) {
    rows = std::max<int64_t>(1, std::min(rows, kMaxMatmulRows) / row_multiple) * row_multiple;
  } else {
    constexpr int64_t kWholeVectors = 64;  // Four of the widest, for a kernel whose lanes run along the rows.
    rows = rows > kWholeVectors ? rows / kWholeVectors * kWholeVectors : std::max<int64_t>(rows, 1);
  }

  layout.block_rows = rows;
  if (layout.batch_rows > 0) lay_out_stripes(list, group, layout);
  for (LiveRange& range : ranges) range.bytes *= rows;
  layout.bytes = pack(ranges);
  for (const auto& [array, range] : range_of_array) layout.offsets[array] = ranges[range].offset;
  return layout;
}

}  // namespace canter::cpu
