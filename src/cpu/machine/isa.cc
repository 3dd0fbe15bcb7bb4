#include "cpu/machine/isa.h"

#include <hwy/targets.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace canter::cpu {
namespace {

struct IsaDef {
  Isa isa;
  std::string_view name;
  int64_t highway_targets;  // What the CPU must have.
};

// Of two that a CPU has, the later is better.
constexpr IsaDef kIsas[] = {
    {Isa::kPortable, "portable", 0},
    {Isa::kAvx2, "avx2", HWY_AVX2},
    {Isa::kAvx512, "avx512", HWY_AVX2 | HWY_AVX3},
};

// AVX faults unless the system has turned XSAVE on, and Highway before 1.2 then takes the CPU's word that it has AVX.
// Telling Highway also keeps VQSort from it.
void disable_targets_that_the_system_lacks() {
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  if (!(ecx & bit_OSXSAVE)) hwy::DisableTargets(HWY_SSE4 - 1);  // The better a target, the lower its bit.
#endif
}

std::vector<Isa> find_supported() {
  disable_targets_that_the_system_lacks();
  const int64_t present = hwy::SupportedTargets();
  std::vector<Isa> found;
  for (const IsaDef& def : kIsas) {
    if ((present & def.highway_targets) == def.highway_targets) found.push_back(def.isa);
  }
  return found;
}

}  // namespace

std::string_view name(Isa isa) { return std::ranges::find(kIsas, isa, &IsaDef::isa)->name; }

std::span<const Isa> supported_isas() {
  static const auto& found = *new std::vector<Isa>(find_supported());
  return found;
}

Result<Isa> isa_named(std::string_view text) {
  const IsaDef* def = std::ranges::find(kIsas, text, &IsaDef::name);
  if (def == std::end(kIsas)) return error("unknown instruction set '{}'; choose avx512, avx2 or portable", text);
  if (std::ranges::count(supported_isas(), def->isa) == 0)
    return error("this CPU lacks {}; the best that it has is {}", text, name(supported_isas().back()));
  return def->isa;
}

Result<Isa> selected_isa() {
  const char* text = std::getenv("CANTER_ISA");
  if (text == nullptr || *text == '\0') return supported_isas().back();
  Result<Isa> isa = isa_named(text);
  if (!isa.ok()) return isa.status().prefixed("CANTER_ISA");
  return isa;
}

}  // namespace canter::cpu
