#pragma once

#include <optional>

#include "hlo/builder.h"
#include "stablehlo/module.h"

namespace canter::translate {

// For `cpu`, JAX lowers two ops of StableHLO to LAPACK's potrf and trsm. This makes such a call an op again,
// whose kernels are faster on large matrices and give the same bits on any number of threads. Nothing for another call.
std::optional<hlo::Values> restore_lapack_call(hlo::Builder& b, const stablehlo::Op& op, hlo::ValuesView operands);

}  // namespace canter::translate
