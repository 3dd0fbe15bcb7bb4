#pragma once

#include <functional>
#include <span>

#include "base/tensor.h"

namespace canter::runtime {

// Runs one custom call on a device of a program. The tensors are views of the program's memory, valid during the call.
using HostFunction = std::function<Status(std::span<const Tensor> operands, std::span<Tensor> results, int64_t device)>;

// What the host of a run has for its functions, which alone know the whole type.
struct HostRun {};
// That of the run which this thread works for, or null.
inline thread_local const HostRun* current_host_run = nullptr;

}  // namespace canter::runtime
