#include "pjrt/plugin/event.h"

#include <chrono>

#include "pjrt/plugin/serve.h"

namespace canter::pjrt {
namespace {

// As often as a run polls.
constexpr std::chrono::milliseconds kPollInterval{50};

}  // namespace

Status Completion::wait(const Poll& poll) {
  while (!is_done()) {
    std::unique_lock lock(mutex_);
    if (finished_.wait_for(lock, kPollInterval, [&] { return is_done(); })) break;
    lock.unlock();
    if (poll) CANTER_TRY(poll());
  }
  return {};
}

void Completion::then(std::function<void(const Status&)> function) {
  std::unique_lock lock(mutex_);
  if (!is_done()) return callbacks_.push_back(std::move(function));
  lock.unlock();
  function(outcome_);
}

void Completion::finish(Status outcome) {
  std::unique_lock lock(mutex_);
  outcome_ = std::move(outcome);
  is_done_.store(true, std::memory_order_release);
  const auto callbacks = std::exchange(callbacks_, {});
  lock.unlock();
  finished_.notify_all();
  for (const auto& callback : callbacks) callback(outcome_);
}

std::shared_ptr<Completion> completed(Status outcome) {
  auto completion = std::make_shared<Completion>();
  completion->finish(std::move(outcome));
  return completion;
}

struct Event {
  std::shared_ptr<Completion> completion;
};

Event* event_of(std::shared_ptr<Completion> completion) {
  static auto* const success = new Event;
  return completion ? new Event{std::move(completion)} : success;
}

std::shared_ptr<void> event_on_release(Event*& event) {
  auto released = std::make_shared<Completion>();
  std::shared_ptr<void> holder(nullptr, [released](void*) { released->finish(); });
  event = event_of(std::move(released));
  return holder;
}

void serve_events(Api& api) {
  const auto await = [](auto& a) -> Status {
    if (!a.event->completion) return {};
    CANTER_TRY(a.event->completion->wait());
    return a.event->completion->outcome();
  };
  serve(api.Event_Await, await);
  serve(api.Event_Error, await);
  serve(api.Event_IsReady, [](auto& a) { a.is_ready = !a.event->completion || a.event->completion->is_done(); });
  serve(api.Event_OnReady, [](auto& a) {
    if (!a.event->completion) return a.callback(nullptr, a.user_arg);
    // The callback may destroy the event.
    std::shared_ptr(a.event->completion)->then([callback = a.callback, argument = a.user_arg](const Status& outcome) {
      callback(to_error(outcome), argument);
    });
  });
  serve(api.Event_Destroy, [](auto& a) {
    if (a.event != event_of()) delete a.event;
  });
}

}  // namespace canter::pjrt
