#include "runtime/crew.h"

#include <algorithm>
#include <ctime>
#include <system_error>
#include <utility>

#include "base/os.h"
#include "runtime/contention.h"

namespace canter::runtime {
namespace {

// The fields of a gate: the number of helpers inside, whether more may enter, and how often it has been opened.
constexpr uint64_t kInside = (1 << 22) - 1, kOpen = 1 << 22, kJob = 1 << 23;
// One for each bit of a word.
constexpr int kMostSlots = 64;
// Enough for each thread to own a graph of steps and a loop in it, and for a few callers more.
constexpr int kSlotsPerThread = 2, kSpareSlots = 4;

// The crew that this thread is a helper of, and its seat there.
thread_local const Crew* own_crew = nullptr;
thread_local int own_seat = 0;

// A system call, of about 200 ns.
Clock::duration cpu_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

thread_local Crew::Jobs Crew::current_;

struct Crew::Loop {
  static void work(void* job, int seat) {
    const Loop& loop = *static_cast<Loop*>(job);
    loop.take_tasks(seat);
    // Whoever finishes first closes the loop.
    loop.posting.close();
  }

  Loop(Crew& crew, int64_t tasks, ThreadPool::Task task, const void* context)
      : task(task), context(context), tasks(tasks), posting(crew, work, this) {}

  void take_tasks(int seat) const {
    const bool is_watched = WatchScope::current() != nullptr;
    const int64_t least = tasks / workers, longer = tasks % workers;
    for (int i = 0; i < workers; ++i) {
      const int owner = (seat + i) % workers;
      const int64_t first = owner * least + std::min<int64_t>(owner, longer), size = least + (owner < longer);
      std::atomic<int64_t>& taken = shares[owner].taken;
      if (i > 0 && taken.load(std::memory_order_relaxed) >= size) continue;
      for (int64_t next = 0; (next = taken.fetch_add(1, std::memory_order_relaxed)) < size;) {
        task(context, first + next, seat);
        if (is_watched && run_is_stopped()) return;
      }
    }
  }

  ThreadPool::Task task;
  const void* context;
  int64_t tasks;
  Share* shares = nullptr;
  int workers = 0;
  Posting posting;  // Last, so that the helpers have left before the rest ends.
};

// The life of one helper thread.
class Crew::Helper {
 public:
  explicit Helper(Crew& crew) : crew_(crew) {}

  void serve() {
    while (!crew_.is_stopping_) {
      // A job that is already over counts too: it shows that more are coming, so the spinning starts again.
      const uint64_t seen = jobs_so_far();
      uint64_t gate = 0;
      if (Slot* slot = crew_.find_open(0, gate)) {
        if (enter(*slot, gate)) visit(*slot);
        continue;
      }
      const auto has_news = [&] { return crew_.find_open(0, gate) || jobs_so_far() != seen || crew_.is_stopping_; };
      if (Bell::spin(crew_.is_crowded_, has_news)) continue;
      settle({});
      crew_.changed_.sleep(has_news);
      restart_clocks();
    }
  }

 private:
  // For a helper that cannot leave its owner's CPU. It is long enough for the owner to get ahead.
  static constexpr std::chrono::milliseconds kRestBesideOwner{1};

  uint64_t jobs_so_far() const {
    uint64_t count = 0;
    for (int i = 0, used = crew_.slots_used_; i < used; ++i) count += crew_.slots_[i].gate / kJob;
    return count;
  }

  // Whoever asks for more threads than there are CPUs means them to take turns, so then none rests.
  void visit(Slot& slot) {
    const bool may_rest = !crew_.is_crowded_;
    const int cpu = slot.cpu.load(std::memory_order_relaxed);
    // In a virtual machine, Linux often wakes a thread on its waker's CPU although another is idle, and leaves it
    // there.
    if (may_rest && cpu >= 0 && cpu == os::current_cpu() && !std::exchange(has_made_way_, true)) {
      crew_.leave(slot);
      if (!os::move_off(cpu)) rest(kRestBesideOwner);
      return restart_clocks();
    }
    has_made_way_ = false;
    const Clock::duration before = slot.time_awaited();
    crew_.work_in(slot);
    const Clock::duration awaited = slot.time_awaited() - before;
    crew_.leave(slot);
    if (may_rest && awaited.count() > 0) settle(awaited);
  }

  // Accounts for the time since the clocks were started, all of which this thread was awake.
  void settle(Clock::duration awaited) {
    const Clock::time_point wall = wall_;
    const Clock::duration cpu = cpu_;
    restart_clocks();
    const Clock::duration ran = cpu_ - cpu, lost = std::max(wall_ - wall - ran, Clock::duration(0));
    if (const auto time = contention_.note(ran, lost, awaited); time.count() > 0) rest(time);
  }

  void rest(Clock::duration time) {
    crew_.stopped_.sleep_for(time, [&] { return crew_.is_stopping_.load(); });
    restart_clocks();
  }

  void restart_clocks() {
    wall_ = Clock::now();
    cpu_ = cpu_time_of_thread();
  }

  Crew& crew_;
  Contention contention_;
  Clock::time_point wall_ = Clock::now();
  Clock::duration cpu_ = cpu_time_of_thread();
  bool has_made_way_ = false;
};

Crew::Crew(int threads)
    : slots_(std::min(kMostSlots, kSlotsPerThread * std::min(threads, kMostSlots) + kSpareSlots)),
      is_crowded_(threads > available_cpus()) {
  for (Slot& slot : slots_) slot.shares = std::vector<Share>(threads);
  try {
    for (int seat = 1; seat < threads; ++seat) {
      helpers_.emplace_back([this, seat] {
        const DefaultFloatMode float_mode;  // A thread starts with its maker's.
        own_crew = this;
        own_seat = seat;
        Helper(*this).serve();
      });
    }
  } catch (const std::system_error&) {
    is_crowded_ = true;  // The shares of the missing threads are taken like those of slow ones.
  }
}

Crew::~Crew() {
  is_stopping_ = true;
  changed_.ring();
  stopped_.ring();
  for (std::thread& helper : helpers_) helper.join();
}

void Crew::run_loop(int64_t tasks, ThreadPool::Task task, const void* context) {
  Loop loop(*this, tasks, task, context);
  if (!loop.posting.is_posted())
    return ThreadPool::run_alone(tasks, [&](int64_t i, int worker) { task(context, i, worker); });
  std::vector<Share>& shares = loop.posting.slot_->shares;
  loop.shares = shares.data();
  loop.workers = static_cast<int>(std::min(tasks, std::ssize(shares)));
  for (int i = 0; i < loop.workers; ++i) shares[i].taken.store(0, std::memory_order_relaxed);
  loop.posting.open();
  loop.posting.wake();
  Loop::work(&loop, seat());
}

Clock::duration Crew::Slot::time_awaited() const {
  const Clock::duration time(awaited.load(std::memory_order_relaxed));
  return time.count() < 0 ? time + Clock::now().time_since_epoch() : time;
}

int Crew::seat() const { return own_crew == this ? own_seat : 0; }

Crew::Slot* Crew::find_open(uint64_t jobs, uint64_t& gate) {
  for (int i = 0, used = slots_used_; i < used; ++i) {
    gate = slots_[i].gate;
    if ((gate & kOpen) && (slots_[i].jobs.load(std::memory_order_relaxed) & jobs) == jobs) return &slots_[i];
  }
  return nullptr;
}

bool Crew::enter(Slot& slot, uint64_t gate) {
  for (const uint64_t job = gate / kJob; (gate & kOpen) && gate / kJob == job; pause()) {
    if (slot.gate.compare_exchange_weak(gate, gate + 1)) return true;
  }
  return false;
}

void Crew::work_in(const Slot& slot) {
  const WatchScope scope(slot.watch);
  const Jobs outer = std::exchange(current_, {this, slot.jobs.load(std::memory_order_relaxed)});
  slot.work(slot.job, seat());
  current_ = outer;
}

void Crew::leave(Slot& slot) {
  if ((slot.gate.fetch_sub(1) & (kOpen | kInside)) == 1) emptied_.ring();
}

template <typename Ready>
void Crew::await(Slot& slot, Bell& bell, const Ready& ready) {
  // An owner that sleeps may have to wait a time slice for its CPU, and the run with it. So it spins for longer.
  constexpr int kSpins = 5;
  for (int i = 0; i < kSpins; ++i) {
    if (Bell::spin(is_crowded_, ready)) return;
  }
  const Clock::rep begin = Clock::now().time_since_epoch().count(), so_far = slot.awaited;
  slot.awaited = so_far - begin;
  bell.sleep(ready);
  slot.awaited = so_far + Clock::now().time_since_epoch().count() - begin;
}

Crew::Posting::Posting(Crew& crew, Work work, void* job) : crew_(crew), outer_(current_) {
  for (int i = 0; i < std::ssize(crew.slots_); ++i) {
    Slot& slot = crew.slots_[i];
    if (slot.is_owned.load(std::memory_order_relaxed) || slot.is_owned.exchange(true, std::memory_order_acquire))
      continue;
    for (int used = crew.slots_used_; used <= i;) crew.slots_used_.compare_exchange_weak(used, i + 1);
    current_ = {&crew, (outer_.crew == &crew ? outer_.slots : 0) | uint64_t{1} << i};
    // Writing takes the line from the helpers that watch it, and one loop's values are mostly those of the last.
    const auto set = [](auto& field, auto value) {
      if (field != value) field = value;
    };
    set(slot.jobs, current_.slots);
    set(slot.work, work);
    set(slot.job, job);
    set(slot.watch, WatchScope::current());
    slot_ = &slot;
    return;
  }
}

Crew::Posting::~Posting() {
  if (!slot_) return;
  crew_.await(*slot_, crew_.emptied_, [&] { return (slot_->gate & kInside) == 0; });
  current_ = outer_;
  slot_->is_owned.store(false, std::memory_order_release);
}

void Crew::Posting::open() const {
  if (const int cpu = os::current_cpu(); slot_->cpu != cpu) slot_->cpu = cpu;
  slot_->gate += kJob + kOpen;
}

void Crew::Posting::close() const {
  if (slot_->gate & kOpen) slot_->gate &= ~kOpen;
}

void Crew::Posting::help_until(const std::atomic<bool>& is_needed) const {
  const uint64_t own = uint64_t{1} << (slot_ - crew_.slots_.data());
  for (;;) {
    uint64_t gate = 0;
    Slot* found = nullptr;
    crew_.await(*slot_, crew_.changed_, [&] { return is_needed || (found = crew_.find_open(own, gate)); });
    if (!found || found == slot_) return;
    if (!enter(*found, gate)) continue;
    crew_.work_in(*found);
    crew_.leave(*found);
  }
}

}  // namespace canter::runtime
