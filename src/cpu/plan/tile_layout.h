#pragma once

#include <functional>
#include <unordered_map>

#include "cpu/plan/tiling.h"

namespace canter::cpu {

// How a group of several tasks uses a worker's scratch.
struct TileLayout {
  int64_t block_rows = 0;
  int64_t bytes = 0;
  std::unordered_map<ArrayId, int64_t> offsets;  // Of the arrays that exist only as tiles.

  // If it has totals. What those read exists for a whole stripe, apart from the other tiles.
  int64_t batch_rows = 0, stripe_rows = 0, stripe_bytes = 0;
  bool has_private_stripes = false;
  std::unordered_map<ArrayId, int64_t> stripe_offsets;
};

// `is_private` says of an array that the group writes whether nothing after the group reads it. If the group calls
// library kernels, `row_multiple` is what they like blocks to be a multiple of; otherwise it is zero.
TileLayout lay_out_tiles(const TaskList& list, const Group& group, const std::function<bool(ArrayId)>& is_private,
                         int64_t row_multiple, const Machine& machine);

}  // namespace canter::cpu
