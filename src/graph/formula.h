#pragma once

#include "base/wording.h"
#include "stablehlo/formula/emitter.h"
#include "stablehlo/formula/refusal.h"

// Converters are written as formulas, and fail as formulas do: they throw canter::Error, like the users' converters
// that call them. The driver catches that for each node, and goes on with the next.
namespace canter::graph {

using namespace formula;

}  // namespace canter::graph
