#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/tensor.h"
#include "base/watch.h"
#include "runtime/collectives.h"
#include "runtime/thread_pool.h"

namespace canter::cpu {

struct Program;
struct Timings;

struct LoadOptions {
  // Name the generated kernels in the file that Linux perf reads.
  bool perf_map = false;
  // For finding stray accesses. If it is set, it takes the place of the allocator.
  std::function<std::shared_ptr<std::byte>(int64_t bytes)> allocate;
};

// What a program takes beyond its inputs and results, and what it saves.
struct Footprint {
  int64_t temp_bytes = 0;    // The kernels' scratch and `kept_bytes` included.
  int64_t code_bytes = 0;    // Machine code.
  int64_t reused_bytes = 0;  // Results that lie in donated inputs.
  int64_t kept_bytes = 0;    // What the first run works out from constants, for all later ones.
};

// For each device, its inputs or its results.
using DeviceArrays = std::vector<std::vector<Tensor>>;

// Those of a program's devices that are in this process.
struct LocalDevices {
  DimsView numbers;
  int64_t in_all;
  runtime::Collectives& collectives;
};

// A program that is ready to run. Copies share it, and any number of threads may run it at once. Nothing in it changes
// but the results of the prelude, which the first run to finish that leaves for all later ones.
class Executable {
 public:
  // Fails with kFailedPrecondition if the program has machine code, and the system forbids executable memory.
  static Result<Executable> load(Program program, const LoadOptions& options = {});

  const Program& program() const;
  Footprint footprint(int threads) const;

  // Whether a run can take these inputs.
  Status check(std::span<const Tensor> inputs) const;
  // Writes to no input but the donated ones, which must share memory with nothing, and hold nothing of use afterwards,
  // even after a failure. The results own their memory. With `timings`, each step runs by itself and is timed.
  //
  // If there are `places`, result i is written to place i, unless that has another shape or the result stays in a
  // donated input. They too must share memory with nothing.
  Result<std::vector<Tensor>> run(std::span<const Tensor> inputs, runtime::ThreadPool& pool, const Poll& poll = {},
                                  Timings* timings = nullptr, std::span<const Tensor> places = {}) const;
  // The same for a program that has been partitioned, with inputs for each of `devices`.
  Result<DeviceArrays> run(const DeviceArrays& inputs, const LocalDevices& devices, runtime::ThreadPool& pool,
                           const Poll& poll = {}, Timings* timings = nullptr) const;

 private:
  class Loaded;
  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace canter::cpu
