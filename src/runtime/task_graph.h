#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/thread_pool.h"

namespace canter::runtime {

// Tasks, of which each must wait for some earlier ones. It does not change while it runs, so threads may share it.
struct TaskGraph {
  struct Task {
    std::vector<int> followers;  // The later tasks that wait for this one, each once.
    int awaited = 0;             // Of how many it is a follower.
    // It takes less time than handing it to another thread would.
    bool is_light = false;
    // Only the thread that runs the graph may take it.
    bool needs_caller = false;
    // How many threads its own loop keeps busy. Two tasks that each have work for all are better run in turn, since
    // each thread then finds its share of their arrays in its own cache.
    int64_t width = 1;
  };

  // Tasks that run at the same time get separate parts of one stretch of memory. One waits if its part does not fit.
  struct Room {
    int64_t bytes = 0;
    std::function<int64_t(int task)> needed;  // At most `bytes`.
  };

  // Runs one task, with its part of the room at `offset`, and says whether the graph goes on. It must not throw.
  using Body = std::function<bool(int task, int64_t offset)>;

  // Makes `later` wait for `earlier`. All calls for one task must come before those for the next.
  void order(int earlier, int later);

  // Runs the tasks on the caller and the pool's idle threads, the earliest that is ready first. They may run loops and
  // graphs on the same pool. Returns false, once none is running any more, if one has said not to go on.
  bool run(ThreadPool& pool, const Room& room, const Body& body) const;

  std::vector<Task> tasks;
};

}  // namespace canter::runtime
