#pragma once

#include "base/random_keys.h"
#include "cpu/executable.h"

namespace canter::api {

// What runs a custom call on the fast engine. Fails for a target that has no handler.
Result<cpu::CustomCallHandler> resolve_custom_call(hlo::Value call, const std::shared_ptr<RandomKeys>& keys);

}  // namespace canter::api
