#pragma once

#include <optional>
#include <vector>

#include "cpu/codegen/affine.h"
#include "cpu/machine/cost.h"
#include "hlo/op.h"

namespace canter::cpu {

// A perfect nest of loops around the work for one element, with no choice of lanes, unrolling or threads made yet. It
// names its arrays by number, so equal nests share their code.
//
// Reducing loops come last. In the body, kAccumulator takes its first value as operand, kAssign gives it its next,
// and kTotal reads it after those loops. kSplatIndex and kFirstLane convert between an index and an integer.
//
// The body of a nest without loops runs once, in order, and may have loops and variables of its own.
struct Nest {
  struct Loop {
    enum class Kind : uint8_t {
      kParallel,  // Steps are independent.
      kSerial,    // Steps run in order.
      kDistinct,  // Within one step of the serial loops around it, steps are independent.
      kReduce,    // Steps feed the accumulators, in order unless there is a `Nest::combiner`.
    };
    Kind kind;
    int64_t extent;
    vir::Id index;

    bool reduces() const { return kind == Kind::kReduce; }
    friend bool operator==(const Loop&, const Loop&) = default;
  };

  struct Access {
    int buffer;
    Affine offset;  // Counts units of the instruction's vir::Memory, so a complex number is two.
    int64_t size;   // Of the buffer, likewise.
    bool is_write = false;
    bool reads_own_writes = false;  // So it must stay in the innermost loop.
    friend bool operator==(const Access&, const Access&) = default;
  };

  // The op of the only accumulator, if it starts at that op's identity and may take its inputs in any order.
  struct Combiner {
    hlo::Op op;
    ElementType type;
    friend bool operator==(const Combiner&, const Combiner&) = default;
  };

  std::vector<Loop> loops;  // Outermost first.
  vir::Function body;
  std::vector<Affine> affines;
  std::vector<Access> accesses;
  std::vector<Interval> ranges;  // Of each atom, by id.
  std::optional<Combiner> combiner;
  int buffers = 0;
  std::optional<Cost> cost;  // If its body has loops.
};

// Whether every index steps through loops i and i + 1 as through one.
bool can_merge(const Nest& nest, size_t i);

// How many outer loops together make `rows` steps, if they are all parallel.
std::optional<int> count_row_loops(const Nest& nest, int64_t rows);

// Whether step i of the first `row_loops` loops touches only the i-th of as many equal parts of a buffer.
bool stays_in_row(const Nest& nest, int buffer, int row_loops);

// Whether the loops are parallel ones that make `rows` steps, around a single one over the columns.
bool has_rows_of(const Nest& nest, int64_t rows, int64_t columns);

// Whether step i of all the loops touches only element i of a buffer.
bool is_in_step(const Nest& nest, int buffer);

// Whether the nest reads each element of one buffer only just before it writes the same element of another, so that the
// two may be the same memory. It must write each element once.
bool can_overwrite(const Nest& nest, int read, int written);

}  // namespace canter::cpu
