#include "cpu/execute/frame.h"

namespace canter::cpu {
namespace {

// A copy of this size is over in a few hundred nanoseconds.
constexpr int64_t kMaxSmallCopyBytes = 16 << 10;
constexpr double kBytesPerAccess = 32;

// Of some steps, with those that they hold.
struct Summary {
  Cost cost = 0;
  bool has_side_effect = false, has_collective = false;
  ScratchSize scratch;

  void add(const Summary& more) {
    cost += more.cost;
    has_side_effect |= more.has_side_effect;
    has_collective |= more.has_collective;
    scratch = enough_for_either(scratch, more.scratch);
  }
};

// Without the steps that it holds.
Cost own_cost(const Step& step) {
  // A kernel that is a whole loop may take any time.
  if (step.origin.op == "while" || step.operands.size() > StepFacts::kMaxOperands) return INFINITY;
  if (const auto* run = step.as<RunKernel>(); run && run->kernel.cost < cost::kLeastShared)
    return cost::kKernelStart + run->kernel.cost;
  if (const auto* copy = step.as<Copy>(); copy && copy->bytes <= kMaxSmallCopyBytes)
    return cost::kKernelStart + 2 * cost::kAccess * static_cast<double>(copy->bytes) / kBytesPerAccess;
  return step.as<Chain>() ? 0 : INFINITY;
}

Summary note_facts(const Program& program, const Steps& steps, bool may_overlap, std::vector<StepFacts>& facts) {
  Summary all;
  int reach = 0;  // To the last side effect before the next collective, if there is one.
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const auto* call = step->as<HostCall>();
    Summary own{own_cost(*step), call && call->has_side_effect, step->as<Collective>() != nullptr,
                scratch_for(program, *step)};
    for (const Steps* inner : step->inner()) {
      Summary held = note_facts(program, *inner, !is_local(*step), facts);
      if (is_local(*step)) held.scratch = {};  // The step has counted that.
      own.add(held);
    }
    reach = own.has_collective || (reach == 0 && !own.has_side_effect) ? 0 : reach + 1;
    facts[step->number] = {.cost = own.cost, .may_wait = own.has_side_effect ? reach : 0, .scratch = own.scratch};
    all.add(own);
  }
  if (!may_overlap || steps.empty()) return all;
  std::vector<ScratchSize> scratch;
  for (const Step& step : steps) scratch.push_back(facts[step.number].scratch);
  const auto& graph = facts[steps[0].number].graph = plan_overlap(program, steps, scratch);
  if (graph) all.scratch = graph->scratch;
  return all;
}

}  // namespace

ProgramFacts find_facts(const Program& program) {
  ProgramFacts facts{std::vector<StepFacts>(program.step_count)};
  facts.main_scratch = note_facts(program, program.main.steps, /*may_overlap=*/true, facts.steps).scratch;
  // The prelude is run in pieces.
  facts.prelude_scratch = note_facts(program, program.prelude.block.steps, /*may_overlap=*/false, facts.steps).scratch;
  return facts;
}

}  // namespace canter::cpu
