#pragma once

#include <cstring>

#include "cpu/kernels/key_codes.h"
#include "cpu/kernels/sort.h"

// What the sorts share: how rows are dealt to threads, and how payloads follow their keys.
namespace canter::cpu {

// One run of a sort by keys.
struct SortJob {
  const SortRows& rows;
  std::span<const AnyKeyCodes> orders;     // By key.
  std::span<const std::byte* const> keys;  // Likewise.
  std::span<const SortPayload> payloads;
};

// Sorting takes 2 to 10 ns an element.
inline constexpr int64_t kElementsPerTask = 2048;
// From this length threads share each row, unless there are enough rows and a worker's copy of one stays small.
inline constexpr int64_t kLongRow = 16384, kEnoughRows = 8, kMaxPrivateRow = 131072;
// VQSort takes 400 ns for any short row. Ranking takes that for about 80 keys, and 30 ns for 16.
inline constexpr int64_t kMaxRanked = 64;
// A pass over a longer row looks for a stop after each stretch of this many elements. It may then leave indices
// unwritten, so every later pass must look before it starts.
inline constexpr int64_t kStretch = 1 << 16;

inline bool shares_rows(const SortRows& rows) {
  return rows.length >= kLongRow && (rows.count() < kEnoughRows || rows.length > kMaxPrivateRow);
}

// Whether a stop may have cut short the work on a row.
inline bool is_abandoned(const SortRows& rows) { return rows.length >= kLongRow && run_is_stopped(); }

// `bytes` for each row that is being sorted.
inline ScratchSize row_scratch(const SortRows& rows, int64_t bytes) {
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

}  // namespace canter::cpu
