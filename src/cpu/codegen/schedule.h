#pragma once

#include "cpu/codegen/nest.h"
#include "cpu/machine/cost.h"

namespace canter::cpu {

// How one call covers part of a nest: it is given a range [begin, end) of units.
struct Partition {
  int64_t units = 1;
  int64_t granule = 1;  // A range must begin at a multiple of this, and end at one or at `units`.
  Cost cost = 0;        // Of the whole nest.
};

// The parts of a nest that its caller will ask for.
struct Cut {
  // If not zero, the outer loops make this many steps, and any range of them must be a range of units.
  int64_t rows = 0;
  // Whether the caller also gives a range of the last loop, for a nest that has_rows_of it.
  bool columns = false;
  // Whether a loop calls it so often that it is worth more code than one call would be.
  bool is_repeated = false;
};

// The choices that turn a nest into code.
struct Schedule {
  static constexpr int kScalar = -1;
  // Loops as a set: bit i is loop i.
  using LoopSet = uint64_t;
  static constexpr LoopSet kAfterReduction = LoopSet{1} << 63;

  int vector_loop = kScalar;
  int lanes = 1;
  // The narrow elements in each 32 bits, as packing.h allows. `lanes` counts them all, and the last vector of a loop
  // overlaps the one before.
  int packing = 1;
  // Whether 64-bit integers that are the same in every lane go to general registers, so that there can be all the
  // lanes.
  bool has_scalars = false;
  int unroll = 1;
  // Units are the steps of the first `row_loops` loops taken together, or else of the vector loop, or the whole nest.
  int row_loops = 0;
  bool range_is_on_vector_loop = false;
  bool takes_columns = false;
  Partition partition;

  // A loop that runs in stretches of so many steps, with something to do after each. A step of the vector loop is all
  // its lanes and copies.
  struct Pause {
    int loop = -1;  // None.
    int64_t steps = 1;
  };
  // Moves a sum of floats out of its accumulators, so that its error does not grow with its length.
  Pause flush;
  // Leaves all loops if the run has been stopped.
  Pause stop_check;

  std::vector<vir::Id> writes;

  // By instruction of the body.
  std::vector<bool> live;
  std::vector<LoopSet> depends_on;

  bool varies(vir::Id id) const { return vector_loop != kScalar && (depends_on[id] >> vector_loop & 1); }
};

// Short strides are read and written with whole vectors and permutes, which beats a gather or a scatter.
bool is_done_by_permutes(const Nest::Access& access, int64_t stride, int lanes, const Machine& machine);

// More vectors than this would not fit in the registers.
inline constexpr int64_t kMaxInterleaved = 8;

// The writes that together fill `stride` consecutive elements in each lane, in the order of those, if write `id` is one
// of such. They are interleaved in registers.
SmallVector<vir::Id, 8> interleaved_writes(const Nest& nest, const Schedule& s, vir::Id id);

// What a nest would cost with full vectors of consecutive elements. It is for choices that come before its schedule.
Cost least_cost(const Nest& nest, const Machine& machine);

// Merges the loops of `nest` that step through memory as one, and schedules the result.
Schedule schedule(Nest& nest, const Machine& machine, Cut cut);

}  // namespace canter::cpu
