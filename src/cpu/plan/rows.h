#pragma once

#include "cpu/plan/tasks.h"

// How tasks can be divided into rows, as the steps of a tiled run must be.
namespace canter::cpu {

// Over all batches.
int64_t count_rows(const MatmulShape& shape);

// The numbers of rows into which a task's results can be divided, ascending.
Dims row_choices(const Task& task, const Machine& machine);

// Whether row r of a task, for which `rows` is a choice, reads only row r of its input `i`.
bool reads_by_row(const TaskList& list, const Task& task, size_t i, int64_t rows);

// A total adds up the rows of its first input, or their outer products with those of its second. It has one sum for
// each batch of consecutive rows. This gives the rows in a batch, or zero if the task is no such total.
int64_t rows_in_each_total(const TaskList& list, const Task& task, int64_t rows);

// Whether a total takes from its input `i` only row r for row r of the sum.
bool total_reads_by_row(const TaskList& list, const Task& task, size_t i);

}  // namespace canter::cpu
