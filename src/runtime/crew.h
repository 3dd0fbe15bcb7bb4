#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "runtime/bell.h"
#include "runtime/thread_pool.h"

namespace canter::runtime {

// The helper threads of one pool in one process, and the jobs that they may join. Each job has an owner, the thread
// that posted it, which waits only for helpers that have entered, never for one that is asleep.
//
// Every thread in a job has a seat of its own: helpers have those from 1, and a thread from outside has seat 0. That is
// unique because such a thread enters only its own jobs, and those that are posted from within them.
//
// A job's gate orders all its memory. Every access to a gate is sequentially consistent: what the owner wrote before it
// opened is seen by whoever enters, and what a helper wrote before it left is seen by the owner. So the other atomics
// may be relaxed. `taken` only deals out numbers, a stale `jobs` makes `enter` fail, and `cpu` and `awaited` are hints.
class Crew {
  struct Slot;
  // Those that a thread works within.
  struct Jobs {
    const Crew* crew = nullptr;
    uint64_t slots = 0;
  };

 public:
  // Does work that a job has ready, and closes the job on finding no more.
  using Work = void (*)(void* job, int seat);

  // Offers a job to the helpers while it lives. It starts closed, and must be closed at the end, when this waits for
  // those who are inside.
  class Posting {
   public:
    Posting(Crew& crew, Work work, void* job);
    ~Posting();
    Posting(const Posting&) = delete;
    Posting& operator=(const Posting&) = delete;

    // If not, the crew has too many jobs. The owner must then work alone, and call nothing below.
    bool is_posted() const { return slot_ != nullptr; }

    // Whether helpers may enter. For the owner, and for those inside. Only a closed job may be opened.
    void open() const;
    void close() const;

    // Has the owner help with the jobs that were posted from within this one, until this one is open or `is_needed`.
    // Whoever sets that must call `wake`.
    void help_until(const std::atomic<bool>& is_needed) const;
    // Wakes the threads that sleep. It must follow `open` too.
    void wake() const { crew_.changed_.ring(); }
    // Whether the owner has gone to sleep. A helper should then leave as soon as it can, to learn if it is to blame.
    bool is_awaited() const { return slot_->awaited.load(std::memory_order_relaxed) < 0; }

   private:
    friend class Crew;

    Crew& crew_;
    Slot* slot_ = nullptr;
    Jobs outer_;
  };

  explicit Crew(int threads);
  ~Crew();

  // As ThreadPool::run.
  void run_loop(int64_t tasks, ThreadPool::Task task, const void* context);

 private:
  struct Loop;
  class Helper;

  struct alignas(kApart) Share {
    std::atomic<int64_t> taken{0};
  };
  // The place of one job. What a helper needs lies in one cache line, so that it comes with the gate.
  struct alignas(kApart) Slot {
    std::atomic<uint64_t> gate{0};
    std::atomic<uint64_t> jobs{0};  // A bit for this slot, and for each of the jobs that this one was posted within.
    Work work = nullptr;
    void* job = nullptr;
    Watch* watch = nullptr;
    std::atomic<int> cpu{-1};  // Of the thread that has opened it.
    // How long its owners have slept in all. While one does, the time at which it began is subtracted.
    std::atomic<Clock::rep> awaited{0};
    alignas(kApart) std::atomic<bool> is_owned{false};
    std::vector<Share> shares;  // For a loop.

    Clock::duration time_awaited() const;
  };

  int seat() const;
  // An open job that lies within all of `jobs`, or null. Leaves its gate in `gate`.
  Slot* find_open(uint64_t jobs, uint64_t& gate);
  // Fails if the job has been closed since its gate was read.
  static bool enter(Slot& slot, uint64_t gate);
  void work_in(const Slot& slot);
  void leave(Slot& slot);
  template <typename Ready>
  void await(Slot& slot, Bell& bell, const Ready& ready);

  static thread_local Jobs current_;

  std::vector<Slot> slots_;
  std::atomic<int> slots_used_{1};  // Only ever grows.
  std::atomic<bool> is_crowded_, is_stopping_{false};
  std::vector<std::thread> helpers_;
  Bell changed_, emptied_, stopped_;
};

}  // namespace canter::runtime
