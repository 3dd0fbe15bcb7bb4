#pragma once

#include "cpu/plan/tiling.h"

// Two more ways to group the tasks that are in no tiled run.
namespace canter::cpu {

// Joins a large matmul or convolution to the elementwise task that first reads its result.
void attach_epilogues(const TaskList& list, const Machine& machine, std::vector<Group>& groups);

// Groups tasks that are each too small to share among threads, and that need nothing from each other.
void group_small_tasks(const TaskList& list, const Machine& machine, std::vector<Group>& groups);

}  // namespace canter::cpu
