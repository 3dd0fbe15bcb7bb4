#pragma once

#include <optional>

#include "cpu/kernels/small_matrices.h"
#include "hlo/graph.h"

// The custom calls for linear algebra that SmallMatrixKernel or LuKernel runs, so that they never reach LAPACK.
namespace canter::cpu {

// LAPACK's matrices are column-major, and the kernels' are row-major. This replaces each call of LAPACK that suits a
// kernel by one that says so in its target, between transposes. Those cancel the ones that `ingest` has added.
void take_factorization_calls(hlo::Graph& graph);

// Nothing unless `call` is a valid call with row-major matrices that suits one of the two kernels.
std::optional<MatrixProblem> factorization_of(hlo::Value call);

}  // namespace canter::cpu
