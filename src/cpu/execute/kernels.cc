// The steps that one device runs alone.
#include <cstring>

#include "cpu/execute/frame.h"

namespace canter::cpu {
namespace {

// With a few shares for each thread, one that starts late or runs slowly does not hold up the others.
constexpr int64_t kSharesPerThread = 8;
// Shares may be this much smaller than is otherwise worth it, if threads would be left without one. The estimate of a
// kernel that waits for memory is about that much too low.
constexpr int64_t kFinerForIdleThreads = 6;
// Copying so much takes about as long as the least share of a kernel.
constexpr int64_t kCopyShareBytes = 64 << 10;

void run_kernel(const Kernel& kernel, const Operands& operands, const Frame& frame) {
  const auto run = [&](Range units) { frame.code.run(kernel.number, frame.arguments(operands, units).data()); };
  const int threads = frame.workspace.threads();
  if (threads == 1 || kernel.cost < cost::kLeastShared) return run({0, kernel.units});
  const int64_t wanted = std::clamp<int64_t>(kernel.most_shares(), 1, kSharesPerThread * threads);
  const int64_t shares = std::min(round_up(wanted, threads), kFinerForIdleThreads * wanted);
  const int64_t share = kernel.granule * ceil_div(ceil_div(kernel.units, kernel.granule), shares);
  frame.workspace.parallel_for(ceil_div(kernel.units, share),
                               [&](int64_t i, int) { run({i * share, std::min(kernel.units, (i + 1) * share)}); });
}

void run_copy(std::byte* to, const std::byte* from, int64_t bytes, const Workspace& workspace) {
  workspace.parallel_for(ceil_div(bytes, kCopyShareBytes), [&](int64_t share, int) {
    const int64_t offset = share * kCopyShareBytes;
    std::memcpy(to + offset, from + offset, std::min(kCopyShareBytes, bytes - offset));
  });
}

}  // namespace

ScratchSize scratch_for(const Program& program, const Step& step) {
  const auto of_kernel = [](const auto& holder) { return holder.kernel.scratch(); };
  return std::visit(Overloaded{[](const Matmul& matmul) { return matmul.kernel.scratch(); },
                               [](const Convolve& convolve) { return convolve.kernel.scratch(); },
                               [](const RunLibrary& library) {
                                 return std::visit([](const auto& x) { return x.scratch(); }, library.kernel);
                               },
                               [&](const Sort& sort) { return std::visit(of_kernel, sort.order); },
                               [&](const TiledRun& run) { return scratch_for(program, run); },
                               [](const Collective& collective) { return scratch_for(collective); },
                               [](const auto&) { return ScratchSize(); }},
                    step.action);
}

void run_whole_loop(const Loop& loop, const Frame& frame) {
  const auto [function, times_per_call] = *loop.whole;
  for (int64_t left = loop.count.value_or(INT64_MAX); left > 0; left -= times_per_call) {
    if (!frame.run_chain(function, std::min(left, times_per_call)) || run_is_stopped()) return;
  }
}

void run_local(const Step& step, const Frame& frame) {
  const Operands& x = step.operands;
  std::visit(Overloaded{[&](const RunKernel& run) { run_kernel(run.kernel, x, frame); },
                        [&](const Copy& copy) { run_copy(frame[x[0]], frame[x[1]], copy.bytes, frame.workspace); },
                        [&](const Pack& pack) { run_pack(pack, frame[x[1]], frame[x[0]], frame.workspace.pool); },
                        [&](const Matmul& matmul) { run_matmul(matmul, x, frame); },
                        [&](const Convolve& convolve) { run_convolution(convolve, x, frame); },
                        [&](const RunLibrary& library) { run_library(library, x, frame); },
                        [&](const Sort& sort) { run_sort(sort, x, frame); },
                        [&](const TiledRun& run) { run_tiled(run, frame); },
                        [&](const Chain& chain) { frame.run_chain(chain.function, 1); },
                        [&](const Loop& loop) { run_whole_loop(loop, frame); },
                        [&](const DeviceNumber&) {
                          const auto number = static_cast<uint32_t>(frame.device);
                          std::memcpy(frame[x[0]], &number, sizeof number);
                        },
                        [](const auto&) { unreachable("the step cannot run by itself"); }},
             step.action);
}

}  // namespace canter::cpu
