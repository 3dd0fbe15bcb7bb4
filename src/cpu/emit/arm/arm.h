#pragma once

#include <memory>

#include "cpu/emit/assembler.h"

namespace canter::cpu::arm {

// For a machine with NEON. The code runs on any AArch64 CPU. This is all that other folders see of this one.
std::unique_ptr<emit::Assembler> make_assembler();

}  // namespace canter::cpu::arm
