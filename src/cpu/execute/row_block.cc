#include "cpu/execute/row_block.h"

namespace canter::cpu {
namespace {

// Columns are skipped in runs of this many, which is whole panels of a matmul on every instruction set.
constexpr int64_t kColumnRun = 64;

}  // namespace

const MatmulKernel* to_pack(const Step& step) {
  const auto* matmul = step.as<Matmul>();
  return matmul && matmul->right == Matmul::Right::kPackedInRun ? &matmul->kernel : nullptr;
}

Range RowBlock::run() const {
  const Range all{0, run_.mask ? run_.mask->columns : 0};
  if (const std::optional<Range> needed = band_.may_skip ? try_skipping(all.end) : std::nullopt) return *needed;
  for (size_t i = 0; i < run_.steps.size(); ++i) run_step(i, all);
  return all;
}

std::byte* RowBlock::pointer(const Operand& operand, int64_t offset) const {
  const Buffer& buffer = frame_.program.buffers[operand.at.buffer];
  uintptr_t address = reinterpret_cast<uintptr_t>(frame_[operand]) + offset;
  if (buffer.kind == Buffer::Kind::kTile) {
    const bool is_own = buffer.within.buffer == run_.tiles;
    address += reinterpret_cast<uintptr_t>(is_own ? tiles_ : band_.stripe_tiles) -
               (is_own ? rows_.begin : band_.stripe_begin) * buffer.row_bytes;
  }
  return reinterpret_cast<std::byte*>(address);
}

void RowBlock::run_kernel(const Step& step, Range columns) const {
  const Kernel& kernel = step.as<RunKernel>()->kernel;
  Arguments arguments{static_cast<uintptr_t>(rows_.begin * kernel.granule),
                      static_cast<uintptr_t>(rows_.end * kernel.granule)};
  for (const Operand& operand : step.operands) arguments.push_back(reinterpret_cast<uintptr_t>(pointer(operand)));
  arguments.push_back(columns.begin);
  arguments.push_back(columns.end);
  frame_.code.run(kernel.number, arguments.data());
}

void RowBlock::run_step(size_t i, Range columns) const {
  const Step& step = run_.steps[i];
  const Operands& x = step.operands;
  if (step.as<Total>()) return;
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
  step.as<Matmul>()->kernel.run_rows(pointer(x[1]), to_pack(step) ? band_.rights[i].packed : pointer(x[2]),
                                     pointer(x[0]), part, scratch);
}

template <typename Test>
bool RowBlock::any_row(const Operand& operand, Test test) const {
  const int64_t row_bytes = frame_.program.buffers[operand.at.buffer].shape.bytes() / run_.rows;
  const std::byte* const first = pointer(operand, rows_.begin * row_bytes);
  for (int64_t i = 0; i < rows_.size(); ++i) {
    if (test(first + i * row_bytes)) return true;
  }
  return false;
}

bool RowBlock::is_visible(Range columns) const {
  const Step& probe = run_.mask->probe[0];
  run_kernel(probe, columns);
  return any_row(probe.operands[0], [&](const std::byte* row) {
    std::byte any{};
    for (int64_t i = columns.begin; i < columns.end; ++i) any |= row[i];
    return any != std::byte{0};
  });
}

bool RowBlock::stands_for_the_rest(size_t i, int64_t hidden) const {
  const TiledRun::Mask::Part& part = run_.mask->parts[i];
  const Operands& x = run_.steps[i].operands;
  if (part.most < INFINITY &&
      !(run_.steps[i].as<Matmul>()->kernel.bound_rows(pointer(x[1]), rows_) * band_.rights[i].largest <= part.most))
    return false;
  const auto is_too_low = [&, type = frame_.program.buffers[x[0].at.buffer].shape.type](const std::byte* row) {
    return !(Scalar::load(type, row).to_double() >= part.least);
  };
  if (part.least > -INFINITY && any_row(x[0], is_too_low)) return false;
  const auto adds = [&](const std::byte* row) {
    return Scalar::load(part.type, row + hidden * byte_width(part.type)).to_double() != 0;
  };
  return part.terms == kNoBuffer || !any_row(reading({part.terms}), adds);
}

std::optional<Range> RowBlock::try_skipping(int64_t count) const {
  const auto run_at = [&](int64_t begin) { return Range{begin, std::min(count, begin + kColumnRun)}; };
  Range needed{0, count};
  while (needed.end > 0) {
    const Range last = run_at((needed.end - 1) / kColumnRun * kColumnRun);
    if (is_visible(last)) break;
    needed.end = last.begin;
  }
  if (needed.end == 0) return std::nullopt;
  while (!is_visible(run_at(needed.begin))) needed.begin += kColumnRun;

  int64_t hidden = 0;
  if (needed.end < count) {
    if (is_visible({needed.end - 1, needed.end})) needed.end = run_at(needed.end).end;
    hidden = needed.end - 1;
  } else {
    hidden = needed.begin -= kColumnRun;
  }
  if (needed.size() >= count) return std::nullopt;

  for (size_t i = 0; i < run_.steps.size(); ++i) {
    run_step(i, needed);
    if (!stands_for_the_rest(i, hidden)) return std::nullopt;
  }
  return needed;
}

}  // namespace canter::cpu
