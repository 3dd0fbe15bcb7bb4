#pragma once

#include <vector>

#include "cpu/machine/isa.h"
#include "runtime/thread_pool.h"

namespace canter::cpu {

// The most that the threads of a pool can do together, as measured.
struct MachineLimits {
  struct Level {
    int64_t bytes;  // The size of the array that was read.
    double bytes_per_second;
  };

  double f32_flops_per_second = 0;  // With fused multiply-adds. f64 has half.
  std::vector<Level> levels;        // From the first cache to memory.

  // The least time for such a kernel, if its arrays are in the nearest level that can hold them.
  double least_seconds(double flops, double bytes) const;
};

// Takes about half a second, and 256 MiB.
Result<MachineLimits> measure_machine(Isa isa, runtime::ThreadPool& pool);

}  // namespace canter::cpu
