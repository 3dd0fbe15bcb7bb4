#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "base/float_mode.h"
#include "base/status.h"

// How a run is stopped from outside. It needs no thread and no signal: the run asks.
namespace canter {

// Says whether a run may go on. A failure ends the run, and becomes its result. It is called on the thread that began
// the run, in the host's floating-point mode. The run holds no lock then, and its other threads never wait for one of
// the host's, so a poll may take locks and run other programs. It must not throw.
using Poll = std::function<Status()>;

// Fails with kDeadlineExceeded once so many seconds have passed from now.
Poll time_limit(double seconds);
// That failure.
Status time_limit_passed(double seconds);

class Watch;

// While it lives, this thread works for the run that has this watch, or for none if that is null.
class WatchScope {
 public:
  explicit WatchScope(Watch* watch);
  ~WatchScope();
  WatchScope(const WatchScope&) = delete;
  WatchScope& operator=(const WatchScope&) = delete;

  // That of this thread, or null.
  static Watch* current();

 private:
  Watch* outer_;
};

// Calls a poll about every 50 ms, however often it is checked, so a short run never polls. An engine checks between ops
// and in every loop. The thread that makes a watch works for it until it destroys it.
class Watch {
 public:
  // The poll may be empty, and must outlive this.
  explicit Watch(const Poll& poll);

  // Takes a few nanoseconds. Once it has failed, it always does. Only for the thread that made the watch.
  Status check() { return poll_ && is_stopped() ? outcome_ : Status(); }
  // The same without polling.
  Status outcome() const { return outcome_; }

 private:
  friend bool run_is_stopped();

  bool is_stopped();

  const Poll& poll_;
  const void* const thread_;
  int64_t due_ = 0;  // In nanoseconds; zero until the first check.
  Status outcome_;
  std::atomic<bool> has_failed_ = false;
  WatchScope scope_;
};

// Whether the run that this thread works for has been stopped, which takes a few nanoseconds to find out. Long work
// asks every few milliseconds, and then gives up and leaves its results unfinished. So the engine must check the watch
// before it lets a result out.
bool run_is_stopped();

// While it lives, this thread runs the host's own code: in the host's floating-point mode, and never cut short.
class HostScope {
  HostFloatMode float_mode_;
  WatchScope unwatched_{nullptr};
};

}  // namespace canter
