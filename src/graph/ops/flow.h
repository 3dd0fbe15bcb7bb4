#pragma once

#include <functional>

#include "graph/formula.h"

// Control flow over tensors whose sizes may differ from one path or step to another, and over sequences. Each function
// may call its callbacks several times, until it has found types that fit.
namespace canter::graph {

// What `branch(true)` or `branch(false)` gives, as the scalar `condition` decides.
Exprs either(Expr condition, const std::function<Exprs(bool)>& branch);

// As Emitter::loop. The state may not be empty.
Exprs changing_loop(const Exprs& state, const std::function<Expr(const Exprs&)>& proceed, const Emitter::Body& step);

}  // namespace canter::graph
