#include <numeric>

#include "cpu/execute/frame.h"
#include "cpu/kernels/finite.h"
#include "cpu/machine/machine.h"

namespace canter::cpu {
namespace {

// Columns are skipped in runs of this many, which is whole panels of a matmul on every instruction set.
constexpr int64_t kColumnRun = 64;

// Packed operands stay in the workers' caches if there is about this much of them for each.
int64_t packed_bytes_per_worker() { return Machine().planned_cache_bytes() / 2; }

// Null unless the step is a matmul whose right operand the run must pack.
const MatmulKernel* to_pack(const Step& step) {
  const auto* matmul = step.as<Matmul>();
  return matmul && matmul->right == Matmul::Right::kPackedInRun ? &matmul->kernel : nullptr;
}

int64_t own_scratch_bytes(const Step& step) {
  if (const auto* matmul = step.as<Matmul>()) return matmul->kernel.rows_scratch_bytes();
  const auto* fft = step.as<TiledFft>();
  return fft ? std::max(fft->whole.scratch().total(1), fft->last.scratch().total(1)) : 0;
}

// How a run uses its scratch. Right operands that differ by batch are packed for a band of rows at a time, which is the
// least number of rows that covers whole batches of every such matmul. If they are small, several bands are.
struct Layout {
  Layout(const Program& program, const TiledRun& run) : tile_bytes(program.buffers[run.tiles].bytes) {
    for (const Step& step : run.steps) {
      if (const MatmulKernel* kernel = to_pack(step)) band_rows = std::lcm(band_rows, kernel->rows_per_b());
      worker_bytes = std::max(worker_bytes, tile_bytes + own_scratch_bytes(step));
    }
    for (const Step& step : run.steps) band_bytes += packed_bytes(step);
    if (band_bytes == 0) band_rows = run.rows;
    more_room = std::min(packed_bytes_per_worker(), (run.rows / band_rows - 1) * band_bytes);
  }

  // For one band.
  int64_t packed_bytes(const Step& step) const {
    const MatmulKernel* kernel = to_pack(step);
    return kernel ? round_up(band_rows / kernel->rows_per_b() * kernel->packed_matrix_bytes(), kCacheLine) : 0;
  }

  int64_t tile_bytes;
  int64_t worker_bytes = 0;  // The tiles, and after them the scratch of any one step.
  int64_t band_rows = 1, band_bytes = 0;
  int64_t more_room = 0;  // For further bands, for each worker.
};

// One block of rows on one worker.
class RowBlock {
 public:
  // `packed` has the address of each right operand that the run has packed, by step.
  RowBlock(const TiledRun& run, const Frame& frame, std::span<const std::byte* const> packed, Range rows,
           std::byte* tiles)
      : run_(run), frame_(frame), packed_(packed), rows_(rows), tiles_(tiles) {}

  void run(bool may_skip) const {
    const Range all{0, run_.mask ? run_.mask->columns : 0};
    if (may_skip && try_skipping(all.end)) return;
    for (size_t i = 0; i < run_.steps.size(); ++i) run_step(i, all);
  }

 private:
  // Steps address whole arrays, so for a tile they get the address that its array would have.
  uintptr_t address(const Operand& operand) const {
    const Buffer& buffer = frame_.program.buffers[operand.at.buffer];
    const auto own = reinterpret_cast<uintptr_t>(frame_[operand]);
    return buffer.kind == Buffer::Kind::kTile
               ? reinterpret_cast<uintptr_t>(tiles_) + own - rows_.begin * buffer.row_bytes
               : own;
  }
  std::byte* pointer(const Operand& operand, int64_t offset = 0) const {
    return reinterpret_cast<std::byte*>(address(operand) + offset);
  }

  void run_kernel(const Step& step, Range columns) const {
    const Kernel& kernel = step.as<RunKernel>()->kernel;
    Arguments arguments{static_cast<uintptr_t>(rows_.begin * kernel.granule),
                        static_cast<uintptr_t>(rows_.end * kernel.granule)};
    for (const Operand& operand : step.operands) arguments.push_back(address(operand));
    arguments.push_back(columns.begin);
    arguments.push_back(columns.end);
    frame_.code.run(kernel.number, arguments.data());
  }

  void run_step(size_t i, Range columns) const {
    const Step& step = run_.steps[i];
    const Operands& x = step.operands;
    if (step.as<RunKernel>()) return run_kernel(step, columns);
    std::byte* const scratch = tiles_ + frame_.program.buffers[run_.tiles].bytes;
    if (const auto* fft = step.as<TiledFft>()) {
      return (rows_.size() == run_.block_rows ? fft->whole : fft->last)
          .run(pointer(x[1], rows_.begin * fft->input_row_bytes), pointer(x[0], rows_.begin * fft->result_row_bytes),
               {nullptr, scratch});
    }
    MatmulKernel::Part part{rows_};
    if (run_.mask && run_.mask->parts[i].takes_columns)
      (run_.mask->parts[i].terms == kNoBuffer ? part.columns : part.depth) = columns;
    step.as<Matmul>()->kernel.run_rows(pointer(x[1]), to_pack(step) ? packed_[i] : pointer(x[2]), pointer(x[0]), part,
                                       scratch);
  }

  // Whether `test` holds for the start of any row of a tile.
  template <typename Test>
  bool any_row(BufferId tile, Test test) const {
    for (int64_t i = 0; i < rows_.size(); ++i) {
      if (test(tiles_ + frame_.addresses[tile] + i * frame_.program.buffers[tile].row_bytes)) return true;
    }
    return false;
  }

  bool is_visible(Range columns) const {
    const Step& probe = run_.mask->probe[0];
    run_kernel(probe, columns);
    return any_row(probe.operands[0].at.buffer, [&](const std::byte* row) {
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

    for (size_t i = 0; i < run_.steps.size(); ++i) {
      run_step(i, needed);
      const TiledRun::Mask::Part& part = run_.mask->parts[i];
      const auto adds = [&](const std::byte* row) {
        return Scalar::load(part.type, row + hidden * byte_width(part.type)).to_double() != 0;
      };
      if (part.terms != kNoBuffer && any_row(part.terms, adds)) return false;
    }
    return true;
  }

  const TiledRun& run_;
  const Frame& frame_;
  std::span<const std::byte* const> packed_;
  Range rows_;
  std::byte* tiles_;
};

// Packs what some bands of rows need, and runs their blocks.
void run_bands(const TiledRun& run, const Layout& layout, const Frame& frame, Range rows) {
  std::byte* const tiles = frame.workspace.scratch;
  std::byte* room = tiles + frame.workspace.threads() * layout.worker_bytes;
  SmallVector<const std::byte*, 32> packed(run.steps.size());
  bool may_skip = run.mask.has_value();
  for (size_t i = 0; i < run.steps.size(); ++i) {
    const Step& step = run.steps[i];
    if (!step.as<Matmul>()) continue;
    const MatmulKernel& kernel = step.as<Matmul>()->kernel;
    std::span<const std::byte> right(frame[step.operands[2]], to_pack(step) ? 0 : kernel.packed_b_bytes());
    if (to_pack(step)) {
      const Range matrices{rows.begin / kernel.rows_per_b(), rows.end / kernel.rows_per_b()};
      kernel.pack_b(right.data(), room, frame.workspace.pool, matrices);
      // As for a tile, that is the address that all the matrices would have.
      packed[i] = reinterpret_cast<const std::byte*>(reinterpret_cast<uintptr_t>(room) -
                                                     matrices.begin * kernel.packed_matrix_bytes());
      right = {room, static_cast<size_t>(matrices.size() * kernel.packed_matrix_bytes())};
      room += rows.size() / layout.band_rows * layout.packed_bytes(step);
    }
    if (may_skip && run.mask->parts[i].terms != kNoBuffer)
      may_skip = all_finite(kernel.packed_type(), right, frame.workspace);
  }
  frame.workspace.parallel_for(ceil_div(rows.size(), run.block_rows), [&](int64_t block, int worker) {
    const int64_t begin = rows.begin + block * run.block_rows;
    RowBlock(run, frame, packed, {begin, std::min(rows.end, begin + run.block_rows)},
             tiles + worker * layout.worker_bytes)
        .run(may_skip);
  });
}

}  // namespace

ScratchSize scratch_for(const Program& program, const TiledRun& run) {
  const Layout layout(program, run);
  return {layout.band_bytes, layout.worker_bytes + layout.more_room};
}

void run_tiled(const TiledRun& run, const Frame& frame) {
  const Layout layout(frame.program, run);
  const int64_t more_bands = layout.more_room ? frame.workspace.threads() * layout.more_room / layout.band_bytes : 0;
  const int64_t rows = layout.band_rows * (1 + more_bands);
  for (int64_t begin = 0; begin < run.rows && !run_is_stopped(); begin += rows)
    run_bands(run, layout, frame, {begin, std::min(run.rows, begin + rows)});
}

}  // namespace canter::cpu
