#pragma once

#include <functional>

#include "cpu/codegen/code_builder.h"
#include "hlo/graph.h"

namespace canter::cpu {

struct PlanOptions {
  bool exact = false;
  // As in cpu/compile.h.
  bool quantizes_activations = false;
  // Asked once for each custom call. Without it, a custom call is an error.
  std::function<Result<runtime::HostFunction>(hlo::Value call)> resolve_custom_call;
  // The parameters that a run may overwrite, and whose memory may become that of a result. No number comes twice.
  Dims donated;
  // Give the steps their details.
  bool describes = false;
  // Put no temporary in an arena, so that each can lie against a guard page.
  bool keeps_temporaries_apart = false;
};

// Turns a lowered graph into a program: fusion, tiling, the buffer plan and code. The last parameters of the graph
// are the roots of `prelude`, as `split_prelude` leaves them.
Result<Program> plan_program(const hlo::Graph& graph, const hlo::Graph& prelude, const PlanOptions& options,
                             CodeBuilder& code);

}  // namespace canter::cpu
