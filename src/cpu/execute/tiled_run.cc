#include <numeric>

#include "cpu/execute/row_block.h"
#include "cpu/kernels/finite.h"
#include "cpu/machine/machine.h"

namespace canter::cpu {
namespace {

// Packed operands stay in the workers' caches if there is about this much of them for each.
int64_t packed_bytes_per_worker() { return Machine().planned_cache_bytes() / 2; }

int64_t own_scratch_bytes(const Step& step) {
  if (const auto* matmul = step.as<Matmul>()) return matmul->kernel.rows_scratch_bytes();
  const auto* fft = step.as<TiledFft>();
  return fft ? std::max(fft->whole.scratch().total(1), fft->last.scratch().total(1)) : 0;
}

// How a run uses its scratch. Right operands that differ by batch are packed for a band of rows at a time, which is the
// least number of rows that covers whole batches of every such matmul and total. If they are small, several bands are.
struct Layout {
  Layout(const Program& program, const TiledRun& run) {
    const int64_t tile_bytes = program.buffers[run.tiles].bytes;
    if (run.stripes) {
      band_rows = run.stripes->batch_rows;
      stripe_bytes = program.buffers[run.stripes->tiles].bytes;
    }
    for (const Step& step : run.steps) {
      if (const MatmulKernel* kernel = to_pack(step)) band_rows = std::lcm(band_rows, kernel->rows_per_b());
      const auto* total = step.as<Total>();
      work = enough_for_either(
          work, total ? total->kernel.scratch() : ScratchSize{.per_worker = tile_bytes + own_scratch_bytes(step)});
    }
    for (const Step& step : run.steps) band_bytes += packed_bytes(step);
    if (run.stripes) return;
    if (band_bytes == 0) band_rows = run.rows;
    more_room = std::min(packed_bytes_per_worker(), (run.rows / band_rows - 1) * band_bytes);
  }

  // For one band.
  int64_t packed_bytes(const Step& step) const {
    const MatmulKernel* kernel = to_pack(step);
    return kernel ? round_up(band_rows / kernel->rows_per_b() * kernel->packed_matrix_bytes(), kCacheLine) : 0;
  }

  // If all the threads work together: `work`, then the stripe's tiles, then the packed operands.
  ScratchSize together() const { return {work.shared + stripe_bytes + band_bytes, work.per_worker + more_room}; }

  ScratchSize work;  // For any one step, after a worker's tiles, or for any one total.
  int64_t stripe_bytes = 0;
  int64_t band_rows = 1, band_bytes = 0;
  int64_t more_room = 0;  // For further bands, for each worker.
};

void pack_right_operands(Band& band, const Layout& layout, Range rows, std::byte* room) {
  const auto& [run, frame] = std::tie(band.run, band.frame);
  for (size_t i = 0; i < run.steps.size(); ++i) {
    const Step& step = run.steps[i];
    if (!step.as<Matmul>()) continue;
    const MatmulKernel& kernel = step.as<Matmul>()->kernel;
    std::span<const std::byte> right(frame[step.operands[2]], to_pack(step) ? 0 : kernel.packed_b_bytes());
    if (to_pack(step)) {
      const Range matrices{rows.begin / kernel.rows_per_b(), rows.end / kernel.rows_per_b()};
      kernel.pack_b(right.data(), room, frame.workspace.pool, matrices);
      band.rights[i].packed = reinterpret_cast<const std::byte*>(reinterpret_cast<uintptr_t>(room) -
                                                                 matrices.begin * kernel.packed_matrix_bytes());
      right = {room, static_cast<size_t>(matrices.size() * kernel.packed_matrix_bytes())};
      room += rows.size() / layout.band_rows * layout.packed_bytes(step);
    }
    if (!band.may_skip || (run.mask->parts[i].terms == kNoBuffer && run.mask->parts[i].most == INFINITY)) continue;
    band.rights[i].largest = largest_magnitude(kernel.packed_type(), right, frame.workspace);
    band.may_skip = band.rights[i].largest < INFINITY;
  }
}

// Blocks of a run of matmuls shrink so that the threads get equal numbers of them. That would change the sums of a run
// with a mask or with totals, and an FFT is planned for its rows.
int64_t rows_per_block(const TiledRun& run, int64_t rows, int threads) {
  // With so many for each thread, one block more or less matters little.
  constexpr int64_t kManyBlocks = 8;
  const int64_t blocks = ceil_div(rows, run.block_rows);
  if (run.mask || run.stripes || blocks % threads == 0 || blocks >= kManyBlocks * threads) return run.block_rows;
  int64_t multiple = 0;
  for (const Step& step : run.steps) {
    if (step.as<TiledFft>()) return run.block_rows;
    if (const auto* matmul = step.as<Matmul>()) multiple = std::max(multiple, matmul->kernel.row_multiple());
  }
  if (multiple == 0) return run.block_rows;
  return std::min(run.block_rows, round_up(ceil_div(rows, round_up(blocks, threads)), multiple));
}

// `computed` has the columns of each block, if it is not empty.
void run_blocks(const Band& band, const Layout& layout, Range rows, std::span<Range> computed = {}) {
  const Workspace& workspace = band.frame.workspace;
  const int64_t each = rows_per_block(band.run, rows.size(), workspace.threads());
  workspace.parallel_for(ceil_div(rows.size(), each), [&](int64_t block, int worker) {
    const int64_t begin = rows.begin + block * each;
    const Range columns =
        RowBlock(band, {begin, std::min(rows.end, begin + each)}, workspace.worker_scratch(layout.work, worker)).run();
    if (!computed.empty()) computed[block] = columns;
  });
}

// Gives the columns that a total needs, and writes the zeros in those that some blocks have skipped.
Range fill_skipped(const Band& band, const Step& total, Range rows, std::span<const Range> computed) {
  const RowBlock stripe(band, rows, nullptr);
  const int64_t count = band.run.mask->columns,
                row_bytes = band.frame.program.buffers[total.operands[1].at.buffer].row_bytes,
                bytes = row_bytes / count;
  Range needed{0, count};
  if (total.as<Total>()->kernel.ignores_zeros(stripe.pointer(total.operands.back()), rows))
    needed = {std::ranges::min(computed, {}, &Range::begin).begin, std::ranges::max(computed, {}, &Range::end).end};
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Range own = computed[(row - rows.begin) / band.run.block_rows];
    std::byte* const start = stripe.pointer(total.operands[1], row * row_bytes);
    std::fill(start + needed.begin * bytes, start + own.begin * bytes, std::byte{0});
    std::fill(start + own.end * bytes, start + needed.end * bytes, std::byte{0});
  }
  return needed;
}

void run_stripe(const Band& band, const Layout& layout, Range rows) {
  SmallVector<Range, 32> computed(ceil_div(rows.size(), band.run.block_rows));
  run_blocks(band, layout, rows, computed);
  const RowBlock stripe(band, rows, nullptr);
  for (size_t i = 0; i < band.run.steps.size() && !run_is_stopped(); ++i) {
    const Step& step = band.run.steps[i];
    if (!step.as<Total>()) continue;
    const bool skips = band.run.mask && band.run.mask->parts[i].takes_columns;
    const Range columns = skips ? fill_skipped(band, step, rows, computed) : Range{0, INT64_MAX};
    step.as<Total>()->kernel.add(stripe.pointer(step.operands[1]), stripe.pointer(step.operands.back()),
                                 stripe.pointer(step.operands[0]), rows, columns, band.frame.workspace);
  }
}

// Packs what some bands of rows need, and runs their blocks.
void run_bands(const TiledRun& run, const Layout& layout, const Frame& frame, Range rows) {
  Band band{.run = run,
            .frame = frame,
            .may_skip = run.mask.has_value(),
            .stripe_tiles = frame.workspace.scratch + layout.work.total(frame.workspace.threads())};
  band.rights.resize(run.steps.size());
  pack_right_operands(band, layout, rows, band.stripe_tiles + layout.stripe_bytes);
  if (!run.stripes) return run_blocks(band, layout, rows);
  for (int64_t end = rows.begin; end < rows.end && !run_is_stopped();) {
    band.stripe_begin = end;
    end = std::min(end + run.stripes->rows, round_up(end + 1, run.stripes->batch_rows));
    run_stripe(band, layout, {band.stripe_begin, end});
  }
}

bool has_private_stripes(const TiledRun& run) { return run.stripes && run.stripes->are_private; }

}  // namespace

ScratchSize scratch_for(const Program& program, const TiledRun& run) {
  const ScratchSize together = Layout(program, run).together();
  return has_private_stripes(run) ? ScratchSize{.per_worker = together.total(1)} : together;
}

void run_tiled(const TiledRun& run, const Frame& frame) {
  const Layout layout(frame.program, run);
  if (has_private_stripes(run)) {
    return frame.workspace.parallel_for(run.rows / layout.band_rows, [&](int64_t i, int worker) {
      Frame alone = frame;
      alone.workspace = {nullptr, frame.workspace.scratch + worker * layout.together().total(1)};
      run_bands(run, layout, alone, {i * layout.band_rows, (i + 1) * layout.band_rows});
    });
  }
  const int64_t more_bands = layout.more_room ? frame.workspace.threads() * layout.more_room / layout.band_bytes : 0;
  const int64_t rows = layout.band_rows * (1 + more_bands);
  for (int64_t begin = 0; begin < run.rows && !run_is_stopped(); begin += rows)
    run_bands(run, layout, frame, {begin, std::min(run.rows, begin + rows)});
}

}  // namespace canter::cpu
