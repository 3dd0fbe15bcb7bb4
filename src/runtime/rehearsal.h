#pragma once

#include <cstdint>

#include "runtime/thread_pool.h"

namespace canter::runtime {

// Finds out how long loops would take on cores that the machine need not have. While it lives, a loop that this thread
// gives to a pool is cut up as usual, but this thread runs and times all its tasks, and the pool starts no helpers.
class Rehearsal {
 public:
  // Of all the loops so far.
  struct Totals {
    double extra_seconds = 0;  // That it took to rehearse them, beside their tasks.
    double saved_seconds = 0;  // Of their tasks' time, with a core for each thread of their pool. It may be negative.
  };

  Rehearsal();
  ~Rehearsal();
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

  // That of this thread, or null.
  static Rehearsal* current();

  void run(int threads, int64_t tasks, ThreadPool::Task task, const void* context);
  const Totals& totals() const { return totals_; }

 private:
  Rehearsal* outer_;
  Totals totals_;
  bool is_in_loop_ = false;
};

}  // namespace canter::runtime
