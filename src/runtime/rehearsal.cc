#include "runtime/rehearsal.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <queue>
#include <utility>
#include <vector>

namespace canter::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// Sharing adds 0.3 to 1.3 us to a loop on two cores of a Zen 5. Each further doubling of the cores is taken to add a
// quarter.
constexpr double kSecondsToShare = 0.8e-6, kMoreForEachDoubling = 0.25;
// Reading the clock would distort very short tasks, so a long loop is timed in this many stretches for each thread.
constexpr int64_t kStretchesPerThread = 32;

thread_local Rehearsal* current_rehearsal = nullptr;

double seconds_between(Clock::time_point begin, Clock::time_point end) {
  return std::chrono::duration<double>(end - begin).count();
}

// Each task goes to the thread that is free first.
double time_on_threads(const std::vector<double>& tasks, int threads) {
  std::priority_queue<double, std::vector<double>, std::greater<>> free_at({}, std::vector<double>(threads));
  double last = 0;
  for (const double task : tasks) {
    const double end = free_at.top() + task;
    free_at.pop();
    free_at.push(end);
    last = std::max(last, end);
  }
  return last + kSecondsToShare * (1 + kMoreForEachDoubling * std::log2(threads / 2.0));
}

}  // namespace

Rehearsal::Rehearsal() : outer_(std::exchange(current_rehearsal, this)) {}

Rehearsal::~Rehearsal() { current_rehearsal = outer_; }

Rehearsal* Rehearsal::current() { return current_rehearsal; }

void Rehearsal::run(int threads, int64_t tasks, ThreadPool::Task task, const void* context) {
  // A loop within a task counts as a part of that.
  if (is_in_loop_) return ThreadPool::run_alone(tasks, [&](int64_t i, int worker) { task(context, i, worker); });
  is_in_loop_ = true;
  const Clock::time_point begin = Clock::now();
  const int64_t stretch = 1 + (tasks - 1) / (kStretchesPerThread * threads);
  std::vector<double> times;
  times.reserve(1 + tasks / stretch);
  double work = 0;
  Clock::time_point last = Clock::now();
  for (int64_t first = 0; first < tasks && !run_is_stopped(); first += stretch) {
    for (int64_t i = first; i < std::min(tasks, first + stretch); ++i) task(context, i, 0);
    const Clock::time_point now = Clock::now();
    work += times.emplace_back(seconds_between(std::exchange(last, now), now));
  }
  totals_.saved_seconds += work - time_on_threads(times, threads);
  totals_.extra_seconds += seconds_between(begin, Clock::now()) - work;
  is_in_loop_ = false;
}

}  // namespace canter::runtime
