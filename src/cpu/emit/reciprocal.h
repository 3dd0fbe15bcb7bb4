#pragma once

#include <bit>
#include <cstdint>

namespace canter::cpu::emit {

// For a kQuotient whose divisor d is no power of two: a / d is the upper half of a * factor, shifted right.
//
// With l = ceil(log2 d) and m = ceil(2^(63 + l) / d), a / d is a * m >> (63 + l) for every a below 2^63.
struct Reciprocal {
  explicit Reciprocal(uint64_t divisor)
      : shift(static_cast<int>(std::bit_width(divisor - 1)) - 1),
        factor(static_cast<uint64_t>((__uint128_t{1} << (64 + shift)) / divisor + 1)) {}

  int shift;
  uint64_t factor;
};

}  // namespace canter::cpu::emit
