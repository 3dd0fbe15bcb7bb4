#pragma once

#include <cstdint>
#include <ctime>

namespace canter {

// In nanoseconds. This clock moves every few milliseconds, and is several times as quick to read as a precise one. A
// signal handler may read it.
inline int64_t coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace canter
