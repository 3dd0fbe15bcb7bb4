// Top-k keeps the keys that can still be among the first k, and sorts those from time to time.
#include <hwy/base.h>

#include <algorithm>

#include "cpu/kernels/rank_sort.h"
#include "cpu/kernels/word_sort.h"

namespace canter::cpu {
namespace {

// The filter takes about 0.15 ns an element.
constexpr int64_t kFilteredPerTask = 16384;
// The codes of so many keys stay in the L1 cache while they are read two or three times.
constexpr int64_t kBlock = 1024;
// Up to this length, ranking whole rows across the lanes is faster than filtering each.
constexpr int64_t kMaxLengthToRank = 64;

// The words that are sorted: a key's code with its index below it, which makes any sort stable.
template <typename Code>
struct Indexed;

template <>
struct Indexed<uint32_t> {
  using Code = uint32_t;
  using Word = uint64_t;
  static Word make(Code code, int64_t index) { return Word{code} << 32 | index; }
  static Code code(Word word) { return word >> 32; }
  static int64_t index(Word word) { return static_cast<uint32_t>(word); }
};

template <>
struct Indexed<uint64_t> {
  using Code = uint64_t;
  using Word = hwy::uint128_t;
  static Word make(Code code, int64_t index) { return {.lo = static_cast<uint64_t>(index), .hi = code}; }
  static Code code(Word word) { return word.hi; }
  static int64_t index(Word word) { return static_cast<int64_t>(word.lo); }
};

int64_t word_bytes(ElementType key) { return byte_width(key) == 8 ? 16 : 8; }

// Candidates are kept until there are this many. Then they are sorted, and all but k are dropped.
int64_t candidates_before_pruning(int64_t k) { return std::max<int64_t>(2 * k, 32); }

bool ranks_whole_rows(const SortRows& rows, int key_words) {
  return rows.length <= kMaxLengthToRank / key_words && RankSort::suits(rows, key_words);
}

// Among equal codes, the words are in order already.
template <typename Code, typename Words = Indexed<Code>>
void sort_candidates(const KeyCodes<Code>& order, typename Words::Word* words, int64_t count) {
  if (count > kMaxRanked) return sort_words(words, count);
  Code codes[kMaxRanked] = {}, places[kMaxRanked];
  typename Words::Word unsorted[kMaxRanked];
  for (int64_t i = 0; i < count; ++i) codes[i] = Words::code(unsorted[i] = words[i]);
  order.rank(codes, count, places);
  for (int64_t i = 0; i < count; ++i) words[places[i]] = unsorted[i];
}

// Leaves the words of the first `k` keys of a row, in order, at the start of `words`.
template <typename Code, typename Words = Indexed<Code>>
void select_first(const KeyCodes<Code>& order, const std::byte* keys, int64_t length, int64_t k,
                  typename Words::Word* words) {
  Code codes[kBlock], positions[kBlock];
  int64_t kept = 0;
  bool is_pruned = false;
  for (int64_t begin = 0; begin < length; begin += kBlock) {
    const int64_t count = std::min(kBlock, length - begin);
    // A key that only equals the k-th comes later in the row, and so loses to it.
    if (is_pruned && Words::code(words[k - 1]) == 0) break;
    const Code high = is_pruned ? Words::code(words[k - 1]) - 1 : ~Code{0};
    order.encode_contiguous(order, keys + begin * order.key_bytes, count, codes);
    int64_t found = is_pruned ? order.select(codes, count, 0, high, positions) : 0;
    if (!is_pruned || found > candidates_before_pruning(k))
      found = order.select(codes, count, 0, std::min(high, order.bound(codes, count, k)), positions);
    for (int64_t i = 0; i < found; ++i) words[kept++] = Words::make(codes[positions[i]], begin + positions[i]);
    if (kept >= (is_pruned || k > KeyCodes<Code>::kMaxBounded ? candidates_before_pruning(k) : k)) {
      sort_candidates(order, words, kept);
      kept = k;
      is_pruned = true;
      if (length > kStretch && run_is_stopped()) return;
    }
  }
  if (!is_pruned || kept > k) sort_candidates(order, words, kept);
}

}  // namespace

TopKKernel::TopKKernel(Isa isa, const Shape& input, int64_t k)
    : isa_(isa), type_(input.type), rows_(input.dims, input.rank() - 1), k_(k) {}

ScratchSize TopKKernel::scratch() const {
  if (ranks_whole_rows(rows_, code_words(type_))) return RankSort(isa_, rows_).scratch();
  const int64_t words = std::min(rows_.length, candidates_before_pruning(k_) + kBlock);
  return {.per_worker = round_up(words * word_bytes(type_) + kSpareBytes, kCacheLine)};
}

void TopKKernel::run(const void* input, void* values, int32_t* indices, const Workspace& workspace) const {
  if (k_ == 0) return;
  const int width = byte_width(type_);
  const auto* const all_keys = static_cast<const std::byte*>(input);
  const AnyKeyCodes any_order = key_codes(isa_, type_, /*descending=*/true);
  if (ranks_whole_rows(rows_, code_words(type_))) {
    const SortPayload outputs[] = {{input, values, width}, {nullptr, indices, sizeof(int32_t)}};
    return RankSort(isa_, rows_).run({rows_, {&any_order, 1}, {&all_keys, 1}, outputs}, k_, workspace);
  }
  const ScratchSize size = scratch();
  const int64_t per_task = rows_.length > 16 * candidates_before_pruning(k_) ? kFilteredPerTask : 2 * kElementsPerTask;
  const auto run_rows = [&]<typename Code>(const KeyCodes<Code>& order) {
    for_each_row(rows_, per_task, workspace, [&](int64_t row, int worker) {
      auto* words = reinterpret_cast<typename Indexed<Code>::Word*>(workspace.worker_scratch(size, worker));
      const std::byte* keys = all_keys + row * rows_.length * width;
      select_first(order, keys, rows_.length, k_, words);
      const SortPayload outputs[] = {{keys, static_cast<std::byte*>(values) + row * k_ * width, width},
                                     {nullptr, indices + row * k_, sizeof(int32_t)}};
      permute(outputs, 0, 1, 0, k_, [words](int64_t i) { return Indexed<Code>::index(words[i]); });
    });
  };
  std::visit(run_rows, any_order);
}

}  // namespace canter::cpu
