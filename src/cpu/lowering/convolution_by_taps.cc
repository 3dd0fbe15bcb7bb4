// A convolution to a few features leaves the matmul's lanes empty, and a transposed one is mostly holes. So this
// multiplies every input element by every tap in one matmul, and then adds up the products that land in each place.
//
// Along one dimension, let the input be dilated by s and the kernel be reversed. Then input i times tap s q + p lands
// at s (i + q) + p. The taps with one p, a phase, make every s-th place.

#include <cmath>

#include "base/floor_div.h"
#include "cpu/lowering/rules.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// With more output features, the convolution kernel fills a vector.
constexpr int64_t kMaxFeatures = 7;
// Without holes to skip, the matmul must be this deep to pay for storing its products.
constexpr int64_t kMinDepth = 16;
// These bound the products that are stored, as a multiple of the input and the output, and the terms in one kernel.
constexpr int64_t kMaxGrowth = 8, kMaxShifts = 64;

// One spatial dimension.
struct Axis {
  int64_t taps, phases, shifts;
  int64_t first, rows;  // The rows of `phases` places that hold the output.
  int64_t skipped;      // Places in the first of them.
};

// Splits dimension `d`, of taps, into shifts and phases.
Value by_phase(Builder& b, Value x, int64_t d, const Axis& axis) {
  Padding padding{Dims(x.rank()), Dims(x.rank()), Dims(x.rank())};
  padding.high[d] = axis.shifts * axis.phases - axis.taps;
  Dims sizes = x.sizes();
  sizes[d] = axis.phases;
  sizes.insert(sizes.begin() + d, axis.shifts);
  return b.reshape(b.pad(x, b.splat(Scalar{x.type()}), std::move(padding)), sizes);
}

// What the holes add to each phase and feature: zero, unless a weight of another phase is not finite.
Value products_with_holes(Builder& b, Value weights, std::span<const Axis> axes) {
  const int count = static_cast<int>(axes.size());
  Value sums = b.reduce(b.binary(Op::kMultiply, weights, b.splat_like(weights, 0)), Scalar{weights.type()}, {count + 1},
                        Op::kAdd);
  for (int s = 0; s < count; ++s) sums = b.reduce(by_phase(b, sums, s, axes[s]), Scalar{sums.type()}, {s}, Op::kAdd);
  const Value bad = b.convert(b.compare(Direction::kNe, sums, sums), ElementType::kI32);
  const Value all =
      b.broadcast(b.reduce(bad, Scalar{bad.type()}, iota_dims(count), Op::kAdd), bad.sizes(), Dims{count});
  return b.select(b.compare(Direction::kGt, all, bad), b.splat_like(sums, NAN), b.splat_like(sums, 0));
}

}  // namespace

Values convolution_by_taps(hlo::Rewriter& rw, Value x) {
  const auto& [dims, window, feature_groups, batch_groups] = x->as<Convolution>();
  const int count = static_cast<int>(window.sizes.size());
  const Value input = x.operand(0);
  const int64_t features = x.sizes()[dims.output_feature], depth = input.sizes()[dims.input_feature];
  const bool has_holes = product(window.base_dilations) > 1;
  if (!is_float(x.type()) || feature_groups * batch_groups > 1 || features > kMaxFeatures || count == 0 ||
      (!has_holes && depth < kMinDepth))
    return {};
  if (product(window.strides) > 1 || product(window.window_dilations) > 1) return {};

  std::vector<Axis> axes;
  Padding padding{Dims(x.rank()), Dims(x.rank()), Dims(x.rank())};
  double shifts = 1, products = static_cast<double>(features * x.sizes()[dims.output_batch]);
  for (int s = 0; s < count; ++s) {
    const int64_t taps = x.operand(1).sizes()[dims.kernel_spatial[s]], phases = window.base_dilations[s];
    const int64_t start = taps - 1 - window.pad_low[s], first = floor_div(start, phases);
    const int64_t last = floor_div(start + x.sizes()[dims.output_spatial[s]] - 1, phases);
    const Axis& axis =
        axes.emplace_back(Axis{taps, phases, ceil_div(taps, phases), first, last - first + 1, start - first * phases});
    padding.low[dims.input_spatial[s]] = axis.shifts - 1 - first;
    padding.high[dims.input_spatial[s]] = last + 1 - input.sizes()[dims.input_spatial[s]];
    shifts *= static_cast<double>(axis.shifts);
    products *= static_cast<double>(axis.shifts * phases) * static_cast<double>(axis.rows + axis.shifts - 1);
  }
  if (shifts > kMaxShifts || products > kMaxGrowth * static_cast<double>(input.shape().count() + x.shape().count()))
    return {};

  // The dimensions are now the taps, the feature, the batch and the places.
  const Value weights =
      rw.transpose(rw.reverse(x.operand(1), dims.kernel_spatial),
                   concat(dims.kernel_spatial, Dims{dims.kernel_output_feature, dims.kernel_input_feature}));
  const Value padded = rw.pad(input, rw.splat(Scalar{x.type()}), std::move(padding));
  Value sums = rw.dot(weights, padded, {{}, {}, {count + 1}, {dims.input_feature}}, x.type());
  Dims order = iota_dims(count + 1);
  for (const int64_t d : concat(Dims{dims.input_batch}, dims.input_spatial))
    order.push_back(count + 1 + d - (d > dims.input_feature));
  sums = rw.transpose(sums, order);

  for (int s = 0; s < count; ++s) {
    const Axis& axis = axes[s];
    const int64_t places = count + 2 + s;
    Value total;
    for (int64_t q = 0; q < axis.shifts; ++q) {
      const int64_t end = std::min(axis.taps, (q + 1) * axis.phases);
      Padding missing{Dims(sums.rank()), Dims(sums.rank()), Dims(sums.rank())};
      missing.high[s] = (q + 1) * axis.phases - end;
      const Value shifted = rw.slice(sums, places, axis.shifts - 1 - q, axis.shifts - 1 - q + axis.rows);
      const Value term =
          rw.pad(rw.slice(shifted, s, q * axis.phases, end), rw.splat(Scalar{x.type()}), std::move(missing));
      total = total ? rw.binary(Op::kAdd, total, term) : term;
    }
    sums = total;
  }
  if (has_holes)
    sums = rw.binary(Op::kAdd, sums,
                     rw.broadcast(products_with_holes(rw, weights, axes), sums.sizes(), iota_dims(count + 1)));

  // The sums are stored with the places in lanes, before the phases are put between them.
  sums = rw.barrier(Values{sums})[0];
  order.clear();
  Dims sizes;
  SliceBounds wanted{Dims(x.rank()), x.sizes(), Dims(x.rank(), 1)};
  for (int d = 0; d < x.rank(); ++d) {
    const int64_t s = std::ranges::find(dims.output_spatial, d) - dims.output_spatial.begin();
    order.append(s < count ? Dims{count + 2 + s, s} : Dims{d == dims.output_feature ? count : count + 1});
    sizes.push_back(s < count ? axes[s].rows * axes[s].phases : x.sizes()[d]);
    if (s < count) wanted.limits[d] += wanted.starts[d] = axes[s].skipped;
  }
  return {rw.slice(rw.reshape(rw.transpose(sums, order), sizes), std::move(wanted))};
}

}  // namespace canter::cpu
