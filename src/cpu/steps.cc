// The steps that run generated code, copies and branches.
#include "cpu/steps.h"

#include <cstring>

namespace canter::cpu {
namespace {

// A share of a kernel should take at least this long, and there need be no more than a few for each thread.
constexpr double kMinShareNanoseconds = 2000;
constexpr int64_t kSharesPerThread = 8;
constexpr int64_t kCopyShareBytes = 64 << 10;
// A chain spells a copy out, a vector at a time.
constexpr int64_t kMaxLinkedCopyBytes = 2 << 10;

void run_range(const Frame& frame, const Kernel& kernel, const Refs& buffers, int64_t begin, int64_t end) {
  Arguments arguments{static_cast<uintptr_t>(begin), static_cast<uintptr_t>(end)};
  for (const Ref buffer : buffers) arguments.push_back(reinterpret_cast<uintptr_t>(frame[buffer]));
  frame.code.run(kernel, arguments.data());
}

}  // namespace

Status run_steps(const Steps& steps, const Frame& frame) {
  for (const Step& step : steps) {
    CANTER_TRY(step(frame));
    CANTER_TRY(frame.watch.check());
  }
  return {};
}

ScratchSize scratch_for(const Steps& steps) {
  ScratchSize size;
  for (const Step& step : steps) size = enough_for_either(size, step.scratch);
  return size;
}

Step copy_step(Ref to, Ref from, int64_t bytes) {
  if (bytes <= kMaxLinkedCopyBytes) {
    return {.run =
                [=](const Frame& frame) {
                  std::copy_n(frame[from], bytes, frame[to]);
                  return Status();
                },
            .link = std::make_shared<Link>(Link{Link::Kind::kCopy, {to, from}, bytes})};
  }
  return {[=](const Frame& frame) {
    frame.workspace.parallel_for(ceil_div(bytes, kCopyShareBytes), [&](int64_t share, int) {
      const int64_t offset = share * kCopyShareBytes;
      std::memcpy(frame[to] + offset, frame[from] + offset, std::min(kCopyShareBytes, bytes - offset));
    });
    return Status();
  }};
}

Step kernel_step(const Kernel& kernel, Refs buffers) {
  const Partition& partition = kernel.partition;
  const int64_t granules = ceil_div(partition.units, partition.granule);
  const auto most_shares =
      static_cast<int64_t>(std::min(partition.nanoseconds / kMinShareNanoseconds, static_cast<double>(granules)));
  if (most_shares <= 1) {
    const auto link = std::make_shared<Link>(
        Link{Link::Kind::kKernel, std::move(buffers), partition.units, kernel.number, partition.nanoseconds});
    return {.run =
                [=](const Frame& frame) {
                  run_range(frame, kernel, link->buffers, 0, link->size);
                  return Status();
                },
            .link = link};
  }
  return {[=, buffers = std::move(buffers)](const Frame& frame) {
    const auto [units, granule, unused] = kernel.partition;
    if (frame.workspace.threads() == 1) {
      run_range(frame, kernel, buffers, 0, units);
      return Status();
    }
    const int64_t share =
        granule * ceil_div(granules, std::min(most_shares, kSharesPerThread * frame.workspace.threads()));
    frame.workspace.parallel_for(ceil_div(units, share), [&](int64_t i, int) {
      run_range(frame, kernel, buffers, i * share, std::min(units, (i + 1) * share));
    });
    return Status();
  }};
}

Step concurrent_step(Steps steps) {
  ScratchSize scratch;
  for (const Step& step : steps) scratch.per_worker = std::max(scratch.per_worker, step.scratch.total(1));
  return {[scratch, steps = std::move(steps)](const Frame& frame) {
            frame.workspace.parallel_for(steps.size(), [&](int64_t i, int worker) {
              Frame alone = frame;
              alone.workspace = {nullptr, frame.workspace.worker_scratch(scratch, worker)};
              if (!steps[i].run(alone).ok()) unreachable("a concurrent step failed");
            });
            return Status();
          },
          scratch};
}

size_t chosen_branch(const std::byte* index, size_t branches) {
  uint32_t chosen = 0;
  std::memcpy(&chosen, index, sizeof chosen);
  return std::min<size_t>(chosen, branches - 1);
}

Step branch_step(Ref index, std::vector<Steps> ways) {
  ScratchSize scratch;
  for (const Steps& branch : ways) scratch = enough_for_either(scratch, scratch_for(branch));
  const auto branches = std::make_shared<const std::vector<Steps>>(std::move(ways));
  return {
      [=](const Frame& frame) { return run_steps((*branches)[chosen_branch(frame[index], branches->size())], frame); },
      scratch, [=](const Team& team) { return branch_together(index, *branches, team); }};
}

}  // namespace canter::cpu
