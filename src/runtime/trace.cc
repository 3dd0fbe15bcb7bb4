#include "runtime/trace.h"

#include <fmt/core.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "base/os.h"

namespace canter::runtime {
namespace {

// Bounds the memory that a long loop of small kernels takes, at about 100 MB.
constexpr size_t kMaxEvents = 1'000'000;

struct Log {
  std::mutex mutex;
  std::vector<TraceEvent> events;
};

Log& log() {
  static auto* const instance = new Log;
  return *instance;
}

thread_local const TraceSpan* outermost = nullptr;

int64_t now() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

}  // namespace

void start_trace() {
  const std::lock_guard lock(log().mutex);
  log().events.clear();
  TraceSpan::is_recording_ = true;
}

std::vector<TraceEvent> stop_trace() {
  const std::lock_guard lock(log().mutex);
  TraceSpan::is_recording_ = false;
  return std::exchange(log().events, {});
}

void TraceSpan::open(std::string_view name, int64_t number) {
  if (!outermost) outermost = this;
  name_ = name;
  number_ = number;
  begin_ = now();
}

void TraceSpan::close() const {
  const int64_t end = now();
  const std::string_view program = outermost->name_;
  if (outermost == this) outermost = nullptr;
  const std::lock_guard lock(log().mutex);
  if (!is_recording_ || log().events.size() >= kMaxEvents) return;
  log().events.push_back({number_ < 0 ? std::string(name_) : fmt::format("{}.{}", name_, number_), std::string(program),
                          os::thread_id(), begin_, end});
}

}  // namespace canter::runtime
