#pragma once

#include <memory>

#include "api/options.h"
#include "api/parameters.h"
#include "base/random_keys.h"

// The ways to run a function: the CPU back end, the reference interpreter, and another vendor's PJRT plugin.
namespace canter::api {

class CpuCode;

// What an engine has made of one function. Any number of threads may run it at once.
class Code {
 public:
  virtual ~Code() = default;

  virtual Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, const RunOptions& options) const = 0;
  // Null unless the CPU back end has made it.
  virtual const CpuCode* on_cpu() const { return nullptr; }
};

class Engine {
 public:
  struct Request {
    // In the static core. They are gone after `compile`, unless the engine `keeps_module`.
    const stablehlo::Module& module;
    stablehlo::Function entry;
    // The function as the user wrote it, with the shardings of its arguments and results.
    stablehlo::Function original;
    // If set, is shown the optimized HLO, if there is any.
    std::function<void(const hlo::Module&)> inspect;
    // Whether it is a part of the user's function, to whose arguments the options' numbers do not refer.
    bool is_stage = false;
  };

  virtual ~Engine() = default;

  // Whether its code reads the module that it was made from.
  virtual bool keeps_module() const { return false; }
  // The form in which it wants weights that are stored in blocks.
  virtual Blocks blocks() const { return Blocks::kDecode; }
  virtual Result<std::unique_ptr<const Code>> compile(const Request& request) const = 0;
};

// The engine that the options ask for. They must outlive it, and its code.
Result<std::unique_ptr<const Engine>> make_engine(const CompileOptions& options);

}  // namespace canter::api
