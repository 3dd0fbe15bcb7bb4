#pragma once

#include "cpu/program/call_sites.h"
#include "hlo/graph.h"

namespace canter::cpu {

// Gives each call a copy of its function, whose nodes name that call in their spans. Call it before inlining.
CallSites mark_call_sites(hlo::Module& module);

}  // namespace canter::cpu
