#include "pjrt/plugin/ctrl_c.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <utility>

#include "base/os.h"
#include "pjrt/plugin/python.h"

namespace canter::pjrt::ctrl_c {
namespace {

// Time for the caller to wake and to store its results, on a busy machine too.
constexpr int64_t kGraceNanoseconds = 50'000'000;
// How often a press that is held back tries again.
constexpr int64_t kRetryNanoseconds = 10'000'000;

// The signal handler reads these, and writes the last two.
std::atomic<void (*)(int)> python_handler = nullptr;
std::atomic<int> shields = 0;
std::atomic<int64_t> shielded_until = 0;
os::SignalTimer retry_timer;
std::atomic<bool> is_held = false;
std::atomic<uint64_t> delivered = 0;

// Of the main thread alone.
bool has_timer = false;
int64_t watched_at = 0;
uint64_t handled = 0;
bool may_have_missed = false;

void deliver() {
  retry_timer.send_in(0);
  ++delivered;
  python_handler.load()(SIGINT);
}

void on_signal(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const bool is_retry = retry_timer.has_sent(*info);
  const bool is_shielded = shields > 0 || os::coarse_now() < shielded_until;
  if (is_shielded && (is_retry ? is_held.load() : !is_held.exchange(true)))
    return retry_timer.send_in(kRetryNanoseconds);
  if (is_held.exchange(false) || !is_retry) deliver();
}

// A press is sent to the whole process, and would be lost if a retry were pending there. So retries go to this thread.
bool make_timer() { return retry_timer.make(SIGINT); }

// A forked child has no timers, and none of the runs that had shields.
void restart_in_child() {
  shields = 0;
  is_held = false;
  has_timer = make_timer();
}

}  // namespace

void watch() {
  // Asking the system in every tiny call would slow it.
  if (!python::is_main_thread() || std::exchange(watched_at, os::coarse_now()) == watched_at) return;
  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  if ((action.sa_flags & SA_SIGINFO) || !python::is_its_function(reinterpret_cast<void*>(action.sa_handler))) return;
  if (!has_timer) {
    has_timer = make_timer();
    if (!has_timer) return;
    pthread_atfork(nullptr, nullptr, restart_in_child);
  }
  // A retry that came in the meantime has gone straight to Python.
  is_held = false;
  python_handler = action.sa_handler;
  action.sa_sigaction = on_signal;
  action.sa_flags |= SA_SIGINFO;
  sigaction(SIGINT, &action, nullptr);
  may_have_missed = true;
}

uint64_t presses() { return delivered; }

bool is_holding() { return is_held; }

void release() {
  if (is_held.exchange(false)) deliver();
}

Shield::Shield() {
  watch();
  ++shields;
  // A press that came just before would take effect as soon as the call returns.
  const uint64_t so_far = delivered;
  const bool is_news = std::exchange(handled, so_far) != so_far;
  if ((std::exchange(may_have_missed, false) || is_news) && python::take_back_interrupt()) {
    is_held = true;
    retry_timer.send_in(kRetryNanoseconds);
  }
}

Shield::~Shield() {
  shielded_until = os::coarse_now() + kGraceNanoseconds;
  --shields;
  if (!is_held) return;
  if (python::is_main_thread()) python::note_donating_call();
  python::await_end_of_round();
}

}  // namespace canter::pjrt::ctrl_c
