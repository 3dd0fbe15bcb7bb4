#include <algorithm>

#include "reference/accumulation.h"

namespace canter::reference {
namespace {

using stablehlo::element_at;
using stablehlo::for_each_index;
using stablehlo::in_bounds;
using stablehlo::position_of;

// The operand's index for an index of a gather's result or of a scatter's updates. A gather has `slice_sizes`, and
// clamps the start of each slice so that it fits.
Dims operand_index(const IndexingDims& dims, DimsView operand_dims, const Tensor& indices, const Dims& index,
                   DimsView slice_sizes) {
  const auto rank = std::ssize(operand_dims);
  Dims where = pick(index, complement(std::ssize(index), dims.window_dims));
  const bool has_vector = dims.index_vector_dim < indices.shape().rank();
  if (has_vector) where.insert(where.begin() + dims.index_vector_dim, 0);

  Dims result(rank, 0);
  place(result, complement(rank, concat(dims.collapsed_dims, dims.operand_batching_dims)),
        pick(index, dims.window_dims));
  place(result, dims.operand_batching_dims, pick(where, dims.indices_batching_dims));
  for (int64_t k = 0; k < std::ssize(dims.index_map); ++k) {
    if (has_vector) where[dims.index_vector_dim] = k;
    const int64_t d = dims.index_map[k], start = stablehlo::as_index(element_at(indices, where));
    result[d] += slice_sizes.empty() ? start : std::clamp<int64_t>(start, 0, operand_dims[d] - slice_sizes[d]);
  }
  return result;
}

}  // namespace

Tensor gather(const Op& op, const Tensor& operand, const Tensor& indices) {
  const IndexingDims dims = indexing_dims(op);
  const DimsView slice_sizes = op.dims("slice_sizes");
  Tensor result = results_of(op)[0];
  for_each_index(result.dims(), [&](const Dims& index, int64_t i) {
    const Dims source = operand_index(dims, operand.dims(), indices, index, slice_sizes);
    // Only a collapsed slice of size 0 can miss.
    result.set(i, in_bounds(source, operand.dims()) ? element_at(operand, source) : Scalar{result.type()});
  });
  return result;
}

Tensors scatter(const Op& op, Operands operands, const Body& body) {
  const IndexingDims dims = indexing_dims(op);
  const size_t count = op.results().size();
  const Operands updates = operands.last(count);
  const Dims& sizes = operands[0].dims();
  Totals totals(Accumulation(op, body, 0, scatter_terms(dims, updates[0].dims())), operands.first(count));
  for_each_index(updates[0].dims(), [&](const Dims& index, int64_t i) {
    const Dims target = operand_index(dims, sizes, operands[count], index, {});
    if (in_bounds(target, sizes)) totals.add(position_of(target, sizes), get_all(updates, i));
  });
  return totals.finish(results_of(op));
}

}  // namespace canter::reference
