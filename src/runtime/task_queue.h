#pragma once

#include <functional>
#include <memory>

namespace canter::runtime {

// Runs tasks in the background, starting them in the order in which they came. Threads are made when there is work for
// them, and end after a while without any. Thread-safe. Tasks outlive the queue, and a forked child starts with none.
class TaskQueue {
 public:
  explicit TaskQueue(int most_threads);

  // If the system refuses the first thread, the caller runs the task. It must not throw.
  void submit(std::function<void()> task);

 private:
  struct State;

  int most_threads_;
  std::shared_ptr<State> state_;
};

}  // namespace canter::runtime
