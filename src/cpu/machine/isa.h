#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/status.h"

namespace canter::cpu {

// The instruction sets that there is code for. They have no order: ask a Machine, or the functions below, what one can
// do.
enum class Isa : uint8_t {
  kPortable,
  kAvx2,        // With FMA, F16C and BMI2.
  kAvx2Vnni,    // That and AVX-VNNI.
  kAvx512,      // F, VL, DQ and BW.
  kAvx512Vnni,  // That and AVX-512 VNNI.
  kAvx512Bf16,  // That and AVX-512 BF16.
  kNeon,        // AArch64, from ARMv8.0 on.
  kNeonDot,     // That and sdot and udot, as on Neoverse N1 and Cortex-A55.
  kNeonI8mm,    // That and usmmla.
  kNeonBf16,    // That and bfdot, as on Neoverse V1 and N2.
};

// Such as "avx2" or "avx512-vnni".
std::string_view name(Isa isa);

// The same vectors without any dot instructions: kPortable, kAvx2, kAvx512 or kNeon. Only matmuls can tell the two
// apart.
Isa without_dots(Isa isa);
// Whether one instruction adds up products of bytes, and whether one does so for bf16.
inline bool has_byte_dots(Isa isa) { return isa != without_dots(isa); }
inline bool has_bf16_dots(Isa isa) { return isa == Isa::kAvx512Bf16 || isa == Isa::kNeonBf16; }
// Whether one instruction multiplies two small matrices of bytes.
inline bool has_byte_matrices(Isa isa) { return isa == Isa::kNeonI8mm || isa == Isa::kNeonBf16; }
// The nearest one that has no instruction that flushes subnormals, as those for bf16 do.
inline Isa keeping_subnormals(Isa isa) {
  return isa == Isa::kAvx512Bf16 ? Isa::kAvx512Vnni : isa == Isa::kNeonBf16 ? Isa::kNeonI8mm : isa;
}

// Those that this CPU runs, from kPortable to the best.
std::span<const Isa> all_supported_isas();
// The best of those for each kind of vector.
std::span<const Isa> supported_isas();

// Fails for an unknown name. The CPU need not have the instruction set.
Result<Isa> isa_named(std::string_view name);

// The one that the environment variable CANTER_ISA names now; the best if it is unset or empty. Fails for one that this
// CPU lacks.
Result<Isa> selected_isa();

}  // namespace canter::cpu
