#pragma once

#include "base/shape.h"
#include "cpu/kernels/workspace.h"

namespace canter::cpu {

// Adds each row of some updates to the row of a table that its index names, or skips it if there is none: a histogram,
// a segment sum, or a sparse matrix product. Totals are held as base/accumulation.h says. See workspace.h for what
// holds of every kernel.
class RowSumsKernel {
 public:
  // Rows of up to this many real numbers are added one by one as they come. Longer ones are first grouped by index.
  static constexpr int64_t kMaxShortRow = 4;

  // `tables` is a batch of matrices of f32, f64, c64 or c128, which share their i32 indices. There are fewer than 2^31
  // of those, and of rows. If `exact`, each total takes its terms in order, and counts as having many.
  RowSumsKernel(const Shape& tables, int64_t updates, bool exact);

  ScratchSize scratch() const;
  // The result may be where the tables are.
  void run(const void* tables, const void* indices, const void* updates, void* result,
           const Workspace& workspace) const;

  struct Plan {
    int64_t batches, rows, width, updates;
    int64_t parts;  // Of the updates, for short rows. Each has its own totals.
    bool exact;
  };

 private:
  bool is_f64_;
  Plan plan_;
};

}  // namespace canter::cpu
