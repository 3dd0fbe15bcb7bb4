#pragma once

#include "cpu/plan/tiling.h"

namespace canter::cpu {

// Joins a large matmul or convolution to the elementwise task that first reads its result.
void attach_epilogues(const TaskList& list, const Machine& machine, std::vector<Group>& groups);

}  // namespace canter::cpu
