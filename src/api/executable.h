#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/devices.h"
#include "api/ffi/services.h"
#include "base/tensor.h"
#include "base/watch.h"
#include "cpu/explanation.h"
#include "hlo/cost.h"
#include "parameters/archive.h"
#include "runtime/thread_pool.h"
#include "stablehlo/module.h"

// The one pipeline behind every front door: lower to the static core, ingest, compile, run.
namespace canter::api {

enum class Engine : uint8_t {
  kFast,       // Machine code for the instruction set that CANTER_ISA names, or else the CPU's best.
  kReference,  // The interpreter, which ignores the options that are about code.
};

struct CompileOptions {
  Engine engine = Engine::kFast;
  // If not empty, the path of a PJRT plugin that takes the place of the fast engine.
  std::string plugin;
  // Skip every rewrite that can change a bit of a result.
  bool exact = false;
  // Starts a sequence of random numbers that is this program's own. See base/random_keys.h.
  std::optional<uint64_t> seed;
  // Treat constants as run-time values, so that a self-checking program tests generated code.
  bool constants_at_run_time = false;
  // If not empty, the directory that receives the HLO text of each stage.
  std::string dump_directory;
  // How many versions of a dynamic program are kept. The one that was used longest ago goes first.
  size_t max_specializations = 64;
  // Where the globals of the module find their weights, which are read in place. See api/parameters.h.
  std::vector<parameters::Archive> archives;
  // The arguments that a run may overwrite, and whose memory may become that of a result. No number comes twice.
  Dims donated;
  // If not null, is told what the fast engine makes of the program, which is then for calls of one shape only.
  cpu::Explanation* explanation = nullptr;
  // With several, the program is partitioned as its shardings say. On one, they are ignored.
  hlo::DeviceGrid devices;
  // If set, the caller of a program on several devices gives and takes their blocks, and not whole arrays.
  std::optional<HostFreedom> host;
  // If set, may partition custom calls in its own way.
  hlo::CallPartitioner partition_call;
};

// The memory that a program takes beyond its arguments and results, and what donation saves.
struct Footprint {
  int64_t temp_bytes = 0, code_bytes = 0, reused_bytes = 0;
};

// What the fast engine makes of a program.
struct Description {
  std::string text;  // Optimized HLO, with a fusion for each generated kernel.
  hlo::Cost cost;
};

// The types with each tuple replaced by its members, depth first.
std::vector<stablehlo::Type> flatten(stablehlo::TypesView types);

// A function, ready to be called. Copies share it, and any number of threads may use it at once.
//
// A static function is compiled at once. A dynamic one is compiled for the shapes of each call, and for the values of
// the arguments that decide a shape. Arguments and results are counted with tuples flattened, a token is a default
// Tensor, and a quantized tensor is given as its storage. A failure carries the span of the op at fault.
class Executable {
 public:
  // The module must be verified, and nothing may write to it from now on. An empty `function` is as for find_entry.
  static Result<Executable> compile(std::shared_ptr<const stablehlo::Module> module, std::string_view function,
                                    const CompileOptions& options = {});

  std::string_view name() const;
  // Tensors, whose sizes may be dynamic, and tokens.
  const std::vector<stablehlo::Type>& parameters() const;
  const std::vector<stablehlo::Type>& results() const;
  // Such as "argument 1 of @main expects tensor<2x?xf32>", to begin a message with.
  std::string expectation(size_t parameter) const;
  bool accepts(size_t parameter, const Shape& shape) const;

  // Does now whatever compiling `run` would do for these arguments.
  Status prepare(std::span<const Tensor> arguments) const;
  // Writes to no argument but the donated ones, which must share memory with nothing, and hold nothing of use
  // afterwards, even after a failure. A failed check of a self-checking program is a failure, and so is that of the
  // poll.
  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, runtime::ThreadPool& pool,
                                  const Poll& poll = {}) const;
  // For a static function that was compiled for a `host`, whose `prepare` takes the blocks of any one device.
  Result<DeviceArrays> run(const DeviceArrays& arguments, const cpu::LocalDevices& devices, runtime::ThreadPool& pool,
                           const Poll& poll, const ffi::HostData& host) const;
  // Of such a function. It is empty for one device.
  const hlo::Distribution& distribution() const;

  // The memory that a run takes on each device beyond its arguments and results. Only the fast engine knows.
  Result<std::optional<int64_t>> temp_bytes(std::span<const Tensor> arguments, int threads) const;
  // These two are for a static function on the fast engine. The second compiles it again, so that nothing need be kept.
  Result<Footprint> footprint(int threads) const;
  Result<Description> describe() const;

  // How many times the function has been compiled so far.
  int64_t compilations() const;

 private:
  class State;

  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, runtime::ThreadPool& pool, const Poll& poll,
                                  const ffi::HostData& host) const;

  std::shared_ptr<State> state_;
};

}  // namespace canter::api
