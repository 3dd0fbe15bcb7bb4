#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/watch.h"

namespace canter::runtime {

using Clock = std::chrono::steady_clock;

// Two of x86's cache lines, because neighbours are fetched in pairs. It is also the longest line of Arm's cores.
inline constexpr size_t kApart = 128;

inline void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  // Most cores take `yield` for no instruction at all. This waits for the pipeline, much as x86's pause does.
  asm volatile("isb");
#endif
}

// A place to wait for a condition on sequentially consistent atomics. Ringing is one load while nobody sleeps.
//
// No weaker order will do. A sleeper counts itself and then reads the condition, while a ringer sets the condition and
// then reads the count. With acquire and release, each could miss the other's write.
class Bell {
 public:
  // Whether the condition came true within a moment. With more threads than CPUs, the one that we wait for may need
  // ours, so a `crowded` wait yields it.
  template <typename Ready>
  static bool spin(bool crowded, const Ready& ready) {
    Clock::time_point deadline;
    for (bool first = true;; first = false) {
      for (int i = 0; i < kPausesPerClockCheck; ++i) {
        if (ready()) return true;
        pause();
      }
      if (crowded) std::this_thread::yield();
      const auto now = Clock::now();
      if (first) deadline = now + kSpinTime;
      if (now > deadline) return false;
    }
  }

  template <typename Ready>
  void sleep(const Ready& ready) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    while (!ready()) {
      if (!WatchScope::current()) {
        rung_.wait(lock);
        continue;
      }
      rung_.wait_for(lock, kWatchfulSleep);
      lock.unlock();
      run_is_stopped();
      lock.lock();
    }
    --sleepers_;
  }

  // The same, but no longer than `time`, and without looking for a stop.
  template <typename Ready>
  void sleep_for(Clock::duration time, const Ready& ready) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    rung_.wait_for(lock, time, ready);
    --sleepers_;
  }

  void ring() {
    if (sleepers_ == 0) return;
    // A sleeper that has seen the condition false holds the lock until it is really asleep.
    mutex_.lock();
    mutex_.unlock();
    rung_.notify_all();
  }

 private:
  // Outlasts the serial stretches between the loops of one program. Waking a sleeper takes 30 to 60 us.
  static constexpr std::chrono::microseconds kSpinTime{100};
  // Reading the clock costs about as much as one pause.
  static constexpr int kPausesPerClockCheck = 32;
  // A caller that waits for its helpers wakes this often, since only it can poll for a stop.
  static constexpr std::chrono::milliseconds kWatchfulSleep{10};

  alignas(kApart) std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable rung_;
};

}  // namespace canter::runtime
