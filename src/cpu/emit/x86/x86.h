#pragma once

#include <memory>

#include "cpu/emit/assembler.h"

namespace canter::cpu::x86 {

// For a machine with AVX2 or AVX-512. This is all that other folders see of this one.
std::unique_ptr<emit::Assembler> make_assembler(const Machine& machine);

}  // namespace canter::cpu::x86
