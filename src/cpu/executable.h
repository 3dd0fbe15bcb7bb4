#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/tensor.h"
#include "base/watch.h"
#include "cpu/isa.h"
#include "hlo/passes/pipeline.h"
#include "runtime/collectives.h"
#include "runtime/thread_pool.h"

namespace canter::cpu {

struct Explanation;

// Runs one custom call on a device of the program. The tensors are views of the executable's memory, valid during the
// call.
using CustomCallHandler =
    std::function<Status(std::span<const Tensor> operands, std::span<Tensor> results, int64_t device)>;

struct CompileOptions {
  Isa isa = Isa::kPortable;
  hlo::PassOptions passes;
  // Asked once for each custom call, at compile time. Without it, a custom call is an error.
  std::function<Result<CustomCallHandler>(hlo::Value call)> resolve_custom_call;
  // The parameters that a run may overwrite, and whose memory may become that of a result. No number comes twice.
  Dims donated;
  // If set, is shown the optimized module, with a fusion for each generated kernel.
  std::function<void(const hlo::Module&)> inspect;
  Explanation* explanation = nullptr;
  // Name the generated kernels in the file that Linux perf reads.
  bool perf_map = false;
  // For finding stray accesses. If set, gives every result, temporary and scratch memory of its own, in place of the
  // allocator and the arena. Only one thread at a time may then run the executable.
  std::function<std::shared_ptr<std::byte>(int64_t bytes)> allocate_apart;
};

// What a program takes beyond its inputs and results, and what it saves.
struct Footprint {
  int64_t temp_bytes = 0;    // The kernels' scratch included.
  int64_t code_bytes = 0;    // Machine code.
  int64_t reused_bytes = 0;  // Results that lie in donated inputs.
};

// For each device, its inputs or its results.
using DeviceArrays = std::vector<std::vector<Tensor>>;

// Those of a program's devices that are in this process.
struct LocalDevices {
  DimsView numbers;
  int64_t in_all;
  runtime::Collectives& collectives;
};

// A compiled program. It is immutable: copies share it, and any number of threads may run it at once.
class Executable {
 public:
  // Optimizes the module, and compiles its entry function. Failures carry the span of the op at fault.
  static Result<Executable> compile(hlo::Module module, const CompileOptions& options);

  const std::vector<Shape>& parameters() const;
  const std::vector<Shape>& results() const;
  Footprint footprint(int threads) const;

  // Whether a run can take these inputs.
  Status check(std::span<const Tensor> inputs) const;
  // Writes to no input but the donated ones, which must share memory with nothing, and hold nothing of use afterwards,
  // even after a failure. The results own their memory.
  Result<std::vector<Tensor>> run(std::span<const Tensor> inputs, runtime::ThreadPool& pool,
                                  const Poll& poll = {}) const;
  // The same for a program that has been partitioned, with inputs for each of `devices`.
  Result<DeviceArrays> run(const DeviceArrays& inputs, const LocalDevices& devices, runtime::ThreadPool& pool,
                           const Poll& poll = {}) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace canter::cpu
