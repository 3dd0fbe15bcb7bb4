#pragma once

#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "base/geometry.h"
#include "stablehlo/module.h"

// The attributes of verified ops as base's structs, with defaults filled in, and the way back.
namespace canter::stablehlo {

struct Comparison {
  Direction direction = Direction::kEq;
  bool total_order = false;
};

Comparison comparison(const Op& op);     // compare, chlo.broadcast_compare
SliceBounds slice_bounds(const Op& op);  // slice
Padding padding(const Op& op);           // pad
Window window(const Op& op);             // reduce_window, select_and_scatter
DotDims dot_dims(const Op& op);          // dot_general, dot, chlo.ragged_dot
// Whether a comparison takes the two zeros as equal, and all NaNs as equal and above every number.
bool is_weak_order(const Op& op);
// The part for operand `side`, 0 or 1, of a dot_general's block_scaling_config and sparsity_config; or null.
Attr block_scaling(const Op& op, size_t side);
Attr sparsity(const Op& op, size_t side);
// convolution; and dynamic_conv, with padding of zero. The window's sizes are the kernel's, so they may be kDynamic.
Convolution convolution(const Op& op);
ConvDims conv_dims(Attr dimension_numbers);
// The dimensions of the kernel that window_reversal flips.
Dims reversed_kernel_dims(const Op& op);
IndexingDims indexing_dims(const Op& op);        // gather, dynamic_gather, scatter
FftType fft_type(const Op& op);                  // fft
TriangularSolve triangular_solve(const Op& op);  // triangular_solve
int64_t sort_dimension(const Op& op);            // sort; never negative

// The handle of `channel_handle`, or 0.
int64_t channel_id(const Op& op);
// The rows of a matrix such as `replica_groups` or `source_target_pairs`, without the -1 that pads short rows.
Result<std::vector<Dims>> id_groups(const Op& op, std::string_view attr);

// The `value` of the constant op that defines `value`; null if there is none or it is elided.
Attr constant_of(Value value);
// The same as a list, if it is a short tensor of integers.
std::optional<Dims> constant_dims(Value value);

Attr to_attr(Context& context, Direction direction);
Attr to_attr(Context& context, const DotDims& dims);
Attr to_attr(Context& context, const ConvDims& dims);
Attr gather_attr(Context& context, const IndexingDims& dims);
Attr scatter_attr(Context& context, const IndexingDims& dims);
// The N x 2 `padding` of a windowed op.
Attr padding_attr(Context& context, DimsView low, DimsView high);

}  // namespace canter::stablehlo
