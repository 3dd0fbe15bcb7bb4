#pragma once

#include <optional>

#include "cpu/kernels/small_matrices.h"
#include "hlo/graph.h"

// The custom calls for linear algebra that SmallMatrixKernel runs, so that they never reach LAPACK.
namespace canter::cpu {

// LAPACK's matrices are column-major, and the kernel's are row-major. This replaces each call of LAPACK that suits the
// kernel by one that says so in its target, between transposes. Those cancel the ones that `ingest` has added.
void take_small_matrix_calls(hlo::Graph& graph);

// Nothing unless `call` is a valid call with row-major matrices that suits the kernel.
std::optional<MatrixProblem> small_matrix_problem(hlo::Value call);

}  // namespace canter::cpu
