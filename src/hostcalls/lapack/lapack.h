#pragma once

#include <string_view>

#include "hlo/graph.h"
#include "runtime/host_function.h"

// The custom calls that JAX makes for linear algebra, over the system's LAPACK: `lapack_sgetrf_ffi` and its like, which
// programs for `cpu` have, and `Qr` and `ProductOfElementaryHouseholderReflectors`, which those for other platforms
// have.
namespace canter::lapack {

bool has_target(std::string_view target);

// Loads the library that CANTER_LAPACK names, or else the system's. Fails, saying what to install, if there is none,
// and for a call whose types or attributes the routine does not take: LAPACK itself would end the process.
Result<runtime::HostFunction> bind(hlo::Value call);

}  // namespace canter::lapack
