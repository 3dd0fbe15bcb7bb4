// The sort by a caller's predicate.
#include <algorithm>
#include <numeric>

#include "cpu/kernels/sort_rows.h"

namespace canter::cpu {
namespace {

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

}  // namespace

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

}  // namespace canter::cpu
