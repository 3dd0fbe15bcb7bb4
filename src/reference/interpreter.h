#pragma once

#include <span>
#include <vector>

#include "base/random_keys.h"
#include "base/tensor.h"
#include "base/watch.h"
#include "stablehlo/module.h"

// The slow, literal interpreter that mirrors the spec: the oracle for the fast engine.
namespace canter::reference {

// Runs `entry` of any verified module, which it lowers to the static core first. Tuples among the arguments and results
// are flattened, a token is a default Tensor, and a quantized tensor is given as its storage. A failed check, like any
// other failure, comes back with the span of its op. Outside interpreter.run_parallel the grid has one process.
// Without `keys`, rng draws what it does for the seed 0.
Result<std::vector<Tensor>> run(const stablehlo::Module& module, stablehlo::Function entry,
                                std::span<const Tensor> arguments, const Poll& poll = {}, RandomKeys* keys = nullptr);

}  // namespace canter::reference
