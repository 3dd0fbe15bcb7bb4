#pragma once

#include "cpu/codegen/schedule.h"

// Lanes have at least 32 bits, and a complex number takes two vectors. A nest that only moves runs of elements, or only
// combines booleans, can do without either.
namespace canter::cpu {

// Makes a copy of complex numbers one of twice as many real ones, and says whether it was such.
bool copy_parts_alike(Nest& nest, const Schedule& s);

// How many elements fit in each lane, for a schedule whose vector loop has been chosen.
int elements_per_lane(const Nest& nest, const Schedule& s, const Machine& machine);

}  // namespace canter::cpu
