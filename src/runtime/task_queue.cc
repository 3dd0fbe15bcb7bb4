#include "runtime/task_queue.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace canter::runtime {
namespace {

// Long enough that starting a thread again costs nothing in comparison.
constexpr std::chrono::seconds kIdleTime{5};

}  // namespace

struct TaskQueue::State {
  void serve() {
    std::unique_lock lock(mutex);
    while (arrived.wait_for(lock, kIdleTime, [&] { return !tasks.empty(); })) {
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      --idle;
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
      ++idle;
    }
    --idle;
    --threads;
  }

  std::atomic<pid_t> process = getpid();
  std::mutex mutex;
  std::condition_variable arrived;
  std::deque<std::function<void()>> tasks;
  int threads = 0, idle = 0;
};

TaskQueue::TaskQueue(int most_threads) : most_threads_(most_threads), state_(std::make_shared<State>()) {}

void TaskQueue::submit(std::function<void()> task) {
  // What came through a fork is abandoned: its threads are gone, and its lock may be held.
  if (state_->process != getpid()) std::construct_at(state_.get());
  std::unique_lock lock(state_->mutex);
  if (std::ssize(state_->tasks) >= state_->idle && state_->threads < most_threads_) {
    try {
      std::thread([state = state_] { state->serve(); }).detach();
      ++state_->threads;
      ++state_->idle;
    } catch (const std::system_error&) {
      if (state_->threads == 0) {
        lock.unlock();
        return task();
      }
    }
  }
  state_->tasks.push_back(std::move(task));
  lock.unlock();
  state_->arrived.notify_one();
}

}  // namespace canter::runtime
