// Takes one device through some steps. Samplers and simulators run millions of tiny ones, so each instruction counts.
#include "cpu/execute/frame.h"
#include "runtime/trace.h"

namespace canter::cpu {
namespace {

// Checking the watch reads a clock, which takes as long as a tiny step. Steps that cost less than this in all never
// look for a stop themselves, and are over in 10 ms even if their estimate is a hundred times too low.
constexpr Cost kBetweenChecks = 100 * cost::kMicrosecond;
static_assert(kBetweenChecks <= cost::kBetweenStopChecks);

// Its methods say whether the run goes on.
class Device {
 public:
  Device(const Run& run, const Frame& frame) : run_(run), facts_(run.facts.data()), frame_(frame) {}

  bool run(std::span<const Step> steps) {
    const StepGraph* graph = steps.empty() ? nullptr : facts_[steps[0].number].graph.get();
    const bool overlaps = graph && graph->tasks.tasks.size() == steps.size() && frame_.workspace.threads() > 1;
    return overlaps ? run_overlapping(steps, *graph) : run_in_order(steps);
  }

  // Of a step that has failed. A stop is not among those.
  const Status& outcome() const { return outcome_; }

 private:
  bool run_in_order(std::span<const Step> steps) {
    for (const Step& step : steps) {
      const runtime::TraceSpan span(step.origin.op, step.origin.node);
      const Cost cost = facts_[step.number].cost;
      if (const auto* chain = step.as<Chain>()) {
        frame_.run_chain(chain->function, 1);
      } else if (cost < INFINITY) {
        run_small(step);
      } else if (const auto* branch = step.as<Branch>()) {
        if (!run(branch->blocks[frame_.chosen_block(*branch)].steps)) return false;
        continue;
      } else if (const auto* loop = step.as<Loop>(); loop && !loop->whole) {
        if (!run_loop(*loop)) return false;
        continue;
      } else if (loop) {
        run_whole_loop(*loop, frame_);
      } else if (!run_other(step)) {
        return false;
      }
      if (!account_for(cost)) return false;
    }
    return true;
  }

  // Only the steps that need the caller can fail, so no other thread sets the outcome.
  [[gnu::noinline]] bool run_overlapping(std::span<const Step> steps, const StepGraph& graph) {
    const int threads = frame_.workspace.threads();
    const runtime::TaskGraph::Room room{graph.scratch.total(threads),
                                        [&, threads](int i) { return facts_[steps[i].number].scratch.total(threads); }};
    return graph.tasks.run(*frame_.workspace.pool, room, [&](int i, int64_t offset) {
      Frame frame = frame_;
      frame.workspace.scratch += offset;
      Device device(run_, frame);
      if (device.run_in_order(steps.subspan(i, 1))) return !run_is_stopped();
      if (!device.outcome_.ok()) outcome_ = std::move(device.outcome_);
      return false;
    });
  }

  // A step that a stop may have left unfinished always leads to a check, so that no other reads its results.
  bool account_for(Cost cost) {
    unchecked_ += cost;
    return unchecked_ < kBetweenChecks || check();
  }

  [[gnu::noinline]] bool check() {
    unchecked_ = 0;
    return !run_is_stopped();
  }

  void run_small(const Step& step) const {
    const auto* run = step.as<RunKernel>();
    if (!run) {
      std::memcpy(frame_[step.operands[0]], frame_[step.operands[1]], step.as<Copy>()->bytes);
      return;
    }
    uintptr_t arguments[vir::kFirstBufferArgument + StepFacts::kMaxOperands];
    arguments[vir::kBeginArgument] = 0;
    arguments[vir::kEndArgument] = run->kernel.units;
    const uintptr_t* const addresses = frame_.addresses;
    uintptr_t* next = arguments + vir::kFirstBufferArgument;
    for (const Operand& operand : step.operands) *next++ = addresses[operand.at.buffer] + operand.at.offset;
    frame_.code.run(run->kernel.number, arguments);
  }

  [[gnu::noinline]] bool run_other(const Step& step) {
    if (const auto* collective = step.as<Collective>()) {
      outcome_ = run_collective(*collective, step.operands, run_, {&frame_}).at(step.origin.span);
    } else if (step.as<HostCall>()) {
      outcome_ = call_host(step, frame_);
    } else {
      run_local(step, frame_);
    }
    return outcome_.ok();
  }

  bool run_loop(const Loop& loop) {
    if (loop.count && loop.body.steps.empty()) return true;
    for (int64_t i = 0; !loop.count || i < *loop.count; ++i) {
      if (!loop.count) {
        if (!run(loop.condition)) return false;
        if (!frame_.goes_on(loop)) break;
      }
      // The round may have run no step at all.
      if (!run(loop.body.steps) || !account_for(cost::kKernelStart)) return false;
    }
    return true;
  }

  const Run& run_;
  const StepFacts* const facts_;
  const Frame& frame_;
  Cost unchecked_ = 0;
  Status outcome_;
};

}  // namespace

Status run_on_one_device(std::span<const Step> steps, const Run& run, const Frame& frame) {
  Device device(run, frame);
  if (device.run(steps)) return {};
  return device.outcome().ok() ? run.watch.outcome() : device.outcome();
}

Status call_host(const Step& step, const Frame& frame) {
  const HostCall& call = *step.as<HostCall>();
  const Operands& operands = step.operands;
  std::vector<Tensor> views;
  views.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    views.emplace_back(call.shapes[i], std::shared_ptr<std::byte>(std::shared_ptr<void>(), frame[operands[i]]));
  const auto results = static_cast<size_t>(std::ranges::count(operands, true, &Operand::is_written));
  return call.function(std::span(views).subspan(results), std::span(views).first(results), frame.device)
      .at(step.origin.span);
}

}  // namespace canter::cpu
