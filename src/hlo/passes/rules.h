#pragma once

#include <span>

#include "hlo/passes/rewriter.h"

// The rules of the simplifier, by subject. None makes a program slower, whatever the back end.
namespace canter::hlo {

// Removes work on empty arrays. Afterwards only constants, parameters and control ops are empty or take empty operands.
std::span<const Rule> empty_rules();
std::span<const Rule> view_rules();
std::span<const Rule> algebra_rules();    // Constant folding, and elementwise identities.
std::span<const Rule> structure_rules();  // Reductions, dots, scatters and control flow.

std::span<const Rule> update_rules();  // Keeps a small change of a large array small.

// All of the above, in that order.
std::span<const Rule> simplification_rules();

}  // namespace canter::hlo
