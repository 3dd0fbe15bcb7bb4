#pragma once

#include <memory>

#include "cpu/program/program.h"
#include "runtime/task_graph.h"

namespace canter::cpu {

// How the steps of a list run at the same time.
struct StepGraph {
  runtime::TaskGraph tasks;
  ScratchSize scratch;  // For any one step, and for some others beside it.
};

// Null if the steps should just run in order, because too little work could overlap. `scratch` is by step.
std::unique_ptr<const StepGraph> plan_overlap(const Program& program, const Steps& steps,
                                              std::span<const ScratchSize> scratch);

// Whether nearly all of the main block is loops of small steps. Sharing the little else, such as the zeroing of a
// scan's results, would only leave their arrays in other cores' caches.
bool is_best_on_one_thread(const Program& program);

}  // namespace canter::cpu
