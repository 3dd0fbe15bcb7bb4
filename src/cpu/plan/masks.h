#pragma once

#include <cmath>
#include <functional>

#include "cpu/plan/tiling.h"

// Finds tiled runs that can skip the columns that a mask hides, as causal attention can.
namespace canter::cpu {

// The mask behind the input of a row's extreme, as in max(select(mask, scores, constant)) or max(scores + mask), if
// rows are long.
std::optional<ColumnMask> find_mask(hlo::Value reduce);

struct MaskedGroup {
  // How a task of the group takes part.
  struct Part {
    bool takes_columns = false;
    // What it sums over the columns, and the array of that. A matmul without has the columns as its result's.
    hlo::Value terms;
    ArrayId array = kNoArray;
    double least = -INFINITY, most = INFINITY;  // As in TiledRun::Mask::Part.
  };

  uint32_t prober;  // The task that has the mask.
  int64_t columns;
  std::vector<Part> parts;
};

// Gives nothing if some task needs a column that would be skipped. `is_private` is as for lay_out_tiles.
std::optional<MaskedGroup> match_masked_group(const TaskList& list, const Group& group,
                                              const std::function<bool(ArrayId)>& is_private);

}  // namespace canter::cpu
