#pragma once

#include <vector>

#include "hlo/builder.h"
#include "hlo/spmd/partition.h"
#include "stablehlo/module.h"

// The part of `ingest` that looks at one op alone. `operands` are the op's arrays in the builder's graph, and each
// function gives the arrays of its results, or appends them to `results`.
namespace canter::translate {

// Any op that neither has regions nor names a function, collectives aside.
Status lower_plain_op(hlo::Builder& b, const stablehlo::Op& op, hlo::ValuesView operands, hlo::Values& results);

// map, reduce, reduce_window, scatter, select_and_scatter or sort. The bodies take `captured` as their last parameters.
hlo::Values lower_op_with_scalar_bodies(hlo::Builder& b, const stablehlo::Op& op, hlo::ValuesView operands,
                                        std::vector<hlo::Graph> bodies, hlo::ValuesView captured);

// `body` is that of a collective which reduces.
Status lower_collective(hlo::Builder& b, const stablehlo::Op& op, hlo::DeviceGrid grid, hlo::ValuesView operands,
                        const hlo::Graph* body, hlo::Values& results);
// partition_id or replica_id.
hlo::Value lower_process_id(hlo::Builder& b, const stablehlo::Op& op, hlo::DeviceGrid grid);

// The shape of each array in values whose types `check_static` has passed.
std::vector<Shape> shapes_of(stablehlo::ValuesView values);
size_t count_arrays(stablehlo::Type type);

// Fails unless the type is made of tokens and of tensors with a static, addressable size.
Status check_static(stablehlo::Type type);

}  // namespace canter::translate
