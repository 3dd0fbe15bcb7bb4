#include "cpu/machine/isa.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <hwy/targets.h>
#elif defined(__aarch64__)
#include <asmjit/core.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace canter::cpu {
namespace {

// What a CPU may have, as bits.
using Extensions = unsigned;
constexpr Extensions kAvx2 = 1, kAvx512 = 2, kAvxVnni = 4, kAvx512Vnni = 8, kAvx512Bf16 = 16;
constexpr Extensions kNeon = 32, kDotProduct = 64, kI8mm = 128, kArmBf16 = 256;

struct IsaDef {
  Isa isa;
  std::string_view name;
  Isa vectors;
  Extensions needs = 0;
};

// Of two that a CPU has, the later is better.
constexpr IsaDef kIsas[] = {
    {Isa::kPortable, "portable", Isa::kPortable},
    {Isa::kAvx2, "avx2", Isa::kAvx2, kAvx2},
    {Isa::kAvx2Vnni, "avx2-vnni", Isa::kAvx2, kAvx2 | kAvxVnni},
    {Isa::kAvx512, "avx512", Isa::kAvx512, kAvx2 | kAvx512},
    {Isa::kAvx512Vnni, "avx512-vnni", Isa::kAvx512, kAvx2 | kAvx512 | kAvx512Vnni},
    {Isa::kAvx512Bf16, "avx512-bf16", Isa::kAvx512, kAvx2 | kAvx512 | kAvx512Vnni | kAvx512Bf16},
    {Isa::kNeon, "neon", Isa::kNeon, kNeon},
    {Isa::kNeonDot, "neon-dot", Isa::kNeon, kNeon | kDotProduct},
    {Isa::kNeonI8mm, "neon-i8mm", Isa::kNeon, kNeon | kDotProduct | kI8mm},
    {Isa::kNeonBf16, "neon-bf16", Isa::kNeon, kNeon | kDotProduct | kI8mm | kArmBf16},
};

const IsaDef& def_of(Isa isa) { return *std::ranges::find(kIsas, isa, &IsaDef::isa); }

#if defined(__x86_64__)

// What CPUID reports beyond Highway's targets.
Extensions find_dots() {
  Extensions dots = 0;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) return dots;
  if (ecx & bit_AVX512VNNI) dots |= kAvx512Vnni;
  if (eax == 0) return dots;  // The number of the last subleaf.
  __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
  if (eax & bit_AVXVNNI) dots |= kAvxVnni;
  // On AMD's cores the instruction does twice the work of a multiply-add of f32. Intel's have not been measured.
  if ((eax & bit_AVX512BF16) && __builtin_cpu_is("amd")) dots |= kAvx512Bf16;
  return dots;
}

// AVX faults unless the system has turned XSAVE on, and Highway before 1.2 then takes the CPU's word that it has AVX.
// Telling Highway also keeps VQSort from it.
void disable_targets_that_the_system_lacks() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  if (!(ecx & bit_OSXSAVE)) hwy::DisableTargets(HWY_SSE4 - 1);  // The better a target, the lower its bit.
}

Extensions find_extensions() {
  disable_targets_that_the_system_lacks();
  const int64_t targets = hwy::SupportedTargets();
  return (targets & HWY_AVX2 ? kAvx2 : 0) | (targets & HWY_AVX3 ? kAvx512 : 0) | find_dots();
}

#elif defined(__aarch64__)

// The calling convention passes floats in NEON's registers, so every CPU has those. Highway's test would also ask for
// AES, which a Raspberry Pi 4 lacks.
Extensions find_extensions() {
  const auto& cpu = asmjit::CpuInfo::host().features().arm();
  return kNeon | (cpu.hasDOTPROD() ? kDotProduct : 0) | (cpu.hasI8MM() ? kI8mm : 0) | (cpu.hasBF16() ? kArmBf16 : 0);
}

#else
Extensions find_extensions() { return 0; }
#endif

std::vector<Isa> find_supported() {
  const Extensions present = find_extensions();
  std::vector<Isa> found;
  for (const IsaDef& def : kIsas) {
    if ((present & def.needs) == def.needs) found.push_back(def.isa);
  }
  return found;
}

std::vector<Isa> best_of_each_kind(std::span<const Isa> isas) {
  std::vector<Isa> best;
  for (const Isa isa : isas) {
    if (!best.empty() && without_dots(best.back()) == without_dots(isa)) best.pop_back();
    best.push_back(isa);
  }
  return best;
}

}  // namespace

std::string_view name(Isa isa) { return def_of(isa).name; }

Isa without_dots(Isa isa) { return def_of(isa).vectors; }

std::span<const Isa> all_supported_isas() {
  static const auto& found = *new std::vector<Isa>(find_supported());
  return found;
}

std::span<const Isa> supported_isas() {
  static const auto& found = *new std::vector<Isa>(best_of_each_kind(all_supported_isas()));
  return found;
}

Result<Isa> isa_named(std::string_view text) {
  const IsaDef* def = std::ranges::find(kIsas, text, &IsaDef::name);
  if (def == std::end(kIsas)) {
    std::string names;
    for (const IsaDef& known : kIsas) names += fmt::format("{}{}", names.empty() ? "" : ", ", known.name);
    return error("unknown instruction set '{}'; choose from {}", text, names);
  }
  return def->isa;
}

Result<Isa> selected_isa() {
  const char* text = std::getenv("CANTER_ISA");
  if (text == nullptr || *text == '\0') return supported_isas().back();
  Result<Isa> isa = isa_named(text);
  if (!isa.ok()) return isa.status().prefixed("CANTER_ISA");
  if (std::ranges::count(all_supported_isas(), *isa) == 0)
    return error("CANTER_ISA: this CPU lacks {}; the best that it has is {}", text, name(supported_isas().back()));
  return isa;
}

}  // namespace canter::cpu
