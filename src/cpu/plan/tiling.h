#pragma once

#include "cpu/plan/tasks.h"

namespace canter::cpu {

// Tasks that run together.
struct Group {
  enum class Kind : uint8_t {
    kAlone,
    // Each task treats `rows` rows independently, and a block of rows goes through all of them before the next begins.
    // An array that only these tasks read is never stored whole: its current block stays in the cache.
    kTiled,
    kEpilogue,  // The second task runs on each block of the first one's result, which has `rows` rows.
  };

  SmallVector<uint32_t, 2> tasks;
  Kind kind = Kind::kAlone;
  int64_t rows = 0;
};

// Groups the tasks by the way that they index their arrays, and gives the groups in an order in which they can run.
std::vector<Group> form_groups(const TaskList& list, const Machine& machine);

// The inputs of a tiled run that its task number `member` must not overwrite: those that any other reads.
std::vector<Location> needed_beside(const TaskList& list, const Group& group, size_t member);

// Whether a task may write an output over an array that it reads, given that nothing later needs that.
bool may_overwrite(const TaskList& list, const Task& task, size_t output, ArrayId array);

}  // namespace canter::cpu
