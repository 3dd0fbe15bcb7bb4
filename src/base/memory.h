#pragma once

#include <cstdint>
#include <string_view>

#include "base/status.h"

// How much memory there is. Linux grants more than it has and kills the process that touches it, so a large request is
// checked first.
namespace canter {

// Smaller requests are not worth the time that a check takes. It takes a hundred times as long to touch so many fresh
// pages.
inline constexpr int64_t kCheckedBytes = 32 << 20;

// Fails as `out_of_memory` if `bytes` are more than the headroom and `in_hand` together.
Status check_memory(std::string_view who, int64_t bytes, int64_t in_hand = 0);

// Says what `who` needs, and what there is.
Status out_of_memory(std::string_view who, int64_t bytes);

// A multiple of any size of page. Where pages have 16 or 64 KiB, huge ones may be larger, and then only larger arrays
// get them.
inline constexpr int64_t kHugePageBytes = 2 << 20;

// Asks for huge pages, which are faulted in several times as fast, wherever a whole one fits in the range.
void prefer_huge_pages(void* data, int64_t bytes);

// Stops at INT64_MAX, which no check passes. Neither may be negative.
constexpr int64_t add_bytes(int64_t a, int64_t b) { return b > INT64_MAX - a ? INT64_MAX : a + b; }

}  // namespace canter
