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
  };
  struct Event {
    int step;
    Clock::time_point begin, end;
  };

  std::vector<Total> totals;  // By the number of the step.
  std::vector<Event> events;  // The first calls.

  void add(const Event& call) {
    if (totals.size() <= call.step) totals.resize(call.step + 1);
    ++totals[call.step].calls;
    totals[call.step].seconds += std::chrono::duration<double>(call.end - call.begin).count();
    if (events.size() < kMaxEvents) events.push_back(call);
  }
};

}  // namespace canter::cpu
