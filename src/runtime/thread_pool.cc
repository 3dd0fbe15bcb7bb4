#include "runtime/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace canter::runtime {
namespace {

// Outlasts the serial stretches between the loops of one program. Waking a sleeper takes 30 to 60 us.
constexpr std::chrono::microseconds kSpinTime{100};
// Reading the clock costs about as much as one pause.
constexpr int kPausesPerClockCheck = 32;
// A caller that waits for its helpers wakes this often, since only it can poll for a stop.
constexpr std::chrono::milliseconds kWatchfulSleep{10};
// Two cache lines, because neighbours are fetched in pairs.
constexpr size_t kApart = 128;

// How many forks lie between the first process and this one. A child inherits a pool's memory, but not its threads.
std::atomic<uint32_t> fork_depth{0};

// Guards the table of shared pools.
std::mutex shared_mutex;

void watch_forks() {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { shared_mutex.lock(); }, [] { shared_mutex.unlock(); },
                     [] {
                       shared_mutex.unlock();
                       ++fork_depth;
                     });
}

void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// A place to wait for a condition on sequentially consistent atomics. Ringing is one load while nobody sleeps.
class Bell {
 public:
  // With more threads than CPUs, the one that we wait for may need ours, so a `crowded` wait yields it.
  template <typename Ready>
  void wait(bool crowded, const Ready& ready) {
    std::chrono::steady_clock::time_point deadline;
    for (bool first = true;; first = false) {
      for (int i = 0; i < kPausesPerClockCheck; ++i) {
        if (ready()) return;
        pause();
      }
      if (crowded) std::this_thread::yield();
      const auto now = std::chrono::steady_clock::now();
      if (first) deadline = now + kSpinTime;
      if (now > deadline) break;
    }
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

  void ring() {
    if (sleepers_ == 0) return;
    // A sleeper that has seen the condition false holds the lock until it is really asleep.
    mutex_.lock();
    mutex_.unlock();
    rung_.notify_all();
  }

 private:
  alignas(kApart) std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable rung_;
};

// The helper threads of one pool in one process.
class Crew {
 public:
  explicit Crew(int threads) : shares_(threads), crowded_(threads > available_cpus()) {
    try {
      for (int worker = 1; worker < threads; ++worker) helpers_.emplace_back([this, worker] { serve(worker); });
    } catch (const std::system_error&) {
      crowded_ = true;  // The shares of the missing threads are taken like those of slow ones.
    }
  }

  ~Crew() {
    gate_ = kStop;
    opened_.ring();
    for (std::thread& helper : helpers_) helper.join();
  }

  bool in_this_process() const { return fork_depth_ == fork_depth.load(std::memory_order_relaxed); }

  // One caller at a time. It waits only for helpers that have entered, never for one that is asleep or descheduled.
  void run(int64_t tasks, ThreadPool::Task task, const void* context) {
    loop_ = {task, context, WatchScope::current(), tasks, static_cast<int>(std::min<int64_t>(tasks, shares_.size()))};
    for (int i = 0; i < loop_.workers; ++i) shares_[i].taken.store(0, std::memory_order_relaxed);
    gate_ = ++loops_ * kLoop | kOpen;
    opened_.ring();
    work(0);
    if ((gate_.fetch_sub(kOpen) & kInside) != 0) emptied_.wait(crowded_, [&] { return (gate_ & kInside) == 0; });
  }

 private:
  // The fields of gate_: the number of helpers inside the loop, whether more may enter, and the loop's number.
  static constexpr uint64_t kInside = (1 << 22) - 1, kOpen = 1 << 22, kStop = 1 << 23, kLoop = 1 << 24;

  struct Loop {
    ThreadPool::Task task;
    const void* context;
    Watch* watch;
    int64_t tasks;
    int workers;
  };
  struct alignas(kApart) Share {
    std::atomic<int64_t> taken{0};
  };

  void work(int worker) {
    const Loop loop = loop_;
    if (worker >= loop.workers) return;
    const int64_t least = loop.tasks / loop.workers, longer = loop.tasks % loop.workers;
    for (int i = 0; i < loop.workers; ++i) {
      const int owner = (worker + i) % loop.workers;
      const int64_t first = owner * least + std::min<int64_t>(owner, longer), size = least + (owner < longer);
      std::atomic<int64_t>& taken = shares_[owner].taken;
      if (owner != worker && taken.load(std::memory_order_relaxed) >= size) continue;
      for (int64_t next = 0; (next = taken.fetch_add(1, std::memory_order_relaxed)) < size;) {
        loop.task(loop.context, first + next, worker);
        if (loop.watch && run_is_stopped()) return;
      }
    }
  }

  void serve(int worker) {
    const DefaultFloatMode float_mode;  // A thread starts with its maker's.
    for (uint64_t served = 0;;) {
      uint64_t gate = 0;
      // A loop that is already closed counts too: it shows that more are coming, so the spinning starts again.
      opened_.wait(crowded_, [&] { return ((gate = gate_) & kStop) || gate / kLoop != served; });
      while ((gate & kOpen) && !gate_.compare_exchange_weak(gate, gate + 1)) pause();
      if (gate & kStop) return;
      served = gate / kLoop;
      if (!(gate & kOpen)) continue;
      const WatchScope scope(loop_.watch);
      work(worker);
      if ((gate_.fetch_sub(1) & (kOpen | kInside)) == 1) emptied_.ring();
    }
  }

  alignas(kApart) std::atomic<uint64_t> gate_{0};
  Loop loop_{};  // On the gate's cache line, so that it reaches a helper with it.
  uint64_t loops_ = 0;
  alignas(kApart) std::vector<Share> shares_;
  std::atomic<bool> crowded_;
  const uint32_t fork_depth_ = fork_depth;
  std::vector<std::thread> helpers_;
  Bell opened_, emptied_;
};

}  // namespace

struct ThreadPool::State {
  // 1 + the fork depth of the process whose loop is running, or 0. A loop that ran during a fork never ends in the
  // child.
  alignas(kApart) std::atomic<uint32_t> busy{0};
  // One that was inherited through a fork is abandoned: its threads cannot be joined, and its locks may be held.
  Crew* crew = nullptr;
};

ThreadPool::ThreadPool(int threads) : threads_(threads > 0 ? threads : available_cpus()), state_(new State) {
  watch_forks();
}

ThreadPool::~ThreadPool() {
  if (state_->crew != nullptr && state_->crew->in_this_process()) delete state_->crew;
}

ThreadPool& ThreadPool::shared(int threads) {
  static auto* const pools = new std::map<int, ThreadPool>;
  watch_forks();
  if (threads <= 0) threads = available_cpus();
  const std::lock_guard lock(shared_mutex);
  return pools->try_emplace(threads, threads).first->second;
}

void ThreadPool::run(int64_t tasks, Task task, const void* context) {
  const uint32_t here = fork_depth.load(std::memory_order_relaxed) + 1;
  if (tasks <= 1 || threads_ == 1 || state_->busy.exchange(here, std::memory_order_acquire) == here) {
    return run_alone(tasks, [&](int64_t i, int worker) { task(context, i, worker); });
  }
  if (state_->crew == nullptr || !state_->crew->in_this_process()) state_->crew = new Crew(threads_);
  state_->crew->run(tasks, task, context);
  state_->busy.store(0, std::memory_order_release);
}

}  // namespace canter::runtime
