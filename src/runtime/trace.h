#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The process's record of what ran when, for a profiler. While none is recording, a TraceSpan costs one load.
namespace canter::runtime {

struct TraceEvent {
  std::string name;
  std::string program;  // Of the outermost span on its thread.
  int64_t thread;
  int64_t begin, end;  // In nanoseconds since 1970.
};

void start_trace();
// Gives the events, each after those that it encloses. Beyond a million, the rest were dropped.
std::vector<TraceEvent> stop_trace();

// Records its own lifetime under the name "NAME.NUMBER", or NAME if there is no number. The name must outlive it.
class TraceSpan {
 public:
  explicit TraceSpan(std::string_view name, int64_t number = -1) {
    if (is_recording_.load(std::memory_order_relaxed)) [[unlikely]]
      open(name, number);
  }
  ~TraceSpan() {
    if (begin_) [[unlikely]]
      close();
  }
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;

 private:
  friend void start_trace();
  friend std::vector<TraceEvent> stop_trace();

  void open(std::string_view name, int64_t number);
  void close() const;

  static inline std::atomic<bool> is_recording_ = false;  // Only a hint, until the log is locked.
  std::string_view name_;
  int64_t number_ = 0, begin_ = 0;
};

}  // namespace canter::runtime
