// Takes the devices of a process through a program. A lone device that is not timed goes to one_device.cc.
//
// Devices have no threads of their own. They go through the steps together, so a collective never waits for one of
// them, and any number share the pool. Where control flow parts them, each way is taken in turn by the devices that
// chose it.
//
// The exception is a call into the host with side effects, which may wait for a later call of another device. Around
// such calls, each device goes its own way on a thread of its own, until the next collective.
#include <future>

#include "cpu/execute/frame.h"
#include "runtime/rehearsal.h"
#include "runtime/trace.h"

namespace canter::cpu {
namespace {

// With this many devices for each thread, it does not matter that they cannot be dealt out evenly.
constexpr int64_t kManyDevicesPerThread = 4;
// Well below the 50 ms between the polls of a watch.
constexpr std::chrono::milliseconds kBetweenChecks(10);

template <typename Test>
Team those_where(const Team& team, const Test& holds) {
  Team part;
  for (const Frame* frame : team) {
    if (holds(*frame)) part.push_back(frame);
  }
  return part;
}

class Executor {
 public:
  explicit Executor(const Run& run) : run_(run) {}

  // Checks the watch after each step, so that none reads what a stop has left unfinished.
  Status run(std::span<const Step> steps, const Team& team) const {
    if (team.size() == 1 && !run_.timings) return run_on_one_device(steps, run_, *team[0]);
    for (auto step = steps.begin(); step != steps.end() && !team.empty();) {
      if (run_.timings) {
        CANTER_TRY(run_timed(*step++, team));
      } else if (const int waiting = run_.facts[step->number].may_wait) {
        CANTER_TRY(run_on_threads({step, step + waiting}, team));
        step += waiting;
      } else if (!is_local(*step)) {
        CANTER_TRY(run_together(*step++, team));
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
  // Either each device has a thread, or each in turn has them all.
  static void run_apart(std::span<const Step> steps, const Team& team) {
    const Workspace& all = team[0]->workspace;
    const int64_t devices = std::ssize(team);
    const bool by_device = devices % all.threads() == 0 || devices >= kManyDevicesPerThread * all.threads();
    all.parallel_if(by_device).parallel_for(devices, [&](int64_t i, int) {
      Frame frame = *team[i];
      frame.workspace = frame.workspace.parallel_if(!by_device);
      for (const Step& step : steps) {
        const runtime::TraceSpan span(step.origin.op, step.origin.node);
        run_local(step, frame);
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
      const Run alone{run_.facts, watch, nullptr, run_.is_here, run_.collectives};
      const Status status = run_on_one_device(steps, alone, *frame);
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

  // The steps of a chain are timed one by one, except in a rehearsal, which needs the time that they really take.
  Status run_timed(const Step& step, const Team& team) const {
    using Totals = runtime::Rehearsal::Totals;
    const runtime::Rehearsal* const rehearsal = runtime::Rehearsal::current();
    if (const auto* chain = step.as<Chain>(); chain && !rehearsal) return run(chain->steps, team);
    const Totals before = rehearsal ? rehearsal->totals() : Totals();
    const auto begin = Timings::Clock::now();
    if (is_local(step) && (rehearsal || !step.as<Loop>())) {
      run_apart({&step, 1}, team);
    } else {
      CANTER_TRY(run_together(step, team));
    }
    const auto end = Timings::Clock::now();
    const Totals after = rehearsal ? rehearsal->totals() : Totals();
    run_.timings->add({step.number, begin, end}, after.extra_seconds - before.extra_seconds,
                      after.saved_seconds - before.saved_seconds);
    return {};
  }

  Status run_together(const Step& step, const Team& team) const {
    const runtime::TraceSpan span(step.origin.op, step.origin.node);
    if (const auto* loop = step.as<Loop>()) return run_loop(*loop, team);
    if (const auto* branch = step.as<Branch>()) return run_branch(*branch, team);
    if (const auto* collective = step.as<Collective>())
      return run_collective(*collective, step.operands, run_, team).at(step.origin.span);
    for (const Frame* frame : team) CANTER_TRY(call_host(step, *frame));
    return {};
  }

  Status run_loop(const Loop& loop, Team team) const {
    if (loop.count) {
      for (int64_t i = 0; i < *loop.count && !loop.body.steps.empty(); ++i) CANTER_TRY(run(loop.body.steps, team));
      return {};
    }
    while (!team.empty()) {
      CANTER_TRY(loop.condition.empty() ? run_.watch.check() : run(loop.condition, team));
      team = those_where(team, [&](const Frame& frame) { return frame.goes_on(loop); });
      CANTER_TRY(run(loop.body.steps, team));
    }
    return {};
  }

  // Each device's choice is read just before its block runs, which may write over the index.
  Status run_branch(const Branch& branch, Team waiting) const {
    while (!waiting.empty()) {
      size_t first = SIZE_MAX;
      for (const Frame* frame : waiting) first = std::min(first, frame->chosen_block(branch));
      const Team going = those_where(waiting, [&](const Frame& frame) { return frame.chosen_block(branch) == first; });
      waiting = those_where(waiting, [&](const Frame& frame) { return frame.chosen_block(branch) != first; });
      CANTER_TRY(run(branch.blocks[first].steps, going));
    }
    return {};
  }

  const Run& run_;
};

}  // namespace

Status run_steps(std::span<const Step> steps, const Run& run, const Team& team) {
  CANTER_TRY(run.watch.check());
  return Executor(run).run(steps, team);
}

}  // namespace canter::cpu
