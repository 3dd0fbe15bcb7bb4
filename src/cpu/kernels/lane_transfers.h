#pragma once

#include <cstddef>
#include <cstdint>

#include "base/element_type.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

// Moves a group of `used` consecutive records of `numbers` floats between memory and `numbers` vectors, in which each
// record has a lane. For one instruction set, and f32 or f64.
struct LaneTransfers {
  using Move = void (*)(const std::byte* from, int64_t used, int64_t numbers, std::byte* to);

  static const LaneTransfers& get(Isa isa, ElementType type);

  int64_t lanes, vector_bytes;
  Move load;  // Spare lanes get the last record again, so that they take no branch of their own.
  Move store;
  Move store_integers;  // As i32.
};

}  // namespace canter::cpu
