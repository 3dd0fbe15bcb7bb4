#pragma once

#include <cstdint>
#include <memory>

#include "base/watch.h"
#include "runtime/cpu_count.h"

namespace canter::runtime {

class Crew;

// Threads that share loops with their caller. They start with the first loop, spin for a moment after each, and then
// sleep. A forked child starts its own. If the system refuses a thread, the others do its work.
class ThreadPool {
 public:
  // `threads` counts the caller, and may exceed the number of CPUs. Zero or less means available_cpus().
  explicit ThreadPool(int threads = 0);
  // No loop may be running.
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // The process's pool of `threads` threads, which is made on first use and never destroyed.
  static ThreadPool& shared(int threads = 0);

  int threads() const { return threads_; }

  // Calls `fn(int64_t task, int worker)` once for each task in [0, tasks), and returns when all have finished.
  //
  // Each worker starts on its own contiguous share of the tasks, so that a repeated loop finds its data in the same
  // cache, and then takes what the others have left. `worker` is below threads(), and no two tasks of this call run
  // with the same one at once. Any thread may call this, from inside a task too. Threads that have nothing to do join
  // any loop that has tasks left, and the caller runs what they do not. Does not allocate once the threads have
  // started. `fn` must not throw.
  //
  // The helpers have the default floating-point mode, and work for the caller's run (base/watch.h). Once that is
  // stopped, tasks may be left out.
  template <typename Fn>
  void parallel_for(int64_t tasks, const Fn& fn) {
    run(tasks, [](const void* f, int64_t task, int worker) { (*static_cast<const Fn*>(f))(task, worker); }, &fn);
  }

  // The same for a plain function.
  using Task = void (*)(const void* context, int64_t task, int worker);
  void run(int64_t tasks, Task task, const void* context);

  // The same on the caller alone.
  template <typename Fn>
  static void run_alone(int64_t tasks, const Fn& fn) {
    // These tasks may be as short as 50 ns, so asking after each would show.
    constexpr int64_t kTasksPerCheck = 8;
    for (int64_t task = 0; task < tasks; ++task) {
      if (task % kTasksPerCheck == kTasksPerCheck - 1 && run_is_stopped()) return;
      fn(task, 0);
    }
  }

  // The helpers in this process, for other kinds of job than a loop (runtime/crew.h). It starts them.
  Crew& crew();

 private:
  struct State;

  int threads_;
  std::unique_ptr<State> state_;
};

}  // namespace canter::runtime
