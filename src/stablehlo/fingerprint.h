#pragma once

#include <cstdint>

#include "stablehlo/module.h"

namespace canter::stablehlo {

// A hash of all that a module says, apart from its locations and the names of its values. It is the same in every
// process of one build, and takes linear time. It is no defence against someone who seeks a collision.
uint64_t fingerprint(const Module& module);

}  // namespace canter::stablehlo
