#include "base/watch.h"

#include <chrono>
#include <utility>

#include "base/os.h"

namespace canter {
namespace {

// Too short for a person to notice. A poll that waits for Python's lock may take 5 ms.
constexpr int64_t kIntervalNanoseconds = 50'000'000;

// Its address also tells one thread from another.
thread_local Watch* current_watch = nullptr;

}  // namespace

Poll time_limit(double seconds) {
  return [seconds, start = std::chrono::steady_clock::now()] {
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() < seconds) return Status();
    return time_limit_passed(seconds);
  };
}

Status time_limit_passed(double seconds) {
  return error("the run took longer than its limit of {} s", seconds).coded(StatusCode::kDeadlineExceeded);
}

WatchScope::WatchScope(Watch* watch) : outer_(std::exchange(current_watch, watch)) {}

WatchScope::~WatchScope() { current_watch = outer_; }

Watch* WatchScope::current() { return current_watch; }

Watch::Watch(const Poll& poll) : poll_(poll), thread_(&current_watch), scope_(poll ? this : nullptr) {}

bool Watch::is_stopped() {
  // No data comes with the flag. Whoever follows a thread that has seen it, and so left work unfinished, sees it too.
  if (has_failed_.load(std::memory_order_relaxed)) return true;
  if (thread_ != &current_watch || os::coarse_now() < due_) return false;
  if (due_ != 0) {
    const HostScope host;
    outcome_ = poll_();
  }
  due_ = os::coarse_now() + kIntervalNanoseconds;
  if (!outcome_.ok()) has_failed_ = true;
  return !outcome_.ok();
}

bool run_is_stopped() { return current_watch != nullptr && current_watch->is_stopped(); }

}  // namespace canter
