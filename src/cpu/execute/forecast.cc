#include "cpu/execute/forecast.h"

#include <map>
#include <numeric>

#include "cpu/execute/frame.h"
#include "cpu/program/dependences.h"
#include "runtime/rehearsal.h"

namespace canter::cpu {
namespace {

using Totals = std::vector<Timings::Total>;  // By step.

// Keeps the least times of each step.
Status rehearse(const Program& program, const TimedRun& run, int cores, Totals& least) {
  runtime::ThreadPool pool(cores);
  Timings timings;
  timings.totals.resize(program.step_count);
  const runtime::Rehearsal rehearsal;
  CANTER_TRY(run(pool, timings));
  if (least.empty()) least = timings.totals;
  for (int i = 0; i < program.step_count; ++i) {
    least[i].seconds = std::min(least[i].seconds, timings.totals[i].seconds);
    least[i].shared_seconds = std::min(least[i].shared_seconds, timings.totals[i].shared_seconds);
  }
  return {};
}

// All its times are sums over the calls in one run. A loop's body is thus treated as if all its rounds were alike.
class Model {
 public:
  Model(const Program& program, std::span<const StepFacts> facts, const Totals& totals, int cores)
      : program_(program), facts_(facts), totals_(totals), cores_(cores), parts_(totals.size()) {}

  struct Times {
    double work = 0, span = 0;
  };

  Times time(const Steps& steps) {
    std::vector<double> works, spans;
    for (const Step& step : steps) {
      Times own;
      if (is_timed_whole(step)) {
        own = {totals_[step.number].seconds, parts_[step.number] = totals_[step.number].shared_seconds};
      } else {
        for (const Steps* inner : step.inner()) {
          const Times held = time(*inner);
          own = {own.work + held.work, own.span + held.span};
        }
      }
      works.push_back(own.work);
      spans.push_back(own.span);
    }
    const double work = std::accumulate(works.begin(), works.end(), 0.0);
    const StepGraph* graph = steps.empty() || cores_ == 1 ? nullptr : facts_[steps[0].number].graph.get();
    if (!graph) return {work, std::accumulate(spans.begin(), spans.end(), 0.0)};
    std::vector<double> parts(steps.size());
    const double span = simulate(graph->tasks, works, spans, cores_, parts);
    for (size_t i = 0; i < steps.size(); ++i) {
      if (spans[i] > 0) for_each_step({&steps[i], 1}, [&](const Step& x) { parts_[x.number] *= parts[i] / spans[i]; });
    }
    return {work, span};
  }

  double critical_seconds(const Steps& steps) const {
    std::vector<double> spans;
    for (const Step& step : steps) {
      double& span = spans.emplace_back(is_timed_whole(step) ? totals_[step.number].shared_seconds : 0);
      if (is_timed_whole(step)) continue;
      for (const Steps* inner : step.inner()) span += critical_seconds(*inner);
    }
    double sum = 0;
    for (const int task : critical_path(find_dependences(program_, steps), spans)) sum += spans[task];
    return sum;
  }

  // After `time`, against the times on one thread.
  std::vector<Forecast::Loss> losses(const Totals& alone) const {
    std::vector<Forecast::Loss> all;
    for (int i = 0; i < std::ssize(parts_); ++i) {
      if (const double loss = parts_[i] - alone[i].seconds / cores_; loss > 0) all.push_back({i, loss});
    }
    return all;
  }

 private:
  static bool is_timed_whole(const Step& step) { return is_local(step) || step.inner().empty(); }

  const Program& program_;
  std::span<const StepFacts> facts_;
  const Totals& totals_;
  int cores_;
  std::vector<double> parts_;  // By step: what it has of the time of the run.
};

}  // namespace

double simulate(const runtime::TaskGraph& graph, std::span<const double> works, std::span<const double> spans,
                int cores, std::span<double> parts) {
  struct Running {
    int task;
    double cores, speed;
  };
  std::vector<int> awaited;
  std::map<int, double> ready;  // With the time that each has left at full speed.
  for (int i = 0; i < std::ssize(spans); ++i) {
    if (awaited.emplace_back(graph.tasks[i].awaited) == 0) ready[i] = spans[i];
  }
  double now = 0;
  while (!ready.empty()) {
    std::vector<Running> running;
    double idle = cores, step = INFINITY;
    for (auto next = ready.begin(); next != ready.end() && idle > 0; ++next) {
      const auto [task, left] = *next;
      const double wanted = spans[task] > 0 ? std::max(1.0, works[task] / spans[task]) : 1;
      const double given = std::min(wanted, idle);
      running.push_back({task, given, given / wanted});
      idle -= given;
      step = std::min(step, left / running.back().speed);
    }
    now += step;
    for (const auto [task, given, speed] : running) {
      parts[task] += step * given / (cores - idle);
      if (ready[task] / speed > step) {
        ready[task] = std::max(0.0, ready[task] - step * speed);
        continue;
      }
      ready.erase(task);
      for (const int follower : graph.tasks[task].followers) {
        if (--awaited[follower] == 0) ready[follower] = spans[follower];
      }
    }
  }
  return now;
}

Result<Forecast> forecast(const Program& program, const TimedRun& run, std::span<const int> cores, double seconds) {
  Totals alone;
  std::vector<Totals> shared(cores.size());
  const Poll limit = time_limit(seconds);
  do {
    CANTER_TRY(rehearse(program, run, 1, alone));
    for (size_t i = 0; i < shared.size(); ++i) {
      const Status status = rehearse(program, run, cores[i], shared[i]);
      if (status.ok()) continue;
      if (status.code() != StatusCode::kResourceExhausted) return status;
      shared.resize(i);
    }
  } while (limit().ok());

  const ProgramFacts facts = find_facts(program);
  const Steps& steps = program.main.steps;
  Forecast result{.work_seconds = Model(program, facts.steps, alone, 1).time(steps).work};
  result.critical_seconds =
      Model(program, facts.steps, shared.empty() ? alone : shared.back(), 1).critical_seconds(steps);
  for (size_t i = 0; i < shared.size(); ++i) {
    Model model(program, facts.steps, shared[i], cores[i]);
    const double span = model.time(steps).span;
    result.runs.push_back({cores[i], span, model.losses(alone)});
  }
  return result;
}

}  // namespace canter::cpu
