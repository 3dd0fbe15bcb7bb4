#pragma once

#include "hlo/builder.h"

// Work that would run on one thread, cut into parts that several can take. The parts follow from the shapes alone.
namespace canter::cpu {

// Cuts up the long running totals, the scatters of integers and the batched loops at the top level of a swept graph.
// Floats may round differently.
void split_serial_work(hlo::Graph& graph);

// The results of a loop over a batch, from a loop for each part of the batch. None if its members depend on each other,
// or if that would not pay.
hlo::Values split_batched_loop(hlo::Builder& b, hlo::Value loop);

// The same for a scatter that adds many integers to a small table.
hlo::Values scatter_into_copies(hlo::Builder& b, hlo::Value x);

}  // namespace canter::cpu
