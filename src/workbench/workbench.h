#pragma once

#include <span>
#include <vector>

#include "hlo/passes/plan.h"
#include "stablehlo/module.h"

// HLO outside a compile: for `convert`, `opt` and the public API of passes.
namespace canter::workbench {

// The passes that suit any back end, in order; and those followed by the CPU's.
hlo::Plan portable_plan();
hlo::Plan cpu_plan();

// A function as `ingest` gives it. A dynamic one needs `arguments`, and is then right for their shapes alone. Refuses
// what HLO could not say of the program: several devices, talk with the host, or a size that depends on data.
Result<hlo::Module> to_hlo(const stablehlo::Module& module, stablehlo::Function entry,
                           std::span<const Tensor> arguments = {});

// A verified module with the functions that `to_hlo` made of `source`, after any passes. It keeps the locations, and
// the attributes of the module and of each entry. Nothing may be added to `source` from now on.
Result<stablehlo::Module> to_stablehlo(std::span<const hlo::Module> functions, const stablehlo::Module& source);

// The first pass that changes the results.
struct Culprit {
  std::string pass;
  std::string rule;        // Empty if the fault lies with no one rewrite.
  Span span;               // Of the source op that the rule rewrote.
  std::string difference;  // What became of the results.
};

// Runs the plan, and after each pass compares the reference interpreter's results with `expected`, which are its
// results for the source. Within the first pass that fails, it bisects the rewrites.
Result<std::optional<Culprit>> bisect(hlo::Module& module, const hlo::Plan& plan, hlo::PlanOptions options,
                                      std::span<const Tensor> arguments, std::span<const Tensor> expected,
                                      std::optional<double> tolerance);

// Empty if they agree. A float may be off by `tolerance` times the sum of its own magnitude and its array's mean one.
// By default that is 2^(-0.6 m) for a mantissa of m bits, which leaves room for sums in another order.
std::string first_difference(std::span<const Tensor> actual, std::span<const Tensor> expected,
                             std::optional<double> tolerance);

}  // namespace canter::workbench
