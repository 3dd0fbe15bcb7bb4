#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace canter::cpu {

// What the executor has measured of the steps of one program, over any number of runs. One run at a time may add to it.
struct Timings {
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kMaxEvents = 200'000;  // About 5 MB, and as many as a trace viewer shows smoothly.

  struct Total {
    int64_t calls = 0;
    double seconds = 0;  // With those of the steps that it holds.
    // In a rehearsal (runtime/rehearsal.h): what that would be with a core for each thread.
    double shared_seconds = 0;
  };
  struct Event {
    int step;
    Clock::time_point begin, end;
  };

  std::vector<Total> totals;  // By the number of the step.
  std::vector<Event> events;  // The first calls.

  // The call would have been shorter by `unneeded` without a rehearsal, and by `saved` more on several cores.
  void add(const Event& call, double unneeded = 0, double saved = 0) {
    if (totals.size() <= call.step) totals.resize(call.step + 1);
    ++totals[call.step].calls;
    const double seconds = std::chrono::duration<double>(call.end - call.begin).count() - unneeded;
    totals[call.step].seconds += seconds;
    totals[call.step].shared_seconds += seconds - saved;
    if (events.size() < kMaxEvents) events.push_back(call);
  }
};

}  // namespace canter::cpu
