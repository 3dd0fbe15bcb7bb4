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
  hlo::Value node;  // The parameter or constant that it is, or the node that it is made for.
};

// Where a value lies.
struct Location {
  ArrayId array = kNoArray;
  int64_t offset = 0;
};

// A predicate that hides some elements of each row from a reduction.
struct ColumnMask {
  hlo::Value predicate;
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
  std::unique_ptr<ColumnMask> mask;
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
