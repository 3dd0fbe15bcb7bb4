// Takes the devices of a process through a program, whether there is one or many.
//
// Devices have no threads of their own. They go through the steps together, so a collective never waits for one of
// them, and any number share the pool. Where control flow parts them, each way is taken in turn by the devices that
// chose it.
//
// The exception is a call into the host with side effects, which may wait for a later call of another device. Around
// such calls, each device goes its own way on a thread of its own, until the next collective.
#include <cstring>
#include <future>

#include "cpu/execute/frame.h"
#include "runtime/trace.h"

namespace canter::cpu {
namespace {

// With this many devices for each thread, it does not matter that they cannot be dealt out evenly.
constexpr int64_t kManyDevicesPerThread = 4;
// Well below the 50 ms between the polls of a watch.
constexpr std::chrono::milliseconds kBetweenChecks(10);

size_t chosen_block(const Branch& branch, const Frame& frame) {
  uint32_t index = 0;
  std::memcpy(&index, frame[branch.index], sizeof index);
  return std::min<size_t>(index, branch.blocks.size() - 1);
}

template <typename Test>
Team those_where(const Team& team, const Test& holds) {
  Team part;
  for (const Frame* frame : team) {
    if (holds(*frame)) part.push_back(frame);
  }
  return part;
}

Status call_host(const HostCall& call, const Operands& operands, const Frame& frame) {
  std::vector<Tensor> views;
  for (size_t i = 0; i < operands.size(); ++i)
    views.emplace_back(call.shapes[i], std::shared_ptr<std::byte>(std::shared_ptr<void>(), frame[operands[i]]));
  const auto results = static_cast<size_t>(std::ranges::count(operands, true, &Operand::is_written));
  return call.function(std::span(views).subspan(results), std::span(views).first(results), frame.device);
}

bool has_side_effect(const Step& step) { return step.as<HostCall>() && step.as<HostCall>()->has_side_effect; }
bool is_collective(const Step& step) { return step.as<Collective>() != nullptr; }

bool holds(const Step& step, bool (*test)(const Step&)) {
  bool found = false;
  for_each_step({&step, 1}, [&](const Step& part) { found |= test(part); });
  return found;
}

// The first steps that need a thread for each device: from one side effect to the last before a collective.
std::span<const Step> steps_that_may_wait(std::span<const Step> steps) {
  size_t count = 0;
  for (size_t i = 0; i < steps.size() && !holds(steps[i], is_collective); ++i) {
    if (holds(steps[i], has_side_effect)) count = i + 1;
    if (count == 0) break;
  }
  return steps.first(count);
}

class Executor {
 public:
  explicit Executor(const Run& run) : run_(run) {}

  // Checks the watch after each step, so that none reads what a stop has left unfinished.
  Status run(std::span<const Step> steps, const Team& team) const {
    for (auto step = steps.begin(); step != steps.end() && !team.empty();) {
      if (run_.timings) [[unlikely]] {
        CANTER_TRY(run_timed(*step++, team));
      } else if (!is_local(*step)) {
        const auto waiting = team.size() > 1 ? steps_that_may_wait({step, steps.end()}) : std::span<const Step>();
        CANTER_TRY(waiting.empty() ? run_together(*step, team) : run_on_threads(waiting, team));
        step += std::max<ptrdiff_t>(std::ssize(waiting), 1);
      } else if (team.size() == 1) {
        run_traced(*step++, *team[0]);
      } else {
        // Devices need not meet between local steps.
        const auto next = std::find_if_not(step, steps.end(), is_local);
        run_apart({std::exchange(step, next), next}, team);
      }
      CANTER_TRY(run_.watch.check());
    }
    return {};
  }

 private:
  static void run_traced(const Step& step, const Frame& frame) {
    const runtime::TraceSpan span(step.origin.op, step.origin.node);
    run_local(step, frame);
  }

  // Either each device has a thread, or each in turn has them all.
  static void run_apart(std::span<const Step> steps, const Team& team) {
    if (team.size() == 1) return run_traced(steps[0], *team[0]);
    const Workspace& all = team[0]->workspace;
    const int64_t devices = std::ssize(team);
    const bool by_device = devices % all.threads() == 0 || devices >= kManyDevicesPerThread * all.threads();
    all.parallel_if(by_device).parallel_for(devices, [&](int64_t i, int) {
      Frame frame = *team[i];
      frame.workspace = frame.workspace.parallel_if(!by_device);
      for (const Step& step : steps) {
        run_traced(step, frame);
        if (run_is_stopped()) return;
      }
    });
  }

  // The caller only waits, and looks for a stop. That or a device's failure stops the others.
  Status run_on_threads(std::span<const Step> steps, const Team& team) const {
    std::atomic<bool> is_given_up = false;
    const Poll poll = [&] {
      return is_given_up ? error("the run was stopped").coded(StatusCode::kCancelled) : Status();
    };
    const auto run_device = [&, host = runtime::current_host_run](const Frame* frame) {
      runtime::current_host_run = host;
      Watch watch(poll);
      const Run alone{watch, nullptr, run_.is_here, run_.collectives};
      const Status status = Executor(alone).run(steps, {frame});
      return status.ok() || is_given_up.exchange(true) ? Status() : status;
    };
    std::vector<std::future<Status>> devices;
    try {
      for (const Frame* frame : team) devices.push_back(std::async(std::launch::async, run_device, frame));
    } catch (const std::system_error& failure) {
      is_given_up = true;
      return error("cannot start a thread for each device: {}", failure.what()).coded(StatusCode::kResourceExhausted);
    }
    Status outcome;
    for (std::future<Status>& device : devices) {
      while (device.wait_for(kBetweenChecks) != std::future_status::ready) {
        if (!run_.watch.check().ok()) is_given_up = true;
      }
      if (const Status status = device.get(); !status.ok()) outcome = status;
    }
    return outcome;
  }

  // The steps of a chain are timed one by one.
  Status run_timed(const Step& step, const Team& team) const {
    if (const auto* chain = step.as<Chain>()) return run(chain->steps, team);
    const auto begin = Timings::Clock::now();
    if (is_local(step) && !step.as<Loop>()) {
      run_apart({&step, 1}, team);
    } else {
      CANTER_TRY(run_together(step, team));
    }
    run_.timings->add({step.number, begin, Timings::Clock::now()});
    return {};
  }

  Status run_together(const Step& step, const Team& team) const {
    const runtime::TraceSpan span(step.origin.op, step.origin.node);
    if (const auto* loop = step.as<Loop>()) return run_loop(*loop, team);
    if (const auto* branch = step.as<Branch>()) return run_branch(*branch, team);
    if (const auto* collective = step.as<Collective>())
      return run_collective(*collective, step.operands, run_, team).at(step.origin.span);
    for (const Frame* frame : team)
      CANTER_TRY(call_host(*step.as<HostCall>(), step.operands, *frame).at(step.origin.span));
    return {};
  }

  Status run_loop(const Loop& loop, Team team) const {
    if (loop.count) {
      for (int64_t i = 0; i < *loop.count && !loop.body.steps.empty(); ++i) CANTER_TRY(run(loop.body.steps, team));
      return {};
    }
    while (!team.empty()) {
      CANTER_TRY(loop.condition.empty() ? run_.watch.check() : run(loop.condition, team));
      team = those_where(team, [&](const Frame& frame) { return *frame[loop.goes_on] != std::byte{0}; });
      CANTER_TRY(run(loop.body.steps, team));
    }
    return {};
  }

  // Each device's choice is read just before its block runs, which may write over the index.
  Status run_branch(const Branch& branch, Team waiting) const {
    while (!waiting.empty()) {
      size_t first = SIZE_MAX;
      for (const Frame* frame : waiting) first = std::min(first, chosen_block(branch, *frame));
      const Team going = those_where(waiting, [&](const Frame& frame) { return chosen_block(branch, frame) == first; });
      waiting = those_where(waiting, [&](const Frame& frame) { return chosen_block(branch, frame) != first; });
      CANTER_TRY(run(branch.blocks[first].steps, going));
    }
    return {};
  }

  const Run& run_;
};

}  // namespace

Status run_program(const Run& run, const Team& team) {
  CANTER_TRY(run.watch.check());
  return team.empty() ? Status() : Executor(run).run(team[0]->program.main.steps, team);
}

}  // namespace canter::cpu
