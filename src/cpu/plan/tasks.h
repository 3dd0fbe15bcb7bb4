#pragma once

#include <optional>
#include <vector>

#include "cpu/codegen/nests.h"
#include "cpu/lowering/strided.h"

namespace canter::cpu {

// Names an array of one graph: a parameter, a constant or a result of a task.
using ArrayId = uint32_t;
inline constexpr ArrayId kNoArray = UINT32_MAX;

struct Array {
  Shape shape;
  int64_t bytes;
  hlo::Value node;       // The parameter or constant that it is, or the node that it is made for.
  bool is_wide = false;  // See lowering/wide_arrays.h.
};

// Where a value lies.
struct Location {
  ArrayId array = kNoArray;
  int64_t offset = 0;
};

// What hides some elements of each row from a reduction.
struct ColumnMask {
  // An addend hides where it is at most this. That leaves room for scores of a quarter of its size, and masks of
  // -10,000 count.
  static constexpr double kHidingAddend = -8192;

  hlo::Value predicate;  // Booleans that select, or floats that are added.
  bool shows_if;
  BoundNest probe;  // Writes whether each element is shown.
  SmallVector<Location, 2> inputs;
};

// One node's work, before it has been given memory.
struct Task {
  hlo::Value node;
  // By result, then the extra outputs, or the temporaries of an update. A loop has none for state that it never
  // changes.
  SmallVector<ArrayId, 2> outputs;
  // For an update or a loop: by result, the value that it must hold at the start.
  SmallVector<Location, 1> starts_as;
  // Everything else that it reads: the inputs of its nests, one nest after another, or else its operands.
  SmallVector<Location, 4> inputs;

  std::vector<BoundNest> nests;
  std::optional<MatmulPlan> matmul;  // Its inputs are the two bases.
  Location reduced;                  // The input of a reduce, if that is in memory.
  std::shared_ptr<const ColumnMask> mask;

  // Its place in a tiled run that `gather_runs` has planned, if it has one.
  struct Run {
    int number = -1;
    int64_t rows = 0;
    int64_t rows_in_total = 0;  // If it is a total: see rows.h.
  };
  Run run;
};

// The tasks of a graph in program order, and the arrays between them.
struct TaskList {
  std::vector<Task> tasks;
  std::vector<Array> arrays;
  std::vector<Location> roots;
  std::vector<int64_t> root_bytes;
};

// Whether a task is one nest that writes each element of its outputs once.
bool is_plain_nest(const Task& task);

Result<TaskList> make_tasks(const hlo::Graph& graph, const Machine& machine, bool exact);

}  // namespace canter::cpu
