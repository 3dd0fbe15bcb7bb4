#include "cpu/tiled_step.h"

#include <numeric>

#include "cpu/kernels/finite.h"

namespace canter::cpu {
namespace {

// Columns are skipped in runs of this many, which is whole panels of a product on every instruction set.
constexpr int64_t kColumnRun = 64;
// Packed operands stay in the workers' caches if there is about this much of them for each.
constexpr int64_t kPackedBytesPerWorker = 512 << 10;
constexpr int kRightOperand = 2;

// Tasks whose right operands differ by batch see a unit of rows at a time, or a few if those are small.
struct Units {
  explicit Units(const TiledStage& stage) {
    for (const TileTask& task : stage.tasks) {
      if (task.packs) rows = std::lcm(rows, task.product->rows_per_b());
    }
    for (const TileTask& task : stage.tasks) bytes += bytes_of(task);
    if (bytes == 0) rows = stage.rows;
  }
  int64_t bytes_of(const TileTask& task) const {
    return task.packs ? round_up(rows / task.product->rows_per_b() * task.product->packed_matrix_bytes(), kCacheLine)
                      : 0;
  }

  int64_t rows = 1, bytes = 0;
};

// One block of rows on one worker.
class Block {
 public:
  Block(const TiledStage& stage, const Frame& frame, std::span<const uintptr_t> packed, Range rows, std::byte* tiles)
      : stage_(stage), frame_(frame), packed_(packed), rows_(rows), tiles_(tiles) {}

  void run(bool may_skip) const {
    const Range all{0, stage_.mask ? stage_.mask->columns : 0};
    if (!may_skip || !try_skipping(all.end)) {
      for (size_t i = 0; i < stage_.tasks.size(); ++i) run_task(stage_.tasks[i], all, packed_[i]);
    }
  }

 private:
  void run_task(const TileTask& task, Range columns, uintptr_t packed = 0) const {
    Arguments arguments{static_cast<uintptr_t>(rows_.begin), static_cast<uintptr_t>(rows_.end)};
    for (const auto& [ref, row_bytes] : task.operands) {
      // Tasks address whole arrays, so they get the address that a tile's array would have.
      arguments.push_back(row_bytes ? reinterpret_cast<uintptr_t>(tiles_) + ref.offset - rows_.begin * row_bytes
                                    : reinterpret_cast<uintptr_t>(frame_[ref]));
    }
    if (task.packs) arguments[kFirstBufferArgument + kRightOperand] = packed;
    arguments.push_back(columns.begin);
    arguments.push_back(columns.end);
    task.kernel.run(frame_.code, arguments.data(), tiles_ + stage_.tile_bytes);
  }

  // Whether `test` holds for the start of any row of a tile.
  template <typename Test>
  bool any_row(const TileOperand& tile, Test test) const {
    for (int64_t i = 0; i < rows_.size(); ++i) {
      if (test(tiles_ + tile.ref.offset + i * tile.scratch_row_bytes)) return true;
    }
    return false;
  }

  bool is_visible(Range columns) const {
    run_task(stage_.mask->probe, columns);
    return any_row(stage_.mask->probe.operands[0], [&](const std::byte* row) {
      std::byte any{};
      for (int64_t i = columns.begin; i < columns.end; ++i) any |= row[i];
      return any != std::byte{0};
    });
  }

  bool try_skipping(int64_t count) const {
    const auto run_at = [&](int64_t begin) { return Range{begin, std::min(count, begin + kColumnRun)}; };
    Range needed{0, count};
    while (needed.end > 0) {
      const Range last = run_at((needed.end - 1) / kColumnRun * kColumnRun);
      if (is_visible(last)) break;
      needed.end = last.begin;
    }
    if (needed.end == 0) return false;
    while (!is_visible(run_at(needed.begin))) needed.begin += kColumnRun;

    int64_t hidden = 0;
    if (needed.end < count) {
      if (is_visible({needed.end - 1, needed.end})) needed.end = run_at(needed.end).end;
      hidden = needed.end - 1;
    } else {
      hidden = needed.begin -= kColumnRun;
    }
    if (needed.size() >= count) return false;

    for (size_t i = 0; i < stage_.tasks.size(); ++i) {
      const TileTask& task = stage_.tasks[i];
      run_task(task, needed, packed_[i]);
      const auto adds = [&](const std::byte* row) {
        return Scalar::load(task.terms->type, row + hidden * byte_width(task.terms->type)).to_double() != 0;
      };
      if (task.terms && any_row(task.terms->array, adds)) return false;
    }
    return true;
  }

  const TiledStage& stage_;
  const Frame& frame_;
  std::span<const uintptr_t> packed_;
  Range rows_;
  std::byte* tiles_;
};

// Packs what some units of rows need into `room`, and runs their blocks.
void run_units(const TiledStage& stage, const Units& units, const Frame& frame, Range rows, std::byte* room,
               std::byte* tiles, int64_t tiles_stride) {
  SmallVector<uintptr_t, 32> packed(stage.tasks.size());
  bool may_skip = stage.mask.has_value();
  for (size_t i = 0; i < stage.tasks.size(); ++i) {
    const TileTask& task = stage.tasks[i];
    if (!task.product) continue;
    const MatmulKernel& product = *task.product;
    std::span<const std::byte> right(frame[task.operands[kRightOperand].ref],
                                     task.packs ? 0 : product.packed_b_bytes());
    if (task.packs) {
      const Range matrices{rows.begin / product.rows_per_b(), rows.end / product.rows_per_b()};
      product.pack_b(right.data(), room, frame.workspace.pool, matrices);
      packed[i] = reinterpret_cast<uintptr_t>(room) - matrices.begin * product.packed_matrix_bytes();
      right = {room, static_cast<size_t>(matrices.size() * product.packed_matrix_bytes())};
      room += rows.size() / units.rows * units.bytes_of(task);
    }
    if (task.terms) may_skip = may_skip && all_finite(product.type(), right, frame.workspace);
  }
  frame.workspace.parallel_for(ceil_div(rows.size(), stage.block_rows), [&](int64_t block, int worker) {
    const int64_t begin = rows.begin + block * stage.block_rows;
    Block(stage, frame, packed, {begin, std::min(rows.end, begin + stage.block_rows)}, tiles + worker * tiles_stride)
        .run(may_skip);
  });
}

}  // namespace

RowKernel generated_rows(const Kernel& kernel) {
  return {[kernel](const Code& code, uintptr_t* arguments, std::byte*) {
    for (const int bound : {kBeginArgument, kEndArgument}) arguments[bound] *= kernel.partition.granule;
    code.run(kernel, arguments);
  }};
}

Step tiled_step(TiledStage stage) {
  const Units units(stage);
  int64_t worker_bytes = stage.tile_bytes;
  for (const TileTask& task : stage.tasks)
    worker_bytes = std::max(worker_bytes, stage.tile_bytes + task.kernel.scratch_bytes);
  const int64_t more_room = std::min(kPackedBytesPerWorker, (stage.rows / units.rows - 1) * units.bytes);
  return {[=, stage = std::move(stage)](const Frame& frame) {
            const int threads = frame.workspace.threads();
            const int64_t rows = units.rows * (1 + (more_room ? threads * more_room / units.bytes : 0));
            std::byte* const tiles = frame.workspace.scratch;
            for (int64_t begin = 0; begin < stage.rows && !run_is_stopped(); begin += rows) {
              run_units(stage, units, frame, {begin, std::min(stage.rows, begin + rows)},
                        tiles + threads * worker_bytes, tiles, worker_bytes);
            }
            return Status();
          },
          {units.bytes, worker_bytes + more_room}};
}

}  // namespace canter::cpu
