#pragma once

#include "bridge.h"

// Between R's column-major vectors and Canter's row-major arrays, so that x[i, j] is the same element of both.
namespace canter_r {

using Results = std::unique_ptr<canter_results, decltype(&canter_results_destroy)>;

// The array behind a handle that `pack_array` gave.
const canter_array& array_of(SEXP handle);
// Logical, integer, double or complex, whichever holds the dtype; NULL for a token. Errors call it `name`.
sexp to_r(const canter_array& array, const std::string& name);

}  // namespace canter_r
