#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "cpu/machine/machine.h"
#include "runtime/thread_pool.h"

// What all kernels have in common. A kernel is a plan that is made from shapes, is cheap to copy, and never changes, so
// any number of threads may run it at once. Its constructor trusts that the shapes are those of a verified op, and that
// the CPU has the instruction set. Running it allocates nothing and touches no byte outside the arrays and the scratch.
// Arrays are dense and row-major unless strides are given, and need only the alignment of an element. Outputs must not
// overlap inputs unless the kernel says so. Results do not depend on the number of threads. If its run is stopped
// (base/watch.h), a kernel soon returns, and its outputs hold anything.
namespace canter::cpu {

struct Range {
  int64_t begin = 0, end = 0;

  int64_t size() const { return end - begin; }
};

// Is called on each block of a matmul's result once that is final, while it is still in the cache. Rows run over the
// batches too. Several threads call it at once.
using Epilogue = std::function<void(Range rows, Range columns)>;

// The scratch that a kernel needs while it runs, in bytes. Both are multiples of 64.
struct ScratchSize {
  int64_t shared = 0;
  int64_t per_worker = 0;

  int64_t total(int threads) const { return shared + per_worker * threads; }
};

inline ScratchSize enough_for_either(const ScratchSize& a, const ScratchSize& b) {
  return {std::max(a.shared, b.shared), std::max(a.per_worker, b.per_worker)};
}

// Asks whether the run is stopped, but only once in `period` times, for a loop whose steps may be very short.
class StopCheck {
 public:
  explicit StopCheck(int64_t period) : period_(period), left_(period) {}

  bool operator()() {
    if (--left_ > 0) return false;
    left_ = period_;
    return run_is_stopped();
  }

 private:
  int64_t period_, left_;
};

// The threads and the memory that a kernel runs with.
struct Workspace {
  // Null keeps the work on the caller.
  runtime::ThreadPool* pool = nullptr;
  // ScratchSize::total(threads()) bytes, aligned to 64. Their contents matter neither before nor after.
  std::byte* scratch = nullptr;

  int threads() const { return pool ? pool->threads() : 1; }
  std::byte* worker_scratch(const ScratchSize& size, int worker) const { return scratch + size.total(worker); }

  // This workspace if the work is `worth_sharing`, or else one that stays on the caller.
  Workspace parallel_if(bool worth_sharing) const { return {worth_sharing ? pool : nullptr, scratch}; }

  // As ThreadPool::parallel_for.
  template <typename Fn>
  void parallel_for(int64_t tasks, const Fn& fn) const {
    if (pool && tasks > 1) return pool->parallel_for(tasks, fn);
    runtime::ThreadPool::run_alone(tasks, fn);
  }

  // For a kernel that cannot call an epilogue as it goes.
  void finish_whole(const Epilogue& epilogue, int64_t rows, int64_t columns) const {
    constexpr int64_t kElementsPerTask = 16 << 10;
    const int64_t share = 1 + kElementsPerTask / (columns + 1);
    parallel_for(epilogue ? (rows + share - 1) / share : 0,
                 [&](int64_t i, int) { epilogue({i * share, std::min(rows, (i + 1) * share)}, {0, columns}); });
  }
};

}  // namespace canter::cpu
