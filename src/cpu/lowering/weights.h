#pragma once

#include "hlo/passes/rewriter.h"

// Weights that are stored narrow stay so in memory: bf16, f16, i8 with scales, and the blocks of base/block_layout.h.
namespace canter::cpu {

// Moves the widening of large constants into the loops and branches that use them, where a dot can absorb it.
void sink_widening(hlo::Module& module);

// dot(x, codes * scales) -> dot(x, codes) * scales or dot(x * scales, codes), for codes of i8.
hlo::Values scale_outside_dot(hlo::Rewriter& rw, hlo::Value dot);

// For a lowered graph. Leaves the custom calls that decode blocks only where a dot reads through them, and spells out
// the others in ops that fuse, so that a gather or a slice decodes no more than it takes.
void expand_decoding(hlo::Graph& graph);

}  // namespace canter::cpu
