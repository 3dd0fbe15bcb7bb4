#pragma once

#include "hlo/graph.h"

namespace canter::hlo {

// Joins small all-reduces that need nothing from each other into one of their concatenation, here and in the bodies of
// control flow. It changes no result, since each element is combined as before. The graph must be swept.
void merge_all_reduces(Graph& graph);

}  // namespace canter::hlo
