#pragma once

#include "hlo/graph.h"

namespace canter::cpu {

// All that one executable may keep. It holds the tables of positions, filters and Fourier bases that programs usually
// compute, and is small beside the memory of any machine.
inline constexpr int64_t kMaxKeptBytes = 256 << 20;
// The part of that for arrays that are only a few simple ops away from a constant. Each is a second copy of weights,
// which may lie in a mapped file and so take no memory of their own.
inline constexpr int64_t kMaxKeptCopyBytes = 32 << 20;

// Moves work on constants alone out of a lowered graph and its loops, where the result is worth keeping. Gives the
// graph of that work, which has no parameters. Each of its roots, if it has any, is a new parameter of `graph`, after
// the others. Linear in the size of the graph.
hlo::Graph split_prelude(hlo::Graph& graph);

}  // namespace canter::cpu
