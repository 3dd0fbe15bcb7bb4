#include "runtime/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <map>
#include <mutex>

#include "runtime/crew.h"
#include "runtime/rehearsal.h"

namespace canter::runtime {
namespace {

// How many forks lie between the first process and this one. A child inherits a pool's memory, but not its threads.
// It changes only while a child has one thread, so reading it needs no order.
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

struct CrewOfProcess {
  explicit CrewOfProcess(int threads) : crew(threads) {}

  bool is_in_this_process() const { return depth == fork_depth.load(std::memory_order_relaxed); }

  Crew crew;
  const uint32_t depth = fork_depth;
};

}  // namespace

struct ThreadPool::State {
  // One that was inherited through a fork is abandoned: its threads cannot be joined, and its locks may be held.
  std::atomic<CrewOfProcess*> crew = nullptr;
};

ThreadPool::ThreadPool(int threads) : threads_(threads > 0 ? threads : available_cpus()), state_(new State) {
  watch_forks();
}

ThreadPool::~ThreadPool() {
  if (const CrewOfProcess* own = state_->crew; own != nullptr && own->is_in_this_process()) delete own;
}

ThreadPool& ThreadPool::shared(int threads) {
  static auto* const pools = new std::map<int, ThreadPool>;
  watch_forks();
  if (threads <= 0) threads = available_cpus();
  const std::lock_guard lock(shared_mutex);
  return pools->try_emplace(threads, threads).first->second;
}

Crew& ThreadPool::crew() {
  CrewOfProcess* known = state_->crew.load(std::memory_order_acquire);
  if (known != nullptr && known->is_in_this_process()) return known->crew;
  auto made = std::make_unique<CrewOfProcess>(threads_);
  // Another caller may have been quicker.
  return state_->crew.compare_exchange_strong(known, made.get()) ? made.release()->crew : known->crew;
}

void ThreadPool::run(int64_t tasks, Task task, const void* context) {
  if (tasks <= 1 || threads_ == 1) return run_alone(tasks, [&](int64_t i, int worker) { task(context, i, worker); });
  if (Rehearsal* rehearsal = Rehearsal::current()) return rehearsal->run(threads_, tasks, task, context);
  crew().run_loop(tasks, task, context);
}

}  // namespace canter::runtime
