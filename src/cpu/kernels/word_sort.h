#pragma once

#include <cstdint>

namespace canter::cpu {

// On NEON, VQSort before Highway 1.3 may read part of a vector past its last word and write it back. So what it sorts
// is followed by this many bytes that no other thread uses.
inline constexpr int64_t kSpareBytes = 16;
// The median of so many samples leaves halves within about 3% of each other.
inline constexpr int64_t kSamples = 1024;

// Sorts unsigned integers of 32, 64 or 128 bits with VQSort. If the run is stopped, they stay in some order.
template <typename Word>
void sort_words(Word* words, int64_t count);

}  // namespace canter::cpu
