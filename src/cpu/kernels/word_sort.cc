#include "cpu/kernels/word_sort.h"

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

#include <algorithm>
#include <utility>

#include "cpu/kernels/sort_rows.h"

namespace canter::cpu {
namespace {

// VQSort cannot be interrupted, and sorts this much in about 0.1 s.
constexpr int64_t kMaxUninterruptedBytes = 64 << 20;

// VQSort picks its own instruction set. The sorted order is unique, so that cannot show. kSpareBytes must follow.
template <typename Word>
void sort_at_once(Word* words, int64_t count) {
  if (count < 2) return;
  // Its scalar target, which x86-64 CPUs without SSSE3 get, aborts on 128-bit words.
  static const bool has_vectors = (hwy::SupportedTargets() & ~(HWY_SCALAR | HWY_EMU128)) != 0;
  if (!has_vectors) return std::sort(words, words + count);
  static thread_local const hwy::Sorter sorter;
  sorter(words, count, hwy::SortAscending());
}

// Moves the words that pass a test to the front, with no branch on it, and counts them.
template <typename Word, typename Test>
int64_t move_to_front(Word* words, int64_t count, const Test& passes) {
  int64_t front = 0;
  for (int64_t begin = 0; begin < count && !run_is_stopped(); begin += kStretch) {
    for (int64_t i = begin, end = std::min(count, begin + kStretch); i < end; ++i) {
      const Word word = std::exchange(words[i], words[front]);
      words[front] = word;
      front += passes(word);
    }
  }
  return front;
}

}  // namespace

// Takes the first steps of a quicksort itself, so that a run can be stopped.
template <typename Word>
void sort_words(Word* words, int64_t count) {
  if (count <= kMaxUninterruptedBytes / sizeof(Word)) return sort_at_once(words, count);
  Word sample[kSamples + kSpareBytes / sizeof(Word)];
  for (int64_t i = 0; i < kSamples; ++i) sample[i] = words[i * ((count / kSamples - 1) | 1)];
  sort_at_once(sample, kSamples);
  const Word pivot = sample[kSamples / 2];
  const int64_t less = move_to_front(words, count, [pivot](Word word) { return word < pivot; });
  // If none is less, those that equal the pivot are in their place.
  const int64_t rest = less > 0 ? less : move_to_front(words, count, [pivot](Word word) { return !(pivot < word); });
  if (!run_is_stopped()) sort_words(words, less);
  if (!run_is_stopped()) sort_words(words + rest, count - rest);
}

template void sort_words(uint32_t* words, int64_t count);
template void sort_words(uint64_t* words, int64_t count);
template void sort_words(hwy::uint128_t* words, int64_t count);

}  // namespace canter::cpu
