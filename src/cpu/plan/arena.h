#pragma once

#include <cstdint>
#include <span>

namespace canter::cpu {

// Bytes that are needed from one time to another, both included.
struct LiveRange {
  int64_t bytes = 0;
  int first = 0, last = 0;

  // Set by `pack`.
  static constexpr int kArena = -1;
  int host = kArena;
  int64_t offset = 0;
};

// Memory that is there anyway, and idle before a time: a result that has not been written yet.
struct Host {
  int64_t bytes;
  int idle_before;
};

// What `pack` gives, with no offsets, for ranges that could never be placed. It is so large that no machine grants it,
// and small enough that sums of such arenas do not overflow.
inline constexpr int64_t kUnplacedBytes = int64_t{1} << 56;

// Places ranges so that no two overlap in both time and space, in hosts where they fit and otherwise in one arena,
// whose size it returns. Offsets are multiples of 64.
int64_t pack(std::span<LiveRange> ranges, std::span<const Host> hosts = {});

}  // namespace canter::cpu
