#include "pjrt/plugin/stream.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "pjrt/plugin/python.h"
#include "runtime/task_queue.h"

namespace canter::pjrt::stream {
namespace {

// XLA's CPU client allows as many. Queued work holds its inputs, but gets memory for its results only when it starts.
constexpr size_t kMaxQueued = 32;

std::atomic<int64_t> unfinished = 0;  // In all streams.
std::atomic<Ending> current_ending = Ending::kNone;

struct Stream {
  runtime::TaskQueue queue{1};
  std::deque<std::shared_ptr<Completion>> pending;
  uint64_t presses = ctrl_c::presses();
};
thread_local std::unique_ptr<Stream> own;

// What is not done yet, oldest first.
const std::deque<std::shared_ptr<Completion>>& pending() {
  while (!own->pending.empty() && own->pending.front()->is_done()) own->pending.pop_front();
  return own->pending;
}

Status wait_until_at_most(size_t count, const Poll& poll) {
  while (own && pending().size() > count) CANTER_TRY(std::shared_ptr(pending().front())->wait(poll));
  return {};
}

// Work with effects stays ahead of what follows it, even after Ctrl-C, since peers count on that order.
thread_local std::weak_ptr<Completion> last_effect;

void renew_after_ctrl_c() {
  if (!own || own->presses == ctrl_c::presses() || !python::is_main_thread()) return;
  if (const auto effect = last_effect.lock(); !effect || effect->is_done()) own = nullptr;
}

void wait_until_all_idle() {
  while (unfinished > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

std::mutex forking;                   // Nothing is queued while it is held.
thread_local bool is_in_job = false;  // An FFI handler may fork too, and cannot wait for what is queued behind it.

// A forked child has no thread that would finish what its parent has queued.
void watch_the_process() {
  [[maybe_unused]] static const int registered = [] {
    const auto before = [] {
      if (is_in_job) return;
      forking.lock();
      wait_until_all_idle();
    };
    const auto after = [] {
      if (!is_in_job) forking.unlock();
    };
    pthread_atfork(before, after, after);
    return std::atexit([] { finish_all(Ending::kOfProcess); });
  }();
}

class Job {
 public:
  Job(Work work, const Queued& queued)
      : work_(std::move(work)),
        completion_(queued.completion),
        results_(queued.results.begin(), queued.results.end()) {}

  void operator()() {
    is_in_job = true;
    Status outcome;
    try {
      outcome = run();
    } catch (const std::bad_alloc&) {
      outcome = error("out of memory").coded(StatusCode::kResourceExhausted);
    } catch (const std::exception& exception) {
      outcome = error("{}", exception.what()).coded(StatusCode::kInternal);
    }
    if (!outcome.ok() && work_.on_failure) work_.on_failure();
    // Whoever wakes may donate the inputs, which must not be in use by then.
    work_ = {};
    completion_->finish(std::move(outcome));
    --unfinished;
  }

 private:
  Status check() const {
    const Ending ending = current_ending;
    const bool is_pressed = presses_ != ctrl_c::presses();
    if (!is_pressed && (ending == Ending::kNone || work_.has_effects)) return {};
    const bool is_wanted =
        !(is_pressed && ending == Ending::kOfProcess) && (results_.empty() ? work_.has_effects : is_held());
    return is_wanted ? Status() : error("the run was interrupted").coded(StatusCode::kCancelled);
  }

  bool is_held() const { return !std::ranges::all_of(results_, &std::weak_ptr<Promise>::expired); }

  Status run() {
    const Poll poll = [this] { return check(); };
    CANTER_TRY(check());
    for (Contents& input : work_.inputs) CANTER_TRY(input.await(poll));
    CANTER_ASSIGN(std::vector<Tensor> results, work_.run(std::move(work_.inputs), poll));
    for (size_t i = 0; i < results_.size(); ++i) {
      if (const std::shared_ptr<Promise> promise = results_[i].lock()) promise->fulfil(std::move(results[i]));
    }
    return {};
  }

  Work work_;
  std::shared_ptr<Completion> completion_;
  std::vector<std::weak_ptr<Promise>> results_;
  uint64_t presses_ = ctrl_c::presses();
};

}  // namespace

bool is_idle() {
  renew_after_ctrl_c();
  return !own || pending().empty();
}

Status wait_for_room(const Poll& poll) { return is_idle() ? Status() : wait_until_at_most(kMaxQueued - 1, poll); }

Status wait_until_idle(const Poll& poll) { return is_idle() ? Status() : wait_until_at_most(0, poll); }

Queued enqueue(Work work, size_t results) {
  watch_the_process();
  ctrl_c::watch();
  renew_after_ctrl_c();
  if (!own) own = std::make_unique<Stream>();
  for (Contents& input : work.inputs) input.detach_from_host();
  Queued queued{std::make_shared<Completion>()};
  for (size_t i = 0; i < results; ++i) queued.results.push_back(std::make_shared<Promise>(queued.completion));
  if (work.has_effects) last_effect = queued.completion;
  std::function<void()> job = Job(std::move(work), queued);
  own->pending.push_back(queued.completion);
  const std::lock_guard lock(forking);
  ++unfinished;
  own->queue.submit(std::move(job));
  return queued;
}

void finish_all(Ending ending) {
  const Ending before = current_ending.exchange(ending);
  wait_until_all_idle();
  current_ending = before;
}

}  // namespace canter::pjrt::stream
