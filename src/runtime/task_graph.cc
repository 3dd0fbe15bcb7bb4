#include "runtime/task_graph.h"

#include <algorithm>
#include <optional>

#include "runtime/crew.h"

namespace canter::runtime {
namespace {

// It is held for some tens of nanoseconds, where a mutex would put a thread to sleep for tens of microseconds.
class SpinLock {
 public:
  void lock() {
    constexpr int kPausesBeforeYielding = 4096;  // About 50 us. Yielding may cost a time slice.
    for (int pauses = 0; is_held_.exchange(true, std::memory_order_acquire);) {
      while (is_held_.load(std::memory_order_relaxed)) {
        if (pauses == kPausesBeforeYielding) {
          std::this_thread::yield();
        } else {
          ++pauses;
          pause();
        }
      }
    }
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_{false};
};

// Tasks that are ready, of which the earliest comes first.
class Queue {
 public:
  bool empty() const { return heap_.empty(); }
  int first() const { return heap_.front(); }
  void push(int task) {
    heap_.push_back(task);
    std::ranges::push_heap(heap_, std::greater());
  }
  void pop() {
    std::ranges::pop_heap(heap_, std::greater());
    heap_.pop_back();
  }

 private:
  std::vector<int> heap_;
};

// One run of a graph.
class GraphRun {
 public:
  GraphRun(const TaskGraph& graph, ThreadPool& pool, const TaskGraph::Room& room, const TaskGraph::Body& body)
      : tasks_(graph.tasks),
        room_(room),
        body_(body),
        threads_(pool.threads()),
        left_(tasks_.size()),
        posting_(pool.crew(), help, this) {}

  bool run() {
    if (!posting_.is_posted()) return run_in_order();
    awaited_.reserve(tasks_.size());
    for (int i = 0; i < std::ssize(tasks_); ++i) {
      if (awaited_.emplace_back(tasks_[i].awaited) == 0) make_ready(i);
    }
    while (!work(/*is_caller=*/true)) posting_.help_until(is_caller_needed_);
    return !has_failed_;
  }

 private:
  // A task with its part of the room.
  struct Claim {
    int task;
    int64_t offset, bytes;
  };

  static void help(void* job, int /*seat*/) { static_cast<GraphRun*>(job)->work(/*is_caller=*/false); }

  bool run_in_order() const {
    for (int i = 0; i < std::ssize(tasks_); ++i) {
      if (!body_(i, 0)) return false;
    }
    return true;
  }

  // Runs tasks as long as there are any for this thread, and says whether the run is over.
  bool work(bool is_caller) {
    std::unique_lock lock(lock_);
    for (bool stays = true;; stays = is_caller || !posting_.is_awaited()) {
      const std::optional<Claim> claim = stays ? take(is_caller) : std::nullopt;
      const bool is_over = running_ == 0 && (has_failed_ || left_ == 0);
      const bool calls = is_over || next_of(for_caller_).has_value();
      const bool wakes_caller = calls && !is_caller && !is_caller_needed_;
      if (calls != is_caller_needed_) is_caller_needed_ = calls;
      const bool offers = has_offer(claim);
      const bool opens = offers && !is_open_;
      if (offers != std::exchange(is_open_, offers)) offers ? posting_.open() : posting_.close();
      lock.unlock();
      if (wakes_caller || opens) posting_.wake();
      if (!claim) return is_over;
      const bool goes_on = body_(claim->task, claim->offset);
      lock.lock();
      finish(*claim, goes_on);
    }
  }

  // Whether another thread should start a task while this one runs `own`.
  bool has_offer(const std::optional<Claim>& own) const {
    // A thread that has taken a light task will be back at once, for the next.
    if (next_of(light_) && !(own && tasks_[own->task].is_light)) return true;
    const std::optional<Claim> next = next_of(heavy_);
    return next && !(own && std::min(tasks_[own->task].width, tasks_[next->task].width) >= threads_);
  }

  // The first task of a queue, if it can start now.
  std::optional<Claim> next_of(const Queue& queue) const {
    if (queue.empty() || has_failed_) return std::nullopt;
    Claim claim{queue.first(), 0, room_.needed(queue.first())};
    for (const Claim& other : claims_) {
      if (claim.offset + claim.bytes <= other.offset) break;
      claim.offset = other.offset + other.bytes;
    }
    return claim.offset + claim.bytes <= room_.bytes ? std::optional(claim) : std::nullopt;
  }

  // Light tasks go first, since heavy ones may be waiting behind them.
  std::optional<Claim> take(bool is_caller) {
    for (Queue* queue : {&light_, &for_caller_, &heavy_}) {
      const std::optional<Claim> claim = is_caller || queue != &for_caller_ ? next_of(*queue) : std::nullopt;
      if (!claim) continue;
      queue->pop();
      ++running_;
      if (claim->bytes > 0)
        claims_.insert(std::ranges::upper_bound(claims_, claim->offset, {}, &Claim::offset), *claim);
      return claim;
    }
    return std::nullopt;
  }

  void finish(const Claim& claim, bool goes_on) {
    --running_;
    --left_;
    has_failed_ |= !goes_on;
    if (claim.bytes > 0) claims_.erase(std::ranges::find(claims_, claim.task, &Claim::task));
    for (const int follower : tasks_[claim.task].followers) {
      if (--awaited_[follower] == 0) make_ready(follower);
    }
  }

  void make_ready(int task) {
    (tasks_[task].needs_caller ? for_caller_ : tasks_[task].is_light ? light_ : heavy_).push(task);
  }

  const std::vector<TaskGraph::Task>& tasks_;
  const TaskGraph::Room& room_;
  const TaskGraph::Body& body_;
  const int threads_;

  alignas(kApart) SpinLock lock_;  // Guards all that follows.
  bool has_failed_ = false, is_open_ = false;
  int running_ = 0;
  size_t left_;
  std::vector<int> awaited_;  // By task.
  Queue light_, heavy_, for_caller_;
  std::vector<Claim> claims_;  // Of the running tasks that need room, by offset.
  alignas(kApart) std::atomic<bool> is_caller_needed_{false};
  Crew::Posting posting_;  // Last, so that the helpers have left before the rest ends.
};

}  // namespace

void TaskGraph::order(int earlier, int later) {
  std::vector<int>& followers = tasks[earlier].followers;
  if (earlier == later || (!followers.empty() && followers.back() == later)) return;
  followers.push_back(later);
  ++tasks[later].awaited;
}

bool TaskGraph::run(ThreadPool& pool, const Room& room, const Body& body) const {
  return GraphRun(*this, pool, room, body).run();
}

}  // namespace canter::runtime
