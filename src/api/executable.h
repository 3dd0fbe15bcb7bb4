#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/options.h"
#include "hlo/cost.h"
#include "stablehlo/module.h"

// The one pipeline behind every front door: lower to the static core, ingest, compile, run.
namespace canter::api {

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
// the arguments that decide a shape. If a size depends on data and has no bound, it is compiled in stages while it runs
// (staged_function.h). Arguments and results are counted with tuples flattened, a token is a default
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

  // Does now whatever compiling `run` would do for these arguments, unless the function runs in stages.
  Status prepare(std::span<const Tensor> arguments) const;
  // Writes to no argument but the donated ones, which must share memory with nothing, and hold nothing of use
  // afterwards, even after a failure. A failed check of a self-checking program is a failure, and so is that of the
  // poll.
  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, const RunOptions& options) const;
  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, runtime::ThreadPool& pool,
                                  const Poll& poll = {}) const {
    return run(arguments, {pool, poll});
  }
  // For a static function that was compiled for a `host`, whose `prepare` takes the blocks of any one device.
  Result<DeviceArrays> run(const DeviceArrays& arguments, const cpu::LocalDevices& devices,
                           const RunOptions& options) const;
  // Of such a function. It is empty for one device.
  const hlo::Distribution& distribution() const;

  // What the fast engine runs on each device for these arguments; nothing on another engine, or for
  // a function that runs in stages. A static function needs no
  // arguments here.
  Result<std::optional<cpu::Executable>> cpu_code(std::span<const Tensor> arguments = {}) const;
  // For a static function on the fast engine. It compiles the function again, so that nothing need be kept.
  Result<Description> describe() const;

  // How many times the function has been compiled so far.
  int64_t compilations() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace canter::api
