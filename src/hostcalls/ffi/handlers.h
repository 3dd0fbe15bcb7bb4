#pragma once

#include <optional>
#include <string>

#include "hlo/graph.h"
#include "hostcalls/ffi/c_api.h"
#include "runtime/host_function.h"

// Custom calls into other libraries, through XLA's foreign function interface. All of this is thread-safe.
namespace canter::ffi {

// For the whole process. Replaces earlier handlers, in programs that are compiled from now on. Only the handler for
// execution is required.
void register_target(const std::string& target, const Handler_Bundle& handlers);
Result<std::optional<Handler_Bundle>> find_target(const std::string& target);
// Is called before each search, so that a host can register a target when it is first needed.
using Provider = Status (*)(const std::string& target);
void set_provider(Provider provider);

// Decodes the attributes of a call and instantiates it, once for all its runs. Each run then goes through the other
// stages, on the program's thread.
Result<runtime::HostFunction> bind(const Handler_Bundle& handlers, hlo::Value call);

}  // namespace canter::ffi
