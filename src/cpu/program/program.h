#pragma once

#include "base/tensor.h"
#include "cpu/program/call_sites.h"
#include "cpu/program/step.h"
#include "cpu/vir/function.h"
#include "cpu/vir/machine_code.h"

namespace canter::cpu {

// What may make a generated kernel slow.
struct KernelTraits {
  struct ScalarCall {
    std::string_view op;
    ElementType type;
    friend bool operator==(const ScalarCall&, const ScalarCall&) = default;
  };

  bool lacks_lanes = false;              // It has long loops, and none of them is vectorized.
  std::vector<ScalarCall> scalar_calls;  // What it leaves to the scalar library, for every lane.
};

// A compiled program as plain data. The executor runs it, and the verifier, the printer and `explain` read it. None of
// them knows HLO.
struct Program {
  // Work on constants alone. It is done at the first run, before `main`, on one device for all of them.
  struct Prelude {
    Block block;
    std::vector<BufferId> kept;  // Its results. There are none if the program has no prelude.
    BufferId arena = kNoBuffer;
    // So many of its last steps each pack a constant or an earlier result, as one of its last results.
    int64_t packs = 0;
  };

  std::string name;
  std::vector<Buffer> buffers;
  std::vector<BufferId> inputs, results;
  Dims donated;                                        // The inputs that it may overwrite.
  std::vector<std::pair<BufferId, Tensor>> constants;  // Ascending.
  BufferId arena = kNoBuffer;
  Block main;
  Prelude prelude;
  int step_count = 0;

  // The generated kernels, by number. They are either functions for the evaluator, or machine code.
  std::vector<vir::Function> functions;
  vir::MachineCode machine_code;

  // For `explain`.
  std::vector<KernelTraits> traits;  // By kernel.
  CallSites call_sites;

  // Where a buffer lies, in one that lies in no other.
  Ref root_of(BufferId buffer) const;
  // Sets `step_count` and the number of each step.
  void number_steps();
};

// Calls `visit` for each of the steps, and after each for those that it holds.
template <typename Visit>
void for_each_step(std::span<const Step> steps, const Visit& visit) {
  for (const Step& step : steps) {
    visit(step);
    for (const Steps* inner : step.inner()) for_each_step(*inner, visit);
  }
}

// The same for all the steps of a program, those of the prelude last.
template <typename Visit>
void for_each_step(const Program& program, const Visit& visit) {
  for_each_step(program.main.steps, visit);
  for_each_step(program.prelude.block.steps, visit);
}

// Such as "dot.12".
std::string to_string(const Origin& origin);

// The steps in order with their operands, and then the buffers.
std::string to_text(const Program& program);

// Fails if a step reads what has not been written yet, or what another step has overwritten, or if it writes what it
// must not. It follows each array through the memory that the plan gave it, so it checks the whole buffer plan.
Status verify(const Program& program);

}  // namespace canter::cpu
