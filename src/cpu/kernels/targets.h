#pragma once

// Limits Highway to one target for each Isa. Include this before any of Highway's headers.
//
// The portable target is the best that the compiler's flags allow, short of those whose vectors have no fixed size and
// so cannot be kept in arrays.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX2 | HWY_AVX3 | HWY_BASELINE_TARGETS) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

// Whether the target that is being compiled is AArch64's. It is the portable one there, and serves every variant of
// kNeon.
#define CANTER_IS_NEON (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)
// Whether it is that of a CPU that the kernels are tuned for.
#define CANTER_IS_TUNED (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || CANTER_IS_NEON)

#include "cpu/machine/isa.h"

namespace canter::cpu {

// A target is null if it was not compiled: on another architecture, or because the portable one is better.
template <typename Function>
Function choose_target(Isa isa, Function portable, std::type_identity_t<Function> avx2,
                       std::type_identity_t<Function> avx512) {
  const Isa vectors = without_dots(isa);
  const Function chosen = vectors == Isa::kAvx512 ? avx512 : vectors == Isa::kAvx2 ? avx2 : nullptr;
  return chosen ? chosen : portable;
}

}  // namespace canter::cpu

// The address of the version of `function` that was compiled for `isa`.
#define CANTER_FOR_ISA(isa, function) \
  choose_target(isa, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function))

// Begins inline assembly that has one of Arm's dot instructions. It tells only the assembler, so the compiler still
// keeps to its baseline. GNU's takes these extensions only from ARMv8.2 on, and keeps the choice for the rest of the
// file.
#if defined(__clang__) || defined(__ARM_FEATURE_DOTPROD)
#define CANTER_ALLOW_DOTS ".arch_extension dotprod\n.arch_extension i8mm\n.arch_extension bf16\n"
#else
#define CANTER_ALLOW_DOTS ".arch armv8.6-a+crypto+fp16+sve\n"
#endif

// Unrolls a loop with a constant count, so that the arrays of vectors that it indexes stay in registers.
// Unrolled with a sanitizer's checks, one file takes minutes to compile.
#if defined(__clang__)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define CANTER_UNROLL _Pragma("clang loop unroll(disable)")
#else
#define CANTER_UNROLL _Pragma("clang loop unroll(full)")
#endif
#else
#define CANTER_UNROLL _Pragma("GCC unroll 32")
#endif
