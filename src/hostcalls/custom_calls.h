#pragma once

#include "base/random_keys.h"
#include "hlo/graph.h"
#include "runtime/host_function.h"

namespace canter::hostcalls {

// What runs a custom call on the fast engine. Fails for a target that has no handler.
Result<runtime::HostFunction> resolve_custom_call(hlo::Value call, const std::shared_ptr<RandomKeys>& keys);

}  // namespace canter::hostcalls
