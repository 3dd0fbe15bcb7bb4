#pragma once

#include <vector>

#include "hlo/graph.h"

// The splats with which a loop's state starts. `scan` makes one of zeros for each array that it stacks.
namespace canter::cpu {

// Gives each array of a loop's state a splat of its own. A shared one would be copied, and would stay in memory until
// its last loop. No pass that merges equal nodes may follow.
void separate_loop_splats(hlo::Graph& graph);

// By node: whether it is a splat that nothing reads, because its one user is a loop that overwrites it row by row.
// `uses` is what count_uses gives for the graph.
std::vector<bool> find_unread_splats(const hlo::Graph& graph, const std::vector<uint32_t>& uses);

}  // namespace canter::cpu
