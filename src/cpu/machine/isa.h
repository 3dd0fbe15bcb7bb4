#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/status.h"

namespace canter::cpu {

// The instruction sets that there is code for. kAvx2 includes FMA, F16C and BMI2, and kAvx512 is AVX-512 F, VL, DQ and
// BW. They have no order: ask a Machine what one can do.
enum class Isa : uint8_t { kPortable, kAvx2, kAvx512 };

// "portable", "avx2" or "avx512".
std::string_view name(Isa isa);

// Those that this CPU runs, from kPortable to the best.
std::span<const Isa> supported_isas();

// Fails for an unknown name, and for an instruction set that this CPU lacks.
Result<Isa> isa_named(std::string_view name);

// The one that the environment variable CANTER_ISA names now; the best if it is unset or empty.
Result<Isa> selected_isa();

}  // namespace canter::cpu
