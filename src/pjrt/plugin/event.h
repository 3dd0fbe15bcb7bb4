#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/watch.h"
#include "pjrt/abi/c_api.h"

namespace canter::pjrt {

// The end of some work, which may still lie ahead. Thread-safe.
class Completion {
 public:
  bool is_done() const { return is_done_.load(std::memory_order_acquire); }
  // Only once it is done.
  const Status& outcome() const { return outcome_; }

  // Fails only if the poll does, which it asks now and then.
  Status wait(const Poll& poll = {});
  // Calls the function when it is done, which may be at once.
  void then(std::function<void(const Status&)> function);
  // Call it once.
  void finish(Status outcome = {});

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  std::atomic<bool> is_done_ = false;
  Status outcome_;
  std::vector<std::function<void(const Status&)>> callbacks_;
};

std::shared_ptr<Completion> completed(Status outcome);

// A null completion has succeeded. That event costs nothing, and the host destroys it like any other.
Event* event_of(std::shared_ptr<Completion> completion = nullptr);

// Sets `event` to one that happens when the last copy of the result is gone.
std::shared_ptr<void> event_on_release(Event*& event);

}  // namespace canter::pjrt
