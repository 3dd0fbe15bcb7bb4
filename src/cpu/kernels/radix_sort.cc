#include "cpu/kernels/radix_sort.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace canter::cpu {
namespace {

constexpr int64_t kChunk = KeyCodes<uint32_t>::kChunk;
constexpr int kDigitBits = 32;
// A pass deals the words to a bin for each value of some bits. Three wide passes beat four narrow ones once the words
// outnumber the bins. The counters of more bins would leave the L1 cache.
constexpr int kNarrowPassBits = 8, kWidePassBits = 11;
// Up to so many words, insertion takes less time than a call of a vector routine.
constexpr int64_t kMaxInserted = 4;

uint32_t digit_of(uint64_t word) { return word >> kDigitBits; }

// Calls fn(begin, end) for stretches of [0, count), and says whether the run is still going on.
template <typename Fn>
bool in_stretches(int64_t count, const Fn& fn) {
  for (int64_t begin = 0; begin < count; begin += kStretch) {
    if (count > kStretch && run_is_stopped()) return false;
    fn(begin, std::min(count, begin + kStretch));
  }
  return true;
}

template <typename Code>
CodeRange range_of(const KeyCodes<Code>& order, const std::byte* keys, const SortRows& rows) {
  CodeRange range;
  Code codes[kChunk];
  in_stretches(rows.length, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i += kChunk) {
      const int64_t count = std::min(kChunk, end - i);
      order.encode(keys + i * rows.stride * order.key_bytes, rows.stride, count, codes);
      order.measure(codes, count, range);
    }
  });
  return range;
}

// `keys` are `stride` elements apart.
template <typename Code>
void append_field(const KeyCodes<Code>& order, const std::byte* keys, int64_t stride, int64_t count,
                  const CodeField& field, uint32_t* digits) {
  Code codes[kChunk];
  order.encode(keys, stride, count, codes);
  order.append_field(codes, count, field, digits);
}

int key_bytes(const AnyKeyCodes& order) {
  return std::visit([](const auto& codes) { return codes.key_bytes; }, order);
}

void sort_by_ranks(const KeyCodes<uint32_t>& routines, uint64_t* words, uint64_t* spare, int64_t count) {
  uint32_t digits[kMaxRanked] = {}, places[kMaxRanked];
  for (int64_t i = 0; i < count; ++i) digits[i] = digit_of(spare[i] = words[i]);
  routines.rank(digits, count, places);
  for (int64_t i = 0; i < count; ++i) words[places[i]] = spare[i];
}

// From the lowest of the digits' `bits` bits to the highest. It is kept out of its caller, which is recursive, because
// its counters take much of the stack.
[[gnu::noinline]] void sort_in_passes(uint64_t* words, uint64_t* spare, int64_t count, int bits) {
  const int most_bits = count < 1 << kWidePassBits ? kNarrowPassBits : kWidePassBits;
  const int pass_bits = ceil_div(bits, ceil_div(bits, most_bits));
  const uint64_t mask = (uint64_t{1} << pass_bits) - 1;
  uint32_t next[1 << kWidePassBits];
  uint64_t *from = words, *to = spare;
  for (int low = kDigitBits; low < kDigitBits + bits; low += pass_bits) {
    std::fill_n(next, mask + 1, 0);
    const auto count_bins = [&next, from, low, mask](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++next[from[i] >> low & mask];
    };
    if (!in_stretches(count, count_bins)) return;
    if (next[from[0] >> low & mask] == count) continue;
    std::exclusive_scan(next, next + mask + 1, next, uint32_t{0});
    const auto deal = [&next, from, to, low, mask](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) to[next[from[i] >> low & mask]++] = from[i];
    };
    if (!in_stretches(count, deal)) return;
    std::swap(from, to);
  }
  if (from != words)
    in_stretches(count, [&](int64_t begin, int64_t end) { std::copy(from + begin, from + end, words + begin); });
}

bool is_in_order(const uint64_t* words, int64_t count) {
  bool holds = true;
  in_stretches(count - 1,
               [&](int64_t begin, int64_t end) { holds = holds && std::is_sorted(words + begin, words + end + 1); });
  return holds;
}

}  // namespace

RadixSort::RadixSort(const SortJob& job, int64_t start, const KeyCodes<uint32_t>& routines)
    : job_(job), start_(start), routines_(routines) {
  digits_[0] = {};
  for (int key = 0; key < job.keys.size(); ++key) {
    const std::byte* keys = job.keys[key] + start * key_bytes(job.orders[key]);
    const CodeRange range =
        std::visit([&](const auto& order) { return range_of(order, keys, job.rows); }, job.orders[key]);
    if (range.most <= range.least) continue;
    const int low = std::countr_zero(range.in_any ^ range.in_all);
    for (auto left = static_cast<int>(std::bit_width((range.most - range.least) >> low)); left > 0;) {
      if (const Digit last = digits_[digit_count_ - 1]; last.bits == kDigitBits)
        digits_[digit_count_++] = {last.end_field, last.end_field, 0};
      Digit& digit = digits_[digit_count_ - 1];
      const int bits = std::min(left, kDigitBits - digit.bits);
      left -= bits;
      digit.bits += bits;
      fields_[digit.end_field++] = {{range.least, low + left, bits}, key};
    }
  }
}

void RadixSort::first_digits(int64_t first, int64_t step, int64_t count, uint32_t* digits) const {
  const int64_t stride = job_.rows.stride;
  std::fill_n(digits, count, 0);
  for (const Field& field : std::span(fields_).first(digits_[0].end_field)) {
    const std::byte* keys = job_.keys[field.key] + (start_ + first * stride) * key_bytes(job_.orders[field.key]);
    std::visit([&](const auto& order) { append_field(order, keys, step * stride, count, field, digits); },
               job_.orders[field.key]);
  }
}

// For at most kChunk words. Out of line like sort_in_passes.
[[gnu::noinline]] void RadixSort::replace_digits(const Digit& digit, uint64_t* words, int64_t count) const {
  uint32_t digits[kChunk];
  alignas(uint64_t) std::byte keys[kChunk * sizeof(uint64_t)];
  std::fill_n(digits, count, 0);
  for (int i = digit.first_field; i < digit.end_field; ++i) {
    const Field& field = fields_[i];
    const int width = key_bytes(job_.orders[field.key]);
    const SortPayload gathered{job_.keys[field.key] + start_ * width, keys, width};
    permute({&gathered, 1}, 0, 1, 0, count,
            [words, stride = job_.rows.stride](int64_t j) { return index(words[j]) * stride; });
    std::visit([&](const auto& order) { append_field(order, keys, 1, count, field, digits); }, job_.orders[field.key]);
  }
  for (int64_t i = 0; i < count; ++i) words[i] = word(digits[i], index(words[i]));
}

void RadixSort::sort_from(int digit, uint64_t* words, uint64_t* spare, int64_t count) const {
  if (count <= kMaxInserted) {
    for (int64_t i = 1; i < count; ++i)
      for (int64_t j = i; j > 0; --j) std::tie(words[j - 1], words[j]) = std::minmax({words[j - 1], words[j]});
  } else if (count <= kMaxRanked) {
    sort_by_ranks(routines_, words, spare, count);
  } else if (!is_in_order(words, count)) {
    sort_in_passes(words, spare, count, digits_[digit].bits);
  }
  if (digit + 1 == digit_count_ || (count > kStretch && run_is_stopped())) return;
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    if (begin % kStretch == kStretch - 1 && run_is_stopped()) return;
    for (end = begin + 1; end < count && digit_of(words[end]) == digit_of(words[begin]);) ++end;
    if (end - begin == 1) continue;
    for (int64_t first = begin; first < end; first += kChunk) {
      if (is_abandoned(job_.rows)) return;
      replace_digits(digits_[digit + 1], words + first, std::min(kChunk, end - first));
    }
    sort_from(digit + 1, words + begin, spare + begin, end - begin);
  }
}

}  // namespace canter::cpu
