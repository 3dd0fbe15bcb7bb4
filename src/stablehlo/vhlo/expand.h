#pragma once

#include "stablehlo/module.h"

// Exact ways to say with older ops what a newer release says directly.
namespace canter::stablehlo::vhlo {

// What `expand` can remove from one op.
struct Expansions {
  bool op = false;      // The op itself.
  bool form = false;    // What its latest form added.
  bool need = false;    // What its record's `vhlo_needs` finds.
  bool groups = false;  // Replica groups that are given by the axes of a mesh are listed.
};

Expansions expansions_of(const Op& op);

// Rewrites the ops that `target` lacks and that have an expansion.
Status expand(Module& module, Version target);

}  // namespace canter::stablehlo::vhlo
