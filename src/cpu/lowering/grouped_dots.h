#pragma once

#include <optional>

#include "cpu/kernels/grouped_matmul.h"
#include "hlo/passes/rewriter.h"

// Dots with an operand `select(mask, x, 0)`, whose mask gives whole rows to groups. JAX writes `ragged_dot` and its
// gradients so, and people write the experts of a mixture so.
namespace canter::cpu {

// Makes the mask of such a dot a broadcast of one over the groups and the rows alone.
hlo::Values narrow_group_mask(hlo::Rewriter& rw, hlo::Value dot);

// A dot of that form as its kernel takes it.
struct GroupedDot {
  GroupedMatmul problem;
  hlo::Values inputs;
};
std::optional<GroupedDot> plan_grouped_dot(hlo::Value dot);

}  // namespace canter::cpu
