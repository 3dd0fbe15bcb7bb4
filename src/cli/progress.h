#pragma once

#include <atomic>
#include <condition_variable>
#include <string>
#include <string_view>
#include <thread>

namespace canter::cli {

// A bar on standard error, if that is a terminal and the work takes more than half a second. A thread of its own draws
// it, so the work need not stop for it. Without a terminal it costs nothing. Finish it before writing to standard
// output.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { finish(); }

  // The share of the work that is done. Until this is called, the bar only moves to and fro.
  void set(double share) { share_.store(share, std::memory_order_relaxed); }
  // Erases the bar for good.
  void finish();
  // The same, if `path` is standard output.
  void finish_before(std::string_view path) {
    if (path == "-") finish();
  }

 private:
  void draw_until_finished();

  std::string label_;
  std::atomic<double> share_ = -1;  // Only drawn, so it orders nothing.
  bool finished_ = false;
  std::condition_variable wake_;
  std::thread painter_;
};

// Writes to standard error, above the bar if there is one.
void print_message(std::string_view text);

}  // namespace canter::cli
