#pragma once

#include "cpu/codegen/code_builder.h"

namespace canter::cpu {

// Joins the small kernels and copies that follow each other in a loop into one generated function, which saves starting
// each of them. If the loop has no other steps, that function runs it whole.
void chain_small_steps(Loop& loop, CodeBuilder& code);
// The same for a branch that a loop takes often.
void chain_small_steps(Block& block, CodeBuilder& code);

}  // namespace canter::cpu
