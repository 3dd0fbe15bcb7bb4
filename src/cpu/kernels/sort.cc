// The sort by keys, and its sharing among threads.
#include "cpu/kernels/sort.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <vector>

#include "cpu/kernels/radix_sort.h"
#include "cpu/kernels/rank_sort.h"
#include "cpu/kernels/word_sort.h"

namespace canter::cpu {
namespace {

// A long row is cut into buckets at the quantiles of a sample. Each bucket costs two scans of the row, a tenth of the
// time to sort it, so more than 16 gain little.
constexpr int64_t kMaxBuckets = 16;

// The words that a row takes in scratch, with room after each bucket.
int64_t words_of_row(const SortRows& rows) { return rows.length + kMaxBuckets * kSpareBytes / sizeof(uint32_t); }

// There are two methods for a row, which starts at a flat position. Each gives its elements codes, makes words of
// those, sorts the words, and writes the payloads from them.

// For a key that is its own and only payload. Equal codes are then equal elements, so no index is needed.
template <typename CodeType>
class ByCodes {
 public:
  using Code = CodeType;
  using Word = Code;

  ByCodes(const SortJob& job, int64_t start)
      : job_(job), start_(start), order_(std::get<KeyCodes<Code>>(job.orders[0])) {}

  const KeyCodes<Code>& routines() const { return order_; }
  void encode(int64_t first, int64_t step, int64_t count, Code* codes) const {
    const int64_t stride = job_.rows.stride;
    order_.encode(job_.keys[0] + (start_ + first * stride) * sizeof(Code), step * stride, count, codes);
  }
  static Word word(Code code, int64_t) { return code; }
  static void sort(Word* words, int64_t count) { sort_words(words, count); }
  void write(const Word* words, int64_t first, int64_t count) const {
    const KeyCodes<Code> unaliased = order_;
    const int64_t stride = job_.rows.stride;
    Code* to = static_cast<Code*>(job_.payloads[0].output) + start_ + first * stride;
    for (int64_t i = 0; i < count; ++i) to[i * stride] = unaliased.decode(words[i]);
  }

 private:
  const SortJob& job_;
  int64_t start_;
  const KeyCodes<Code>& order_;
};

// For any other sort. A second array of words follows the first in scratch.
class ByDigits {
 public:
  using Code = uint32_t;
  using Word = uint64_t;

  ByDigits(const SortJob& job, int64_t start, const KeyCodes<Code>& routines)
      : job_(job), start_(start), routines_(routines), digits_(job, start, routines) {}

  const KeyCodes<Code>& routines() const { return routines_; }
  void encode(int64_t first, int64_t step, int64_t count, Code* codes) const {
    digits_.first_digits(first, step, count, codes);
  }
  static Word word(Code code, int64_t index) { return RadixSort::word(code, index); }
  void sort(Word* words, int64_t count) const { digits_.sort(words, words + words_of_row(job_.rows), count); }
  void write(const Word* words, int64_t first, int64_t count) const {
    permute(job_.payloads, start_, job_.rows.stride, first, count,
            [words](int64_t i) { return RadixSort::index(words[i]); });
  }

 private:
  const SortJob& job_;
  int64_t start_;
  const KeyCodes<Code>& routines_;
  RadixSort digits_;
};

template <typename Method>
struct RowSort {
  using Code = typename Method::Code;
  using Word = typename Method::Word;
  static constexpr int64_t kChunk = KeyCodes<Code>::kChunk;
  static_assert(kSpareBytes % sizeof(Word) == 0);

  const SortRows& rows;
  Method method;

  // Calls fn(index of the first, codes, count) for each chunk of the row.
  template <typename Fn>
  void for_each_chunk(const Fn& fn) const {
    Code codes[kChunk];
    StopCheck is_stopped(kStretch / kChunk + 1);
    for (int64_t begin = 0; begin < rows.length && !is_stopped(); begin += kChunk) {
      const int64_t count = std::min(kChunk, rows.length - begin);
      method.encode(begin, 1, count, codes);
      fn(begin, codes, count);
    }
  }

  // For the words of places [first, first + count).
  void sort_and_write(Word* words, int64_t first, int64_t count) const {
    if (is_abandoned(rows)) return;
    method.sort(words, count);
    for (int64_t done = 0; done < count && !is_abandoned(rows); done += kStretch)
      method.write(words + done, first + done, std::min(kStretch, count - done));
  }

  void sort_alone(Word* words) const {
    for_each_chunk([words](int64_t begin, const Code* codes, int64_t count) {
      for (int64_t i = 0; i < count; ++i) words[begin + i] = Method::word(codes[i], begin + i);
    });
    sort_and_write(words, 0, rows.length);
  }

  // Sorts the elements whose codes are from `low` to `high`, in their own part of `words`.
  void sort_bucket(Word* words, Code low, Code high) const {
    const auto select = method.routines().select;
    Code positions[kChunk];
    int64_t first = 0, size = 0;
    if (low > 0) {
      for_each_chunk(
          [&](int64_t, const Code* codes, int64_t count) { first += select(codes, count, 0, low - 1, positions); });
    }
    if (is_abandoned(rows)) return;
    for_each_chunk([&](int64_t begin, const Code* codes, int64_t count) {
      Word* const to = words + first + size;
      const int64_t found = select(codes, count, low, high, positions);
      for (int64_t i = 0; i < found; ++i) to[i] = Method::word(codes[positions[i]], begin + positions[i]);
      size += found;
    });
    sort_and_write(words + first, first, size);
  }

  // Sample sort in which each thread picks out its own bucket. Dealing the keys out instead passes half of them between
  // cores, which took longer than sorting alone.
  void sort_together(Word* words, const Workspace& workspace) const {
    // An odd step keeps most periodic data from skewing the sample.
    const int64_t step = (rows.length / kSamples - 1) | 1;
    Code sample[kSamples + kSpareBytes / sizeof(Code)];
    for (int64_t i = 0; i < kSamples; i += kChunk) method.encode(i * step, step, kChunk, sample + i);
    sort_words(sample, kSamples);
    const int64_t buckets = std::min<int64_t>(workspace.threads(), kMaxBuckets);
    workspace.parallel_for(buckets, [&](int64_t b, int) {
      const Code low = b == 0 ? 0 : sample[b * kSamples / buckets];
      Word* const apart = words + b * (kSpareBytes / sizeof(Word));
      if (b + 1 == buckets) return sort_bucket(apart, low, ~Code{0});
      if (const Code next = sample[(b + 1) * kSamples / buckets]; next > low) sort_bucket(apart, low, next - 1);
    });
  }
};

template <typename Method, typename... More>
void sort_rows(const SortJob& job, const ScratchSize& scratch, const Workspace& workspace, const More&... more) {
  using Word = typename Method::Word;
  const SortRows& rows = job.rows;
  if (!shares_rows(rows)) {
    return for_each_row(rows, kElementsPerTask, workspace, [&](int64_t row, int worker) {
      const RowSort<Method> sort{rows, Method(job, rows.start(row), more...)};
      sort.sort_alone(reinterpret_cast<Word*>(workspace.worker_scratch(scratch, worker)));
    });
  }
  auto* words = reinterpret_cast<Word*>(workspace.scratch);
  for (int64_t row = 0; row < rows.count() && !is_abandoned(rows); ++row) {
    const RowSort<Method> sort{rows, Method(job, rows.start(row), more...)};
    workspace.threads() == 1 ? sort.sort_alone(words) : sort.sort_together(words, workspace);
  }
}

// For bytes that are their own and only payload. Counting how often each occurs is all that it takes.
void sort_by_counting(const SortJob& job, const Workspace& workspace) {
  constexpr int kValues = 256;
  const auto& order = std::get<KeyCodes<uint32_t>>(job.orders[0]);
  static_assert(kValues <= KeyCodes<uint32_t>::kChunk);
  std::array<uint8_t, kValues> values;
  std::array<uint32_t, KeyCodes<uint32_t>::kChunk> codes;
  std::iota(values.begin(), values.end(), 0);
  order.encode(reinterpret_cast<const std::byte*>(values.data()), 1, kValues, codes.data());
  std::ranges::sort(values, {}, [&](uint8_t value) { return codes[value]; });

  const int64_t length = job.rows.length, stride = job.rows.stride;
  for_each_row(job.rows, 8 * kElementsPerTask, workspace, [&](int64_t row, int) {
    const auto* const from = reinterpret_cast<const uint8_t*>(job.keys[0]) + job.rows.start(row);
    auto* to = static_cast<uint8_t*>(job.payloads[0].output) + job.rows.start(row);
    std::array<int64_t, kValues> counts = {};
    for (int64_t begin = 0; begin < length; begin += kStretch) {
      if (is_abandoned(job.rows)) return;
      for (int64_t i = begin, end = std::min(length, begin + kStretch); i < end; ++i) ++counts[from[i * stride]];
    }
    for (int64_t done = 0; const uint8_t value : values) {
      for (const int64_t end = done + counts[value]; done < end; ++done) to[done * stride] = value;
    }
  });
}

}  // namespace

SortRows::SortRows(DimsView dims, int axis)
    : outer(product(dims.first(axis))), length(dims[axis]), stride(product(dims.subspan(axis + 1))) {}

struct KeySortKernel::Plan {
  SortRows rows;
  KeyCodes<uint32_t> digit_routines;
  std::vector<AnyKeyCodes> orders;
  int first_key_bytes;
  std::optional<RankSort> across_rows;
};

KeySortKernel::KeySortKernel(Isa isa, DimsView dims, int axis, std::span<const Key> keys) {
  Plan plan{{dims, axis}, {isa, ElementType::kU32, false}, {}, byte_width(keys[0].type)};
  int words = 0;
  for (const auto [type, descending] : keys) {
    plan.orders.push_back(key_codes(isa, type, descending));
    words += code_words(type);
  }
  if (RankSort::suits(plan.rows, words)) plan.across_rows.emplace(isa, plan.rows);
  plan_ = std::make_shared<const Plan>(std::move(plan));
}

ScratchSize KeySortKernel::scratch() const {
  if (plan_->across_rows) return plan_->across_rows->scratch();
  return row_scratch(plan_->rows, 2 * words_of_row(plan_->rows) * sizeof(ByDigits::Word));
}

void KeySortKernel::run(std::span<const std::byte* const> keys, std::span<const SortPayload> payloads,
                        const Workspace& workspace) const {
  const Plan& plan = *plan_;
  const SortJob job{plan.rows, plan.orders, keys, payloads};
  if (plan.across_rows) return plan.across_rows->run(job, plan.rows.length, workspace);
  const bool is_alone = keys.size() == 1 && payloads.size() == 1 && payloads[0].input == keys[0] &&
                        payloads[0].width == plan.first_key_bytes && plan.rows.length > kMaxRanked;
  if (is_alone && plan.first_key_bytes == 1) return sort_by_counting(job, workspace);
  if (is_alone && plan.first_key_bytes == 4) return sort_rows<ByCodes<uint32_t>>(job, scratch(), workspace);
  if (is_alone && plan.first_key_bytes == 8) return sort_rows<ByCodes<uint64_t>>(job, scratch(), workspace);
  sort_rows<ByDigits>(job, scratch(), workspace, plan.digit_routines);
}

}  // namespace canter::cpu
