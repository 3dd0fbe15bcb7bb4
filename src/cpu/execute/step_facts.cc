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

  void add(const Summary& more) {
    cost += more.cost;
    has_side_effect |= more.has_side_effect;
    has_collective |= more.has_collective;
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

Summary note_facts(const Steps& steps, std::vector<StepFacts>& facts) {
  Summary all;
  int reach = 0;  // To the last side effect before the next collective, if there is one.
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const auto* call = step->as<HostCall>();
    Summary own{own_cost(*step), call && call->has_side_effect, step->as<Collective>() != nullptr};
    for (const Steps* inner : step->inner()) own.add(note_facts(*inner, facts));
    reach = own.has_collective || (reach == 0 && !own.has_side_effect) ? 0 : reach + 1;
    facts[step->number] = {.cost = own.cost, .may_wait = own.has_side_effect ? reach : 0};
    all.add(own);
  }
  return all;
}

}  // namespace

std::vector<StepFacts> find_facts(const Program& program) {
  std::vector<StepFacts> facts(program.step_count);
  note_facts(program.main.steps, facts);
  note_facts(program.prelude.block.steps, facts);
  return facts;
}

}  // namespace canter::cpu
