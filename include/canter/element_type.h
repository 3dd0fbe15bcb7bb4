#pragma once

#include <cstdint>

namespace canter {

// The type of an array's elements. In memory they are little-endian, and one narrower than a byte sits in the low bits
// of a byte of its own. tf32 is held as an f32.
// clang-format off
enum class ElementType : uint8_t {
  kBool,
  kI2, kI4, kI8, kI16, kI32, kI64,
  kU2, kU4, kU8, kU16, kU32, kU64,
  kF4E2M1FN, kF6E2M3FN, kF6E3M2FN,
  kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ, kF8E5M2, kF8E5M2FNUZ, kF8E8M0FNU,
  kBF16, kF16, kTF32, kF32, kF64,
  kC64, kC128,
  kToken,  // Orders side effects and holds no bytes.
  // Later types come last, so that the numbers of the others stay.
  kF8E5M3FNU,
  kC32, kBC32,  // Pairs of f16, and of bf16.
};
// clang-format on

}  // namespace canter
