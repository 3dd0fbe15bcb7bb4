#include "cpu/codegen/nest.h"

namespace canter::cpu {

bool can_merge(const Nest& nest, size_t i) {
  const Nest::Loop &outer = nest.loops[i], &inner = nest.loops[i + 1];
  const auto steps_evenly = [&](const Affine& a) {
    return a.scale_of(outer.index) == a.scale_of(inner.index) * inner.extent;
  };
  return outer.kind == inner.kind && std::ranges::all_of(nest.affines, steps_evenly) &&
         std::ranges::all_of(nest.accesses, steps_evenly, &Nest::Access::offset);
}

std::optional<int> count_row_loops(const Nest& nest, int64_t rows) {
  int64_t steps = 1;
  for (int i = 0; i < nest.loops.size() && nest.loops[i].kind == Nest::Loop::Kind::kParallel; ++i) {
    steps *= nest.loops[i].extent;
    if (steps == rows) return i + 1;
  }
  return std::nullopt;
}

bool stays_in_row(const Nest& nest, int buffer, int row_loops) {
  Affine row;
  int64_t rows = 1;
  for (int i = row_loops; i-- > 0; rows *= nest.loops[i].extent) row.plus(nest.loops[i].index, rows);
  return std::ranges::all_of(nest.accesses, [&](const Nest::Access& access) {
    if (access.buffer != buffer) return true;
    const int64_t row_size = access.size / rows;
    return access.size % rows == 0 && range_of(access.offset - row * row_size, nest.ranges).within(row_size);
  });
}

bool has_rows_of(const Nest& nest, int64_t rows, int64_t columns) {
  return count_row_loops(nest, rows) == static_cast<int>(nest.loops.size()) - 1 && nest.loops.back().extent == columns;
}

bool is_in_step(const Nest& nest, int buffer) {
  int64_t steps = 1;
  for (const Nest::Loop& loop : nest.loops) steps *= loop.extent;
  const auto differs = [&](const Nest::Access& access) { return access.buffer == buffer && access.size != steps; };
  return std::ranges::none_of(nest.accesses, differs) && stays_in_row(nest, buffer, nest.loops.size());
}

bool can_overwrite(const Nest& nest, int read, int written) {
  const auto write = std::ranges::find(nest.accesses, written, &Nest::Access::buffer);
  return std::ranges::all_of(nest.accesses, [&](const Nest::Access& access) {
    return access.buffer != read || (access.offset == write->offset && access.size == write->size);
  });
}

}  // namespace canter::cpu
