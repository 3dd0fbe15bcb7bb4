#pragma once

#include <map>

#include "api/specializer.h"
#include "stablehlo/transforms/stages.h"

namespace canter::api {

// Runs a function in which a size depends on data and has no bound. Where lowering meets such a size, the function is
// cut, and what follows is compiled for the sizes that the stage before it gave. A loop, a conditional or a call that
// has such a size inside is carried out here, and its regions are cut in the same way.
//
// Any number of threads may run it at once. What it is made from must outlive it.
class StagedFunction {
 public:
  StagedFunction(Compiler& compiler, const stablehlo::Module& module, stablehlo::Function entry)
      : compiler_(compiler), module_(module), entry_(entry) {}

  Result<std::vector<Tensor>> run(Arguments arguments, const RunOptions& options);

 private:
  class Run;
  struct Step;
  using SharedStep = std::shared_ptr<Step>;

  // The step that begins at an op. At first it reaches to the end of the region.
  Result<SharedStep> step_at(stablehlo::Function function, const stablehlo::Op& begin);
  // Replaces it by one that stops before `end`. If that is `begin`, the op is carried out by itself.
  Result<SharedStep> shorten(stablehlo::Function function, const stablehlo::Op& begin, const stablehlo::Op& end);

  Compiler& compiler_;
  const stablehlo::Module& module_;
  stablehlo::Function entry_;
  std::mutex mutex_;
  std::map<const stablehlo::Op*, stablehlo::StageCutter> cutters_;  // By function.
  std::unordered_map<const stablehlo::Op*, SharedStep> steps_;
};

}  // namespace canter::api
