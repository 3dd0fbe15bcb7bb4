#pragma once

#include "cpu/plan/tiling.h"

// The order in which the work of a graph is done. A unit is some tasks that run together.
namespace canter::cpu {

using Units = std::span<const std::vector<const Task*>>;

// An order in which each unit follows those that it reads, and otherwise comes as it is given. Side effects keep their
// order. Nothing if there is a cycle.
std::optional<std::vector<size_t>> order_by_dependence(const TaskList& list, Units units);

// Moves groups so that less memory is live at the peak: one that frees more than it takes runs as soon as it can, and
// one that takes more waits until it is needed. Leaves a graph alone unless that saves much.
void order_for_memory(const TaskList& list, std::vector<Group>& groups);

}  // namespace canter::cpu
