#include "cpu/program/program.h"

namespace canter::cpu {

int64_t Kernel::most_shares() const {
  constexpr Cost kLeastShare = cost::kLeastShared / 2;
  return static_cast<int64_t>(std::min(cost / kLeastShare, static_cast<double>(ceil_div(units, granule))));
}

int64_t Pack::bytes() const {
  return std::visit([](const auto& x) { return x.packed_b_bytes(); }, kernel);
}

Dims Pack::describe() const {
  return concat(Dims{static_cast<int64_t>(kernel.index())},
                std::visit([](const auto& x) { return x.describe_packing(); }, kernel));
}

SmallVector<const Steps*, 2> Step::inner() const {
  SmallVector<const Steps*, 2> lists;
  std::visit(Overloaded{[&](const Matmul& matmul) { lists = {&matmul.epilogue}; },
                        [&](const Convolve& convolve) { lists = {&convolve.epilogue}; },
                        [&](const TiledRun& run) {
                          if (run.mask) lists.push_back(&run.mask->probe);
                          lists.push_back(&run.steps);
                        },
                        [&](const Chain& chain) { lists = {&chain.steps}; },
                        [&](const Loop& loop) { lists = {&loop.condition, &loop.body.steps}; },
                        [&](const Branch& branch) {
                          for (const Block& block : branch.blocks) lists.push_back(&block.steps);
                        },
                        [](const auto&) {}},
             action);
  return lists;
}

Ref Program::root_of(BufferId buffer) const {
  Ref at{buffer};
  for (Ref outer = buffers[buffer].within; outer.buffer != kNoBuffer; outer = buffers[outer.buffer].within)
    at = {outer.buffer, at.offset + outer.offset};
  return at;
}

void Program::number_steps() {
  step_count = 0;
  // The steps are this program's own.
  for_each_step(*this, [&](const Step& step) { const_cast<Step&>(step).number = step_count++; });
}

std::string to_string(const Origin& origin) {
  return origin.node < 0 ? std::string(origin.op) : fmt::format("{}.{}", origin.op, origin.node);
}

}  // namespace canter::cpu
