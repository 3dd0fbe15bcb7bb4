#pragma once

#include "cpu/codegen/schedule.h"

namespace canter::cpu {

// Writes out the loops of a nest. Each instruction of the body goes into the outermost loop that it can, once if it is
// the same in every lane and otherwise once for each unrolled copy.
vir::Function vectorize(const Nest& nest, const Schedule& schedule, const Machine& machine);

}  // namespace canter::cpu
