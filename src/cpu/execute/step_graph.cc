#include "cpu/execute/step_graph.h"

#include <cmath>
#include <numeric>

#include "cpu/program/dependences.h"

namespace canter::cpu {
namespace {

// Handing a step to another thread takes about half a microsecond, and its operands must then change caches.
constexpr Cost kLeastHandedOver = 750 * cost::kNanosecond;
// Overlapping must save this much to pay for waking the threads, and this much more for each step that it schedules.
constexpr Cost kLeastSaved = 1.25 * cost::kLeastShared, kSavedForEachStep = 250 * cost::kNanosecond;
// A loop whose count is unknown is taken to make this many steps.
constexpr double kUnknownCount = 16;
// An instruction of a matmul does so many multiplications of so many bytes each.
constexpr double kMatmulLanes = 16, kMatmulBytes = 4;
// The most scratch that each further thread adds for steps that overlap. It holds that of two matmuls.
constexpr int64_t kMostSpareBytes = 1 << 20;

double rounds_of(const Step& step) {
  const auto* loop = step.as<Loop>();
  return !loop ? 1 : loop->count ? static_cast<double>(std::max<int64_t>(*loop->count, 1)) : kUnknownCount;
}

// On one thread. It need only tell the steps that are worth a thread from those that are not.
Cost rough_cost(const Program& program, const Step& step) {
  if (const auto* run = step.as<RunKernel>())
    return step.origin.op == "while" ? std::max(run->kernel.cost, cost::kLeastShared) : run->kernel.cost;
  Cost inner = 0;
  for (const Steps* steps : step.inner()) {
    for (const Step& part : *steps) inner += rough_cost(program, part);
  }
  if (step.as<Loop>() || step.as<Branch>()) return inner * rounds_of(step);
  if (step.as<HostCall>() || step.as<Collective>()) return 2 * kLeastSaved;
  double bytes = 0, volume = 1;
  for (const Operand& operand : step.operands) {
    const auto own = static_cast<double>(program.buffers[operand.at.buffer].bytes);
    bytes += own;
    volume *= own / kMatmulBytes;
  }
  // The sizes of a matmul's three arrays multiply to the square of its number of terms.
  if (step.as<Matmul>()) return inner + std::sqrt(volume) / kMatmulLanes;
  if (step.as<Copy>()) return cost::kAccess * bytes / kCacheLine;
  return inner + bytes * cost::kSimple;
}

// The part of `rough_cost` that more threads could take over.
Cost shareable_cost(const Program& program, const Steps& steps) {
  Cost sum = 0;
  for (const Step& step : steps) {
    if (step.as<HostCall>() || step.as<Collective>()) return INFINITY;
    if (step.as<Loop>() || step.as<Branch>()) {
      for (const Steps* inner : step.inner()) {
        if (plan_overlap(program, *inner, {})) return INFINITY;
        sum += rounds_of(step) * shareable_cost(program, *inner);
      }
    } else if (const Cost cost = rough_cost(program, step); cost >= cost::kLeastShared && !step.as<Chain>()) {
      sum += cost;
    }
  }
  return sum;
}

// At most one step of the critical path runs at a time.
ScratchSize scratch_to_overlap(std::span<const ScratchSize> scratch, std::span<const int> critical) {
  if (scratch.empty()) return {};
  ScratchSize largest;
  int64_t sum = 0, most = 0, most_critical = 0;
  for (const ScratchSize& size : scratch) {
    largest = enough_for_either(largest, size);
    sum += size.total(2);
    most = std::max(most, size.total(2));
  }
  for (const int task : critical) {
    sum -= scratch[task].total(2);
    most_critical = std::max(most_critical, scratch[task].total(2));
  }
  // Nothing more for the first thread.
  const int64_t spare = std::min(kMostSpareBytes, sum + most_critical - most);
  return {largest.shared - spare, largest.per_worker + spare};
}

}  // namespace

std::unique_ptr<const StepGraph> plan_overlap(const Program& program, const Steps& steps,
                                              std::span<const ScratchSize> scratch) {
  std::vector<Cost> costs;
  for (const Step& step : steps) {
    const Cost cost = rough_cost(program, step);
    costs.push_back(cost < kLeastHandedOver ? 0 : cost);
  }
  const Cost needed = kLeastSaved + kSavedForEachStep * static_cast<double>(steps.size());
  Cost beside = std::accumulate(costs.begin(), costs.end(), Cost{0});
  if (steps.size() < 2 || beside < needed) return nullptr;
  runtime::TaskGraph graph = find_dependences(program, steps);
  const std::vector<int> critical = critical_path(graph, costs);
  for (const int task : critical) beside -= costs[task];
  if (beside < needed) return nullptr;
  for (size_t i = 0; i < steps.size(); ++i) {
    graph.tasks[i].is_light = costs[i] == 0;
    if (const auto* run = steps[i].as<RunKernel>()) graph.tasks[i].width = run->kernel.most_shares();
  }
  return std::make_unique<StepGraph>(StepGraph{std::move(graph), scratch_to_overlap(scratch, critical)});
}

bool is_best_on_one_thread(const Program& program) {
  // A recurrent network's gradient, of which 6% by this estimate could be shared, took 10% longer on two threads.
  constexpr double kLeastShare = 0.125;
  constexpr Cost kMostGivenUp = 200 * cost::kMicrosecond;
  const Steps& steps = program.main.steps;
  if (std::ranges::none_of(steps, [](const Step& step) { return step.as<Loop>() != nullptr; })) return false;
  const Cost shareable = shareable_cost(program, steps);
  if (shareable > kMostGivenUp) return false;
  std::vector<Cost> costs;
  for (const Step& step : steps) costs.push_back(rough_cost(program, step));
  Cost critical = 0;
  for (const int task : critical_path(find_dependences(program, steps), costs)) critical += costs[task];
  const Cost all = std::accumulate(costs.begin(), costs.end(), Cost{0});
  return std::max(shareable, all - critical) < kLeastShare * all;
}

}  // namespace canter::cpu
