#include "cpu/kernels/sort.h"

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "cpu/kernels/key_codes.h"

namespace canter::cpu {
namespace {

// Sorting takes 2 to 5 ns an element.
constexpr int64_t kElementsPerTask = 2048;
// Top-k's filter takes about 0.15 ns an element.
constexpr int64_t kFilteredPerTask = 16384;
// From this length threads share each row, unless there are enough rows and a worker's copy of one stays small.
constexpr int64_t kLongRow = 16384, kEnoughRows = 8, kMaxPrivateRow = 131072;
// A long row is cut into buckets at the quantiles of a sample, which leaves halves within about 3% of each other. Each
// bucket costs two scans of the row, a tenth of the time to sort it, so more than 16 gain little.
constexpr int64_t kSamples = 1024, kMaxBuckets = 16;
// VQSort takes 400 ns for any short row. Ranking takes that for about 80 keys, and 30 ns for 16.
constexpr int64_t kMaxRanked = 64;
// On NEON, VQSort before Highway 1.3 may read part of a vector past its last word and write it back. So what it sorts
// is followed by this many bytes that no other thread uses.
constexpr int64_t kSpareBytes = 16;
// VQSort cannot be interrupted, and sorts this much in about 0.1 s.
constexpr int64_t kMaxUninterruptedBytes = 64 << 20;
// A pass over a longer row looks for a stop after each stretch of this many elements. It may then leave indices
// unwritten, so every later pass must look before it starts.
constexpr int64_t kStretch = 1 << 16;

bool shares_rows(const SortRows& rows) {
  return rows.length >= kLongRow && (rows.count() < kEnoughRows || rows.length > kMaxPrivateRow);
}

// Whether a stop may have cut short the work on a row.
bool is_abandoned(const SortRows& rows) { return rows.length >= kLongRow && run_is_stopped(); }

// `bytes` for each row that is being sorted.
ScratchSize row_scratch(const SortRows& rows, int64_t bytes) {
  bytes = rows.count() == 0 ? 0 : round_up(bytes, kCacheLine);
  return shares_rows(rows) ? ScratchSize{.shared = bytes} : ScratchSize{.per_worker = bytes};
}

// Calls fn(row, worker) for each row, with about `per_task` elements in a task.
template <typename Fn>
void for_each_row(const SortRows& rows, int64_t per_task, const Workspace& workspace, const Fn& fn) {
  if (rows.length == 0) return;
  const int64_t bundle = ceil_div(per_task, rows.length);
  workspace.parallel_for(ceil_div(rows.count(), bundle), [&](int64_t task, int worker) {
    for (int64_t row = task * bundle; row < std::min(rows.count(), (task + 1) * bundle); ++row) fn(row, worker);
  });
}

// The words that are sorted: a key's code alone, or with its index below it, which makes any sort stable.
template <typename CodeType>
struct Bare {
  using Code = CodeType;
  using Word = Code;
  static Word make(Code code, int64_t) { return code; }
};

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

// Takes the first steps of a quicksort itself, so that a run can be stopped. The words then stay in some order.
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

// Fills `words` with those of a row of at most kMaxRanked keys, in order.
template <typename Words, typename Code>
void sort_short_row(const KeyCodes<Code>& order, const std::byte* keys, int64_t stride, int64_t length,
                    typename Words::Word* words) {
  Code codes[KeyCodes<Code>::kChunk], places[KeyCodes<Code>::kChunk];
  order.encode(keys, stride, length, codes);
  order.rank(codes, length, places);
  for (int64_t i = 0; i < length; ++i) words[places[i]] = Words::make(codes[i], i);
}

// Writes `count` elements of a row from place `first` on: each is the input's element at index(i) of that row.
template <int kWidth, typename Index>
void permute_elements(const SortPayload& payload, int64_t start, int64_t stride, int64_t first, int64_t count,
                      const Index& index) {
  std::byte* to = static_cast<std::byte*>(payload.output) + (start + first * stride) * kWidth;
  if (payload.input == nullptr) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t little_endian[2] = {index(i), 0};
      std::memcpy(to + i * stride * kWidth, little_endian, kWidth);
    }
    return;
  }
  const std::byte* from = static_cast<const std::byte*>(payload.input) + start * kWidth;
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * stride * kWidth, from + index(i) * stride * kWidth, kWidth);
}

template <typename Index>
void permute(std::span<const SortPayload> payloads, int64_t start, int64_t stride, int64_t first, int64_t count,
             const Index& index) {
  for (const SortPayload& payload : payloads) {
    switch (payload.width) {
      case 1: permute_elements<1>(payload, start, stride, first, count, index); break;
      case 2: permute_elements<2>(payload, start, stride, first, count, index); break;
      case 4: permute_elements<4>(payload, start, stride, first, count, index); break;
      case 8: permute_elements<8>(payload, start, stride, first, count, index); break;
      default: permute_elements<16>(payload, start, stride, first, count, index);
    }
  }
}

// One run of a KeySortKernel. `start` is the flat position of a row's first element.
template <typename Words>
struct KeySort {
  using Code = typename Words::Code;
  using Word = typename Words::Word;
  static constexpr int64_t kChunk = KeyCodes<Code>::kChunk;
  static_assert(kSpareBytes % sizeof(Word) == 0);

  KeyCodes<Code> order;
  const SortRows& rows;
  const std::byte* keys;
  std::span<const SortPayload> payloads;

  // Calls fn(index of the first, codes, count) for each chunk of a row.
  template <typename Fn>
  void for_each_chunk(int64_t start, const Fn& fn) const {
    Code codes[kChunk];
    StopCheck is_stopped(kStretch / kChunk + 1);
    for (int64_t begin = 0; begin < rows.length && !is_stopped(); begin += kChunk) {
      const int64_t count = std::min(kChunk, rows.length - begin);
      order.encode(key_at(start, begin), rows.stride, count, codes);
      fn(begin, codes, count);
    }
  }

  const std::byte* key_at(int64_t start, int64_t index) const {
    return keys + (start + index * rows.stride) * order.key_bytes;
  }

  // Writes places [first, first + count) of a row of the outputs from their sorted words.
  void write(int64_t start, const Word* words, int64_t first, int64_t count) const {
    for (int64_t done = 0; done < count && !is_abandoned(rows); done += kStretch)
      write_stretch(start, words + done, first + done, std::min(kStretch, count - done));
  }

  void write_stretch(int64_t start, const Word* words, int64_t first, int64_t count) const {
    if constexpr (std::is_same_v<Word, Code>) {
      const KeyCodes<Code> unaliased = order;
      Code* to = static_cast<Code*>(payloads[0].output) + start + first * rows.stride;
      for (int64_t i = 0, stride = rows.stride; i < count; ++i) to[i * stride] = unaliased.decode(words[i]);
    } else {
      permute(payloads, start, rows.stride, first, count, [words](int64_t i) { return Words::index(words[i]); });
    }
  }

  void sort_alone(int64_t start, Word* words) const {
    if (rows.length <= kMaxRanked) {
      sort_short_row<Words>(order, key_at(start, 0), rows.stride, rows.length, words);
    } else {
      for_each_chunk(start, [words](int64_t begin, const Code* codes, int64_t count) {
        for (int64_t i = 0; i < count; ++i) words[begin + i] = Words::make(codes[i], begin + i);
      });
      if (is_abandoned(rows)) return;
      sort_words(words, rows.length);
    }
    write(start, words, 0, rows.length);
  }

  // Sorts the keys whose codes are from `low` to `high`, in their own part of `words`.
  void sort_bucket(int64_t start, Word* words, Code low, Code high) const {
    Code positions[kChunk];
    int64_t first = 0, size = 0;
    if (low > 0) {
      for_each_chunk(start, [&](int64_t, const Code* codes, int64_t count) {
        first += order.select(codes, count, 0, low - 1, positions);
      });
    }
    if (is_abandoned(rows)) return;
    for_each_chunk(start, [&](int64_t begin, const Code* codes, int64_t count) {
      Word* const to = words + first + size;
      const int64_t found = order.select(codes, count, low, high, positions);
      for (int64_t i = 0; i < found; ++i) to[i] = Words::make(codes[positions[i]], begin + positions[i]);
      size += found;
    });
    if (is_abandoned(rows)) return;
    sort_words(words + first, size);
    write(start, words + first, first, size);
  }

  // Sample sort in which each thread picks out its own bucket. Dealing the keys out instead passes half of them between
  // cores, which took longer than sorting alone.
  void sort_together(int64_t start, Word* words, const Workspace& workspace) const {
    // An odd step keeps most periodic data from skewing the sample.
    const int64_t step = (rows.length / kSamples - 1) | 1;
    Code sample[kSamples + kSpareBytes / sizeof(Code)];
    for (int64_t i = 0; i < kSamples; i += kChunk)
      order.encode(key_at(start, i * step), step * rows.stride, kChunk, sample + i);
    sort_at_once(sample, kSamples);
    const int64_t buckets = std::min<int64_t>(workspace.threads(), kMaxBuckets);
    workspace.parallel_for(buckets, [&](int64_t b, int) {
      const Code low = b == 0 ? 0 : sample[b * kSamples / buckets];
      Word* const apart = words + b * (kSpareBytes / sizeof(Word));
      if (b + 1 == buckets) return sort_bucket(start, apart, low, ~Code{0});
      if (const Code next = sample[(b + 1) * kSamples / buckets]; next > low) sort_bucket(start, apart, low, next - 1);
    });
  }

  void run(const ScratchSize& scratch, const Workspace& workspace) const {
    if (!shares_rows(rows)) {
      return for_each_row(rows, kElementsPerTask, workspace, [&](int64_t row, int worker) {
        sort_alone(rows.start(row), reinterpret_cast<Word*>(workspace.worker_scratch(scratch, worker)));
      });
    }
    auto* words = reinterpret_cast<Word*>(workspace.scratch);
    for (int64_t row = 0; row < rows.count() && !is_abandoned(rows); ++row)
      workspace.threads() == 1 ? sort_alone(rows.start(row), words) : sort_together(rows.start(row), words, workspace);
  }
};

// Bottom-up merge sort of the indices of one row. Which pairs are compared does not depend on the threads.
struct MergeSort {
  PredicateSortKernel::Less less;
  void* context;
  const SortRows& rows;
  int64_t start;

  // Merges the two runs of `run` indices from `begin`. Each index is taken once, whatever the predicate says.
  void merge(const uint32_t* from, uint32_t* to, int64_t begin, int64_t run, int worker) const {
    const int64_t stride = rows.stride;
    const int64_t middle = std::min(begin + run, rows.length), end = std::min(middle + run, rows.length);
    int64_t left = begin, right = middle;
    to += begin;
    StopCheck is_stopped(kStretch);
    while (left < middle && right < end) {
      if (is_stopped()) return;
      const bool take_right = less(context, worker, start + from[right] * stride, start + from[left] * stride);
      *to++ = from[take_right ? right : left];
      right += take_right;
      left += !take_right;
    }
    std::copy(from + right, from + end, std::copy(from + left, from + middle, to));
  }

  // `loop(step, fn)` calls fn(begin, worker) for the multiples of `step` below the length of the row.
  template <typename Loop>
  void run(std::byte* scratch, std::span<const SortPayload> payloads, const Loop& loop) const {
    auto* indices = reinterpret_cast<uint32_t*>(scratch);
    uint32_t* spare = indices + rows.length;
    std::iota(indices, spare, 0);
    for (int64_t run = 1; run < rows.length; run *= 2, std::swap(indices, spare)) {
      loop(2 * run, [&](int64_t begin, int worker) { merge(indices, spare, begin, run, worker); });
      if (is_abandoned(rows)) return;
    }
    loop(kElementsPerTask, [&](int64_t begin, int) {
      permute(payloads, start, rows.stride, begin, std::min(kElementsPerTask, rows.length - begin),
              [from = indices + begin](int64_t i) -> int64_t { return from[i]; });
    });
  }
};

// Top-k keeps candidates until it has this many, and then sorts them and drops all but k.
int64_t candidates_before_pruning(int64_t k) { return std::max<int64_t>(2 * k, 64); }

// Leaves the words of the first `k` keys of a row, in order, at the start of `words`.
template <typename Code, typename Words = Indexed<Code>>
void select_first(const KeyCodes<Code>& order, const std::byte* keys, int64_t length, int64_t k,
                  typename Words::Word* words) {
  if (length <= kMaxRanked) return sort_short_row<Words>(order, keys, 1, length, words);
  constexpr int64_t kChunk = KeyCodes<Code>::kChunk;
  Code codes[kChunk], positions[kChunk];
  int64_t kept = 0;
  bool pruned = false;
  for (int64_t begin = 0; begin < length; begin += kChunk) {
    const int64_t count = std::min(kChunk, length - begin);
    order.encode(keys + begin * order.key_bytes, 1, count, codes);
    if (pruned) {
      // A key that only equals the k-th comes later in the row, and so loses to it.
      const Code last = Words::code(words[k - 1]);
      const int64_t found = last == 0 ? 0 : order.select(codes, count, 0, last - 1, positions);
      for (int64_t i = 0; i < found; ++i) words[kept++] = Words::make(codes[positions[i]], begin + positions[i]);
    } else {
      for (int64_t i = 0; i < count; ++i) words[kept++] = Words::make(codes[i], begin + i);
    }
    if (kept >= candidates_before_pruning(k) || begin + count == length) {
      sort_words(words, kept);
      kept = k;
      pruned = true;
      if (length > kStretch && run_is_stopped()) return;
    }
  }
}

// Calls `fn` with a value of the type of the codes of `key`.
template <typename Fn>
void with_code_type(ElementType key, const Fn& fn) {
  byte_width(key) == 8 ? fn(uint64_t{}) : fn(uint32_t{});
}

}  // namespace

SortRows::SortRows(DimsView dims, int axis)
    : outer(product(dims.first(axis))), length(dims[axis]), stride(product(dims.subspan(axis + 1))) {}

KeySortKernel::KeySortKernel(Isa isa, const Shape& keys, int axis, bool descending)
    : isa_(isa), type_(keys.type), rows_(keys.dims, axis), descending_(descending) {}

ScratchSize KeySortKernel::scratch() const {
  const int64_t runs = shares_rows(rows_) ? kMaxBuckets : rows_.length > kMaxRanked ? 1 : 0;
  return row_scratch(rows_, rows_.length * word_bytes(type_) + runs * kSpareBytes);
}

void KeySortKernel::run(const void* keys, std::span<const SortPayload> payloads, const Workspace& workspace) const {
  with_code_type(type_, [&]<typename Code>(Code) {
    const KeyCodes<Code> order(isa_, type_, descending_);
    const auto* bytes = static_cast<const std::byte*>(keys);
    if (payloads.size() == 1 && payloads[0].input == keys && payloads[0].width == sizeof(Code) &&
        order.key_bytes == sizeof(Code))
      return KeySort<Bare<Code>>{order, rows_, bytes, payloads}.run(scratch(), workspace);
    KeySort<Indexed<Code>>{order, rows_, bytes, payloads}.run(scratch(), workspace);
  });
}

PredicateSortKernel::PredicateSortKernel(DimsView dims, int axis) : rows_(dims, axis) {}

ScratchSize PredicateSortKernel::scratch() const { return row_scratch(rows_, 2 * rows_.length * sizeof(uint32_t)); }

void PredicateSortKernel::run(Less less, void* context, std::span<const SortPayload> payloads,
                              const Workspace& workspace) const {
  const int64_t length = rows_.length;
  if (!shares_rows(rows_)) {
    const ScratchSize size = scratch();
    return for_each_row(rows_, kElementsPerTask, workspace, [&](int64_t row, int worker) {
      MergeSort{less, context, rows_, rows_.start(row)}.run(workspace.worker_scratch(size, worker), payloads,
                                                            [&](int64_t step, const auto& fn) {
                                                              for (int64_t begin = 0; begin < length; begin += step)
                                                                fn(begin, worker);
                                                            });
    });
  }
  for (int64_t row = 0; row < rows_.count() && !is_abandoned(rows_); ++row) {
    MergeSort{less, context, rows_, rows_.start(row)}.run(
        workspace.scratch, payloads, [&](int64_t step, const auto& fn) {
          const int64_t span = round_up(kElementsPerTask, step);
          workspace.parallel_for(ceil_div(length, span), [&](int64_t task, int worker) {
            for (int64_t begin = task * span; begin < std::min(length, (task + 1) * span); begin += step)
              fn(begin, worker);
          });
        });
  }
}

TopKKernel::TopKKernel(Isa isa, const Shape& input, int64_t k)
    : isa_(isa), type_(input.type), rows_(input.dims, input.rank() - 1), k_(k) {}

ScratchSize TopKKernel::scratch() const {
  const int64_t words = std::min(rows_.length, candidates_before_pruning(k_) + KeyCodes<uint32_t>::kChunk);
  return {.per_worker = round_up(words * word_bytes(type_) + kSpareBytes, kCacheLine)};
}

void TopKKernel::run(const void* input, void* values, int32_t* indices, const Workspace& workspace) const {
  if (k_ == 0) return;
  const ScratchSize size = scratch();
  const int width = byte_width(type_);
  with_code_type(type_, [&]<typename Code>(Code) {
    const KeyCodes<Code> order(isa_, type_, /*descending=*/true);
    const int64_t per_task = rows_.length > 16 * candidates_before_pruning(k_) ? kFilteredPerTask : kElementsPerTask;
    for_each_row(rows_, per_task, workspace, [&](int64_t row, int worker) {
      auto* words = reinterpret_cast<typename Indexed<Code>::Word*>(workspace.worker_scratch(size, worker));
      const std::byte* keys = static_cast<const std::byte*>(input) + row * rows_.length * width;
      select_first(order, keys, rows_.length, k_, words);
      const SortPayload outputs[] = {{keys, static_cast<std::byte*>(values) + row * k_ * width, width},
                                     {nullptr, indices + row * k_, sizeof(int32_t)}};
      permute(outputs, 0, 1, 0, k_, [words](int64_t i) { return Indexed<Code>::index(words[i]); });
    });
  });
}

}  // namespace canter::cpu
