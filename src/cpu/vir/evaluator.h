#pragma once

#include "cpu/vir/function.h"

namespace canter::cpu::vir {

// Runs a function built for an interpreted machine, an instruction at a time. Thread-safe.
void evaluate(const Function& function, const uintptr_t* arguments);

}  // namespace canter::cpu::vir
