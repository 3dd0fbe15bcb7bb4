#include "cpu/plan/rows.h"

#include "cpu/lowering/wide_arrays.h"

namespace canter::cpu {
namespace {

using hlo::Op;

// Fewer rows would leave threads idle.
constexpr int64_t kMinRows = 16;
// In a group the right operand is packed whole, and read once for each block of rows. That pays if it is small beside
// what is tiled.
bool is_worth_tiling(const MatmulShape& shape) {
  int64_t right = shape.n * shape.k;
  for (const MatmulShape::Batch& batch : shape.batch) right *= batch.b_stride ? batch.extent : 1;
  return shape.m >= 2 * kMinRows && 2 * right <= count_rows(shape) * (shape.n + shape.k);
}

bool left_operand_stays_in_row(const MatmulPlan& plan) {
  const MatmulShape& shape = plan.shape;
  const int64_t row_size = shape.a_row_stride;
  if (row_size * count_rows(shape) != plan.a.base.shape().count()) return false;
  int64_t stride = row_size * shape.m;
  for (size_t i = shape.batch.size(); i-- > 0; stride *= shape.batch[i].extent) {
    if (shape.batch[i].extent > 1 && shape.batch[i].a_stride != stride) return false;
  }
  return plan.a.offset + (shape.k - 1) * shape.a_k_stride < row_size;
}

// Whether an operand is a whole array, in which the batches and then the depth come before `width` dense elements.
bool is_dense_by_depth(const MatmulShape& shape, const Strided& view, int64_t MatmulShape::Batch::* batch_stride,
                       int64_t width) {
  int64_t stride = shape.k * width;
  for (size_t i = shape.batch.size(); i-- > 0; stride *= shape.batch[i].extent) {
    if (shape.batch[i].extent > 1 && shape.batch[i].*batch_stride != stride) return false;
  }
  return view.offset == 0 && view.encoding == Encoding::kDense && stride == view.base.shape().count();
}

// Whether loop `i` goes along the elements that the reducing loops after it jump across, as in a sum of columns.
bool reduces_columns(const Nest& nest, int i) {
  if (i + 1 == nest.loops.size() || !nest.loops[i + 1].reduces()) return false;
  return std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    const int64_t along = std::abs(access.offset.scale_of(nest.loops[i].index));
    return along > 0 && along < std::abs(access.offset.scale_of(nest.loops.back().index));
  });
}

}  // namespace

int64_t count_rows(const MatmulShape& shape) {
  int64_t rows = shape.m;
  for (const MatmulShape::Batch& batch : shape.batch) rows *= batch.extent;
  return rows;
}

Dims row_choices(const Task& task, const Machine& machine) {
  if (task.matmul) return is_worth_tiling(task.matmul->shape) ? Dims{count_rows(task.matmul->shape)} : Dims{};
  if (task.node.is(Op::kFft)) {
    const int64_t rows =
        product(DimsView(task.node.sizes()).first(task.node.rank() - task.node->as<hlo::Fft>().lengths.size()));
    return rows >= kMinRows ? Dims{rows} : Dims{};
  }
  if (!is_plain_nest(task)) return {};
  const Nest& nest = task.nests[0].nest;
  Dims choices;
  int64_t rows = 1;
  for (int i = 0; i < nest.loops.size() && !nest.loops[i].reduces(); ++i) {
    rows *= nest.loops[i].extent;
    // Lanes cannot run across several row loops, so some other loop must be left for them.
    const bool leaves_lanes =
        i == 0 || (i + 1 < nest.loops.size() ? !reduces_columns(nest, i)
                                             : task.node.shape().bytes() < machine.planned_cache_bytes() / 2);
    const auto is_by_row = [&](int64_t output) { return stays_in_row(nest, output, i + 1); };
    if (rows >= kMinRows && leaves_lanes && std::ranges::all_of(iota_dims(task.outputs.size()), is_by_row))
      choices.push_back(rows);
  }
  return choices;
}

bool reads_by_row(const TaskList& list, const Task& task, size_t i, int64_t rows) {
  const bool is_fft = task.node.is(Op::kFft);
  const hlo::Value input = is_fft ? task.node.operand(0) : task.matmul ? task.matmul->a.base : task.nests[0].inputs[i];
  if (input.shape().bytes() != list.arrays[task.inputs[i].array].bytes) return false;
  if (task.matmul) return i == 0 && left_operand_stays_in_row(*task.matmul);
  return is_fft ||
         stays_in_row(task.nests[0].nest, task.outputs.size() + i, *count_row_loops(task.nests[0].nest, rows));
}

int64_t rows_in_each_total(const TaskList& list, const Task& task, int64_t rows) {
  int64_t each = 0, all = 0;
  if (task.matmul) {
    const MatmulShape& shape = task.matmul->shape;
    each = is_float(shape.type) && shape.b_encoding == Encoding::kDense ? shape.k : 0;
    all = count_rows(shape) / shape.m * shape.k;
  } else if (is_column_sum(task.node) && task.reduced.array != kNoArray && task.outputs.size() == 1 &&
             task.inputs.size() == 1) {
    const Dims& sizes = task.node.operand(0).sizes();
    each = product(pick(sizes, task.node->dimensions()));
    all = product(DimsView(sizes).first(task.node->dimensions().back() + 1));
  }
  return all == rows && each >= 2 * kMinRows && total_reads_by_row(list, task, 0) ? each : 0;
}

bool total_reads_by_row(const TaskList& list, const Task& task, size_t i) {
  const int64_t bytes = list.arrays[task.inputs[i].array].bytes;
  if (!task.matmul) return bytes == task.node.operand(0).shape().bytes();
  const auto& [a, b, shape] = *task.matmul;
  if (i == 0) {
    return bytes == a.base.shape().bytes() && shape.a_row_stride == 1 && shape.a_k_stride == shape.m &&
           is_dense_by_depth(shape, a, &MatmulShape::Batch::a_stride, shape.m);
  }
  return bytes == b.base.shape().bytes() && shape.b_k_stride == shape.n &&
         is_dense_by_depth(shape, b, &MatmulShape::Batch::b_stride, shape.n);
}

}  // namespace canter::cpu
