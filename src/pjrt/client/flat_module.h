#pragma once

#include "stablehlo/module.h"

namespace canter::pjrt {

// A copy of a module in the form that every plugin takes. Its one public function, @main, calls `entry` and has only
// arrays for arguments and results: tuples are flattened, and tokens are made and dropped inside. Nothing is donated.
Result<stablehlo::Module> flat_module(const stablehlo::Module& source, stablehlo::Function entry);

}  // namespace canter::pjrt
