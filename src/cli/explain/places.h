#pragma once

#include <string>
#include <vector>

#include "api/source.h"
#include "cpu/program/program.h"
#include "translate/raise.h"

namespace canter::cli {

// One op of the program as it was read.
struct SourceOp {
  std::string name;
  std::string place;  // Its line in the program, and the user's line and name that its location gives.
  std::string line;   // The user's line, or else the program's. Empty if there is neither.
  std::string scope;  // The `named_scope`s around it, outermost first, such as "encoder/attention".
  double share = 0;   // Of the time of its step, by a rough estimate.
};

// Finds where the ops of a step come from. Its arguments must outlive it.
class Places {
 public:
  Places(const api::Source& source, const stablehlo::Module& module, const cpu::CallSites& call_sites);

  // Each source op once for each call that runs it, in the order of the program.
  std::vector<SourceOp> sources_of(std::span<const cpu::Details::Part> ops) const;

 private:
  // The op, and then the calls around it, innermost first.
  std::vector<const stablehlo::Op*> path_to(Span span) const;
  SourceOp describe(std::span<const stablehlo::Op* const> path) const;

  translate::Origins origins_;
  const cpu::CallSites& call_sites_;
  std::vector<size_t> starts_;  // Of the lines, if the program is text.
};

}  // namespace canter::cli
