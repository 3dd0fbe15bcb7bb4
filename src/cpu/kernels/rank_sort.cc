#include "cpu/kernels/rank_sort.h"

#include <utility>

#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/rank_sort.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

using Lanes = Vec<int32_t>;

// Codes are compared as signed numbers, which takes one instruction on every target.
HWY_INLINE Lanes signed_code(const int32_t* code) { return hn::Xor(load(code), hn::SignBit(Tag<int32_t>())); }

// Compares kCount elements from `first` on with those from `begin` to `end`, which come before them. Each pair that is
// out of order moves both by one place.
template <int kCount, bool kHasTies>
HWY_INLINE void count_inversions(const int32_t* codes, const int32_t* ties, int32_t* places, int64_t pitch,
                                 int64_t first, int64_t begin, int64_t end) {
  const Tag<int32_t> d;
  Lanes code[kCount], tie[kCount], place[kCount];
  CANTER_UNROLL
  for (int i = 0; i < kCount; ++i) {
    code[i] = signed_code(codes + (first + i) * pitch);
    tie[i] = kHasTies ? load(ties + (first + i) * pitch) : hn::Zero(d);
    place[i] = load(places + (first + i) * pitch);
  }
  for (int64_t at = begin * pitch; at < end * pitch; at += pitch) {
    const Lanes earlier = signed_code(codes + at);
    Lanes earlier_place = load(places + at);
    CANTER_UNROLL
    for (int i = 0; i < kCount; ++i) {
      auto is_inverted = hn::Lt(code[i], earlier);
      if constexpr (kHasTies)
        is_inverted = hn::Or(is_inverted, hn::And(hn::Eq(code[i], earlier), hn::Lt(tie[i], load(ties + at))));
      place[i] = hn::Add(place[i], hn::VecFromMask(d, is_inverted));
      earlier_place = hn::Sub(earlier_place, hn::VecFromMask(d, is_inverted));
    }
    store(earlier_place, places + at);
  }
  CANTER_UNROLL
  for (int i = 0; i < kCount; ++i) store(place[i], places + (first + i) * pitch);
}

template <bool kHasTies>
void rank_lanes(const int32_t* codes, const int32_t* ties, int32_t* places, int64_t length, int64_t pitch) {
  constexpr int kAtOnce = 4;  // Their codes, ties and places fill the registers of AVX2.
  for (int64_t i = 0; i < length; ++i) store(hn::Set(Tag<int32_t>(), static_cast<int32_t>(i)), places + i * pitch);
  int64_t first = 0;
  for (; first + kAtOnce <= length; first += kAtOnce) {
    count_inversions<kAtOnce, kHasTies>(codes, ties, places, pitch, first, 0, first);
    for (int64_t i = first + 1; i < first + kAtOnce; ++i)
      count_inversions<1, kHasTies>(codes, ties, places, pitch, i, first, i);
  }
  for (; first < length; ++first) count_inversions<1, kHasTies>(codes, ties, places, pitch, first, 0, first);
}

void rank_rows(const uint32_t* codes, const uint32_t* ties, uint32_t* places, int64_t length, int64_t rows,
               int64_t pitch) {
  for (int64_t row = 0; row < rows; row += kLanes<int32_t>) {
    const auto* from = reinterpret_cast<const int32_t*>(codes + row);
    auto* to = reinterpret_cast<int32_t*>(places + row);
    ties ? rank_lanes<true>(from, reinterpret_cast<const int32_t*>(ties + row), to, length, pitch)
         : rank_lanes<false>(from, nullptr, to, length, pitch);
  }
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

namespace {

// With fewer rows side by side, most lanes would be empty.
constexpr int64_t kMinRows = 4;
// The lanes of the widest vector.
constexpr int64_t kRowMultiple = 16;
// The arrays of a block of so many elements stay in the L1 cache.
constexpr int64_t kBlockElements = 1024;
// A pair takes three instructions for the last word of the keys, and seven for each other one. Up to so many for an
// element, or up to the length below, that is faster than the radix sort.
constexpr int64_t kLastWordWork = 3, kWordWork = 7, kMaxWork = 768, kShortRow = 24;

// Whether the lanes take neighbouring columns, and not the same column of consecutive slabs.
bool takes_columns(const SortRows& rows) { return rows.stride >= std::min(rows.outer, kRowMultiple); }

int64_t rows_side_by_side(const SortRows& rows) { return takes_columns(rows) ? rows.stride : rows.outer; }

// Where element i of row r of a block is in an array: start + i * along + r * across.
struct Layout {
  int64_t start, along, across;
};

// Returns the layout of the codes, for which there is room for `length` times `pitch`.
template <typename Code>
Layout encode_block(const KeyCodes<Code>& order, const std::byte* keys, Layout from, int64_t length, int64_t rows,
                    int64_t pitch, Code* codes) {
  keys += from.start * order.key_bytes;
  if ((from.along == 1 && from.across == length) || (from.across == 1 && from.along == rows)) {
    order.encode_contiguous(order, keys, length * rows, codes);
    return {0, from.along, from.across};
  }
  for (int64_t i = 0; i < length; ++i)
    order.encode(keys + i * from.along * order.key_bytes, from.across, rows, codes + i * pitch);
  return {0, pitch, 1};
}

template <int kWidth>
void permute_block(const SortPayload& payload, Layout from, Layout to, const uint32_t* order, int64_t places,
                   int64_t rows, int64_t pitch) {
  for (int64_t place = 0; place < places; ++place, order += pitch) {
    std::byte* const output = static_cast<std::byte*>(payload.output) + (to.start + place * to.along) * kWidth;
    if (payload.input == nullptr) {
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t little_endian[2] = {order[row], 0};
        std::memcpy(output + row * to.across * kWidth, little_endian, kWidth);
      }
      continue;
    }
    const std::byte* const input = static_cast<const std::byte*>(payload.input) + from.start * kWidth;
    for (int64_t row = 0; row < rows; ++row)
      std::memcpy(output + row * to.across * kWidth, input + (order[row] * from.along + row * from.across) * kWidth,
                  kWidth);
  }
}

auto permuter(int width) {
  return width == 1   ? permute_block<1>
         : width == 2 ? permute_block<2>
         : width == 4 ? permute_block<4>
         : width == 8 ? permute_block<8>
                      : permute_block<16>;
}

}  // namespace

struct RankSort::Block {
  int64_t rows;
  Layout layout;
};

bool RankSort::suits(const SortRows& rows, int key_words) {
  if (rows.length == 0 || rows.count() == 0 || rows_side_by_side(rows) < kMinRows) return false;
  return rows.length <= kShortRow || rows.length * (kLastWordWork + kWordWork * (key_words - 1)) <= kMaxWork;
}

RankSort::RankSort(Isa isa, const SortRows& rows)
    : rank_(CANTER_FOR_ISA(isa, rank_rows)),
      length_(rows.length),
      block_rows_(
          round_up(std::min({ceil_div(kBlockElements, length_), KeyCodes<uint32_t>::kChunk, rows_side_by_side(rows)}),
                   kRowMultiple)) {}

// Three arrays of words, and one of the widest codes.
ScratchSize RankSort::scratch() const {
  return {.per_worker = length_ * block_rows_ * int64_t{3 * sizeof(uint32_t) + sizeof(uint64_t)}};
}

// Ranks by each word of the keys, from the least significant on. The places by one word break the ties of the next.
// Returns the index of the element at each place.
const uint32_t* RankSort::find_order(const SortJob& job, const Block& block, uint32_t* scratch) const {
  const int64_t length = length_, pitch = block_rows_, size = length * pitch, rows = block.rows;
  uint32_t *const words = scratch, *places = scratch + size, *ties = scratch + 2 * size;
  bool has_ties = false;
  for (size_t key = job.keys.size(); key-- > 0;) {
    const auto rank_by = [&]<typename Code>(const KeyCodes<Code>& order) {
      auto* const codes = reinterpret_cast<Code*>(scratch + 3 * size);
      const Layout from = encode_block(order, job.keys[key], block.layout, length, rows, pitch, codes);
      for (size_t low = 0; low < 8 * sizeof(Code); low += 32) {
        for (int64_t i = 0; i < length; ++i)
          for (int64_t row = 0; row < rows; ++row)
            words[i * pitch + row] = codes[i * from.along + row * from.across] >> low;
        std::swap(places, ties);
        rank_(words, std::exchange(has_ties, true) ? ties : nullptr, places, length, rows, pitch);
      }
    };
    std::visit(rank_by, job.orders[key]);
  }
  for (int64_t i = 0; i < length; ++i)
    for (int64_t row = 0; row < rows; ++row) words[places[i * pitch + row] * pitch + row] = i;
  return words;
}

void RankSort::run(const SortJob& job, int64_t kept, const Workspace& workspace) const {
  const SortRows& rows = job.rows;
  const int64_t side_by_side = rows_side_by_side(rows), blocks_across = ceil_div(side_by_side, block_rows_);
  const int64_t blocks = rows.count() / side_by_side * blocks_across;
  const int64_t bundle = ceil_div(kElementsPerTask, length_ * block_rows_);
  const ScratchSize size = scratch();
  workspace.parallel_for(ceil_div(blocks, bundle), [&](int64_t task, int worker) {
    for (int64_t i = task * bundle; i < std::min(blocks, (task + 1) * bundle); ++i) {
      const int64_t first = i % blocks_across * block_rows_, other = i / blocks_across;
      const auto layout = [&](int64_t length) {
        const int64_t slab = length * rows.stride;
        return takes_columns(rows) ? Layout{other * slab + first, rows.stride, 1}
                                   : Layout{first * slab + other, rows.stride, slab};
      };
      const Block block{std::min(block_rows_, side_by_side - first), layout(length_)};
      const uint32_t* order =
          find_order(job, block, reinterpret_cast<uint32_t*>(workspace.worker_scratch(size, worker)));
      for (const SortPayload& payload : job.payloads)
        permuter(payload.width)(payload, block.layout, layout(kept), order, kept, block.rows, block_rows_);
    }
  });
}

}  // namespace canter::cpu
#endif
