#include "cpu/kernels/blocked_matmul.h"

#include <algorithm>

#include "base/accumulation.h"
#include "base/shape.h"

namespace canter::cpu {
namespace {

// The packed block of B takes this share of the L2 cache, which also holds the next block's source, A and C. On a 1 MiB
// cache, 25 was up to 6% faster than 38 or 50.
constexpr int64_t kL2Percent = 25;
// Bounds the scratch where the cache is large, or shared between cores.
constexpr int64_t kMaxBlockBytes = 512 << 10;
// Of a row of a block of A. Each block of the depth passes over C once: half of this was 5% slower at 1024^3.
constexpr int64_t kMaxDepthBytes = 4096;

// Work is counted in multiply-adds of vectors, of which a core does about 6,000 in a microsecond. Sharing 64^3,
// which is 16,000, gained 18% in one layout and lost 27% in another.
constexpr int64_t kMinStepsToShare = 30000;
constexpr int64_t kMinStepsPerTask = 10'000;
// Adding up a part costs about as much as 30 steps along the depth.
constexpr int64_t kMinPartDepth = 512;
// A result of more blocks than this is shared out as it is. Cutting made a 288x12544x64 matmul 1.3 times as fast.
constexpr int64_t kMaxBlocksToCutDepth = 8;

// With this many tasks for each thread, their sizes need not be equal.
constexpr int64_t kManyTasksPerThread = 12;
// Fewer do, unless another split is nearly free: then it insures against a thread that is held up.
constexpr int64_t kFewTasksPerThread = 4;
// Packing a block of B costs as much as multiplying about 8 rows by it.
constexpr int64_t kRowsThatHidePacking = 256;

// So many blocks of B stay in the L2 cache together.
constexpr int64_t kMaxCachedBlocks = 2;

// A smaller B is likely to be in a cache already.
constexpr int64_t kMinBytesToPrefetch = 256 << 10;
// The next block of B is fetched during this many blocks of rows, so that it is not pushed out again before its turn.
// With weights from DRAM, 128x768x3072 is 18% slower without.
constexpr int64_t kPrefetchingRowBlocks = 4;

int64_t block_bytes() { return std::min(cache_sizes().l2 * kL2Percent / 100, kMaxBlockBytes); }

// The start of share `index` when `count` things are dealt into `shares` nearly equal ranges.
int64_t share_start(int64_t count, int64_t shares, int64_t index) {
  return shares == 1 ? count * index : count * index / shares;
}

// Share `index` of the runs, or of each run if there are few.
Upcoming share_of(Upcoming all, int64_t shares, int64_t index) {
  if (all.runs < kCacheLine && all.run_bytes > all.runs * kCacheLine) {
    const int64_t first = share_start(all.run_bytes, shares, index);
    return {all.data + first, all.runs, share_start(all.run_bytes, shares, index + 1) - first, all.stride_bytes};
  }
  const int64_t first = share_start(all.runs, shares, index);
  all.data += first * all.stride_bytes;
  all.runs = share_start(all.runs, shares, index + 1) - first;
  return all;
}

}  // namespace

// How each batch and each part of the depth is cut further. This does not change any sum.
struct BlockedMatmul::Split {
  int64_t columns, rows;
  bool neighbours_share_b =
      false;  // Otherwise neighbouring tasks, which one worker tends to get, share their rows of A and C.
};

struct BlockedMatmul::Task {
  Piece first;
  int64_t part, depth_block_end, row_block_begin, row_block_end;
};

int64_t BlockedMatmul::max_block_depth(const Microkernel& microkernel) {
  const int64_t panel_depth = block_bytes() / microkernel.packed_bytes(1, microkernel.panel_columns);
  return std::clamp(panel_depth, kMaxDepthBytes / 4 / microkernel.bytes, kMaxDepthBytes / microkernel.bytes);
}

BlockedMatmul::BlockedMatmul(const Microkernel& microkernel, const Sizes& sizes)
    : microkernel_(&microkernel),
      sizes_(sizes),
      panels_(ceil_div(sizes.columns, microkernel.panel_columns)),
      vector_steps_(1.0 * sizes.batches * sizes.rows * sizes.depth * ceil_div(sizes.columns, microkernel.lanes)) {
  block_panels_ = std::clamp<int64_t>(
      block_bytes() / microkernel.packed_bytes(sizes.block_depth, microkernel.panel_columns), 1, panels_);
  if (sizes.dense_result) {
    const bool has_few_blocks =
        vector_steps_ >= kMinStepsToShare && sizes.batches * panels_ * sizes.row_blocks <= kMaxBlocksToCutDepth;
    sums_ = PartialSums(microkernel, sizes.batches * sizes.rows * sizes.columns,
                        has_few_blocks ? std::min(sizes.depth_blocks, sizes.depth / kMinPartDepth) : 1,
                        ceil_div(sizes.depth_blocks, kMaxShortAccumulation));
  }
  scratch_.shared = sums_.scratch_bytes();
}

void BlockedMatmul::reserve(int64_t multiply_bytes, int64_t b_bytes) {
  b_scratch_offset_ = round_up(multiply_bytes, kCacheLine);
  scratch_.per_worker = b_scratch_offset_ + round_up(b_bytes, kCacheLine);
}

BlockedMatmul::Split BlockedMatmul::split_for(int threads, bool has_packed_b) const {
  Split split{ceil_div(panels_, block_panels_), 1};
  while (threads > 1) {
    const int64_t tasks = sizes_.batches * sums_.parts() * split.columns * split.rows;
    if (tasks >= kManyTasksPerThread * threads) break;
    const int64_t rows = sizes_.rows / split.rows, columns = sizes_.columns / split.columns;
    const bool even = tasks % threads == 0 && panels_ % split.columns == 0;
    if (even && (tasks >= kFewTasksPerThread * threads || rows < 2 * kRowsThatHidePacking)) break;
    // A cut between rows has B packed once more, and one between columns only has A read once more.
    const bool can_cut_rows = split.rows < sizes_.row_blocks, can_cut_columns = split.columns < panels_;
    if (!can_cut_rows && !can_cut_columns) break;
    ++(can_cut_rows && (!can_cut_columns || rows > 2 * columns) ? split.rows : split.columns);
  }
  // With nothing to pack again, a thread that finishes early can take over single blocks of rows.
  if (threads > 1 && has_packed_b && split.rows == 1 && sizes_.depth_blocks <= kMaxCachedBlocks)
    return {split.columns, sizes_.row_blocks, true};
  return split;
}

BlockedMatmul::Task BlockedMatmul::task_at(const Split& split, int64_t index) const {
  const auto next_digit = [&index](int64_t base) {
    if (base == 1) return int64_t{0};
    const int64_t digit = index % base;
    index /= base;
    return digit;
  };
  int64_t row_share = split.neighbours_share_b ? next_digit(split.rows) : 0;
  const int64_t column_share = next_digit(split.columns);
  if (!split.neighbours_share_b) row_share = next_digit(split.rows);
  const int64_t part = next_digit(sums_.parts());
  const auto column_at = [&](int64_t share) {
    return std::min(share_start(panels_, split.columns, share) * microkernel_->panel_columns, sizes_.columns);
  };
  const int64_t column = column_at(column_share);
  return {
      .first = {index, share_start(sizes_.depth_blocks, sums_.parts(), part), column,
                column_at(column_share + 1) - column},
      .part = part,
      .depth_block_end = share_start(sizes_.depth_blocks, sums_.parts(), part + 1),
      .row_block_begin = share_start(sizes_.row_blocks, split.rows, row_share),
      .row_block_end = share_start(sizes_.row_blocks, split.rows, row_share + 1),
  };
}

// `following` is the first piece of the task that this worker is likely to run next, or null for no prefetching at all.
void BlockedMatmul::run_task(const BlockedOperands& operands, const Task& task, const Piece* following,
                             std::byte* result, std::byte* scratch) const {
  const int64_t prefetching = std::min(kPrefetchingRowBlocks, task.row_block_end - task.row_block_begin);
  StopCheck is_stopped(kBlocksPerStopCheck);
  for (Piece piece = task.first; piece.depth_block < task.depth_block_end; ++piece.depth_block) {
    Piece next = piece;
    ++next.depth_block;
    const Upcoming upcoming =
        following ? operands.locate_b(next.depth_block < task.depth_block_end ? next : *following) : Upcoming{};
    BlockMatmul matmul{.columns = piece.columns,
                       .b = operands.load_b(piece, scratch + b_scratch_offset_),
                       .c = result,
                       .update = piece.depth_block == task.first.depth_block ? Update::kAssign : Update::kAdd};
    for (int64_t block = task.row_block_begin; block < task.row_block_end; ++block) {
      if (is_stopped()) return;
      if (const int64_t share = block - (task.row_block_end - prefetching); following && share >= 0)
        matmul.upcoming = share_of(upcoming, prefetching, share);
      operands.multiply(piece, block, matmul, scratch);
      if (finishes_blocks() && next.depth_block == sizes_.depth_blocks) operands.finish(piece, block);
    }
  }
}

void BlockedMatmul::run(const BlockedOperands& operands, std::byte* result, const Workspace& all) const {
  const Workspace workspace = all.parallel_if(vector_steps_ >= kMinStepsToShare);
  const Split split = split_for(workspace.threads(), operands.has_packed_b());
  const int64_t tasks = sizes_.batches * sums_.parts() * split.columns * split.rows;
  const int64_t bundle = std::max<int64_t>(1, kMinStepsPerTask * tasks / vector_steps_);
  const bool prefetch =
      microkernel_->packed_bytes(sizes_.depth, sizes_.columns) >= kMinBytesToPrefetch / sizes_.batches;
  workspace.parallel_for(ceil_div(tasks, bundle), [&](int64_t bundle_index, int worker) {
    Task task = task_at(split, bundle_index * bundle);
    for (int64_t i = bundle_index * bundle; i < std::min(tasks, (bundle_index + 1) * bundle); ++i) {
      const Task next = i + 1 < tasks ? task_at(split, i + 1) : task;
      const bool is_cached = split.neighbours_share_b && task.row_block_begin > 0 && next.row_block_begin > 0;
      run_task(operands, task, prefetch && !is_cached ? &next.first : nullptr, sums_.part(task.part, result, workspace),
               workspace.worker_scratch(scratch_, worker));
      task = next;
    }
  });
  sums_.finish(result, workspace);
}

}  // namespace canter::cpu
