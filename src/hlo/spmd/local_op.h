#pragma once

#include "hlo/spmd/factors.h"
#include "hlo/spmd/reshard.h"

// One op without control flow, on each device's blocks.
namespace canter::hlo {

// How the devices share out the factors of an op, given how its arrays are sharded: the operands, and then the results.
// An array that is null has no wish. The splits are independent of each other and of `taken`.
std::vector<Split> choose_splits(Value x, const Factors& rule, std::span<const Sharding* const> arrays, Split taken);

// The operands are sharded as `splits` composes them. A result is left unreduced along the reduced factors,
// and is then in f32 if it is a sum of narrower floats.
std::vector<Block> local_op(Builder& b, Resharder& mover, Value x, const Factors& rule,
                            const std::vector<Split>& splits, Values operands);

}  // namespace canter::hlo
