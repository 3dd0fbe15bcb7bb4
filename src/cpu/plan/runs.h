#pragma once

#include "cpu/plan/tasks.h"

namespace canter::cpu {

// Plans the tiled runs that a gradient needs, so that no wide array (lowering/wide_arrays.h) is stored whole.
//
// The tasks that share wide arrays form a family. Those that go by rows join one run, and so do the totals over those
// rows. Where a task must wait for work outside the run, as the backward pass waits for the rest of a network, a later
// run begins, which computes again the wide arrays that it needs. This reorders the tasks, and marks the place of each
// in its run. A family whose tasks simply follow one another by rows is left to `form_groups`.
void gather_runs(TaskList& list, const Machine& machine);

}  // namespace canter::cpu
