#pragma once

#include <chrono>

namespace canter::runtime {

// Tells a helper thread when its work costs more than it gives. A helper that loses its CPU to another process in the
// middle of a task holds everyone up for a time slice, which is longer than hundreds of short loops. It then rests, and
// the pool goes on with the threads that do have a CPU.
class Contention {
 public:
  using Duration = std::chrono::nanoseconds;

  // Notes that the helper has run for `ran` and been kept from running for `lost`, and that others have waited for it
  // for `awaited` at the end. Gives how long it should rest now, which is mostly zero.
  Duration note(Duration ran, Duration lost, Duration awaited);

 private:
  // What a helper may have in hand. One on an idle machine gets through the odd interruption with this.
  static constexpr Duration kMostCredit = std::chrono::milliseconds(20);
  // Trying again costs a time slice of about 3 ms, which is little beside the longest rest.
  static constexpr Duration kShortestRest = std::chrono::milliseconds(4), kLongestRest = std::chrono::milliseconds(256);

  Duration credit_{0};
  Duration rest_ = kShortestRest;
};

}  // namespace canter::runtime
