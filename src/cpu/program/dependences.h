#pragma once

#include "cpu/program/program.h"
#include "runtime/task_graph.h"

namespace canter::cpu {

// The order that some consecutive steps must keep, with a task for each. It follows addresses, since the buffer plan
// gives the memory of one array to the next: a step waits for the last that wrote what it touches, and for those that
// have since read what it writes. Calls into the host and collectives keep their order too, and need the thread that
// began the run.
runtime::TaskGraph find_dependences(const Program& program, std::span<const Step> steps);

// The tasks, in order, of the chain in a graph for which the sum of `weights` is greatest.
std::vector<int> critical_path(const runtime::TaskGraph& graph, std::span<const double> weights);

}  // namespace canter::cpu
