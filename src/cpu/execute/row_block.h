#pragma once

#include "cpu/execute/frame.h"

namespace canter::cpu {

// Null unless the step is a matmul whose right operand the run must pack.
const MatmulKernel* to_pack(const Step& step);

// What the blocks of a tiled run share, for some of its rows.
struct Band {
  struct Right {
    const std::byte* packed = nullptr;  // The address that all its matrices would have, if the run packs them.
    double largest = 0;                 // Its magnitude, if the mask has a limit for that matmul.
  };

  const TiledRun& run;
  const Frame& frame;
  SmallVector<Right, 32> rights;  // By step.
  bool may_skip = false;
  // Those that hold a stripe, and its first row.
  std::byte* stripe_tiles = nullptr;
  int64_t stripe_begin = 0;
};

// One block of rows on one worker.
class RowBlock {
 public:
  RowBlock(const Band& band, Range rows, std::byte* tiles)
      : band_(band), run_(band.run), frame_(band.frame), rows_(rows), tiles_(tiles) {}

  // Runs all steps but the totals. With a mask, gives the columns that it has computed.
  Range run() const;
  // Steps address whole arrays, so for a tile they get the address that its array would have.
  std::byte* pointer(const Operand& operand, int64_t offset = 0) const;

 private:
  void run_kernel(const Step& step, Range columns) const;
  void run_step(size_t i, Range columns) const;
  // Whether `test` holds for the start of any row.
  template <typename Test>
  bool any_row(const Operand& operand, Test test) const;
  bool is_visible(Range columns) const;
  // Whether step `i` has done on the one hidden column what it would on all.
  bool stands_for_the_rest(size_t i, int64_t hidden) const;
  std::optional<Range> try_skipping(int64_t count) const;

  const Band& band_;
  const TiledRun& run_;
  const Frame& frame_;
  Range rows_;
  std::byte* tiles_;
};

}  // namespace canter::cpu
