#include <numeric>

#include "cpu/kernels/depthwise.h"
#include "cpu/lowering/grouped_dots.h"
#include "cpu/lowering/rules.h"
#include "cpu/lowering/strided.h"
#include "cpu/lowering/weights.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Rewriter;
using hlo::Value;
using hlo::Values;

// Below this many multiplications for each batch, calling the matrix kernel costs more than the matmul.
constexpr int64_t kMaxInlineMatmul = 128;
// The same for all batches together. Generated code can also join a loop's chain.
constexpr int64_t kMaxInlineDot = 1024;
// A matrix of up to this size, such as a rotation or a quantum gate, is applied in one pass, wherever its axis lies.
constexpr int64_t kMaxTinySide = 4;
// A large left operand that is computed from smaller arrays is summed as it is computed, and never stored, if the
// matmul has no more columns than this.
constexpr int64_t kMaxStreamedColumns = 4, kMinStreamedElements = 32 << 10;
// Fewer would not fill the narrowest f32 vector of any target.
constexpr int64_t kMinLanes = 8;

// The kernels have no float narrower than f32.
Values compute_in_f32(Rewriter& rw, Value x) {
  const ElementType type = at_least_f32(x.type());
  if (!op_def(x->op).has(hlo::kMatrixAlgebra) || type == x.type()) return {};
  Values operands = x.operands();
  for (Value& operand : operands) operand = rw.convert(operand, type);
  hlo::Node wide = *x;
  wide.shape.type = type;
  return {rw.convert(rw.add(std::move(wide), operands), x.type())};
}

// A conversion to integers saturates on this back end, so it needs no clamp to their range, as quantizing has.
Values drop_saturation(Rewriter& rw, Value x) {
  const Value clamped = x.operand(0);
  if (!is_integer(x.type()) || !is_float(clamped.type()) || (!clamped.is(Op::kMinimum) && !clamped.is(Op::kMaximum)))
    return {};
  const std::optional<Scalar> bound = hlo::splat_value(clamped.operand(1));
  if (!bound) return {};
  const bool is_idle = clamped.is(Op::kMinimum) ? bound->to_double() >= Scalar::highest(x.type()).to_double()
                                                : bound->to_double() <= Scalar::lowest(x.type()).to_double();
  return is_idle ? Values{rw.convert(clamped.operand(0), x.type())} : Values{};
}

// Whether an array is computed from nothing as large as itself, as the distances between all pairs of points are.
bool is_expanded(Value x, int& budget) {
  if (x.is(Op::kBroadcast) || x.is(Op::kIota)) return true;
  const auto follow = [&](Value operand) {
    --budget;
    return budget > 0 && is_expanded(operand, budget);
  };
  if (x.is(Op::kReduce) || x.is(Op::kReshape)) return follow(x.operand(0));
  return std::ranges::all_of(x.operands(),
                             [&](Value operand) {
                               if (x.is(Op::kDot)) return 2 * operand.shape().count() <= x.shape().count();
                               return follow(operand);
                             }) &&
         (x.is(Op::kDot) || family(x->op) == hlo::Family::kElementwise);
}

// A dot that is too small or thin for the matmul kernel becomes a multiply and a reduce, which fuse with neighbours.
Values dot_as_reduction(Rewriter& rw, Value x) {
  const auto& dims = x->as<DotDims>();
  const Value a = x.operand(0);
  const Value b = x.operand(1);
  const int64_t depth = product(pick(a.sizes(), dims.lhs_contracting));
  const int64_t results = x.shape().count() / product(pick(a.sizes(), dims.lhs_batch));
  int budget = hlo::kSearchBudget;
  const bool is_streamed = a.shape().count() >= kMinStreamedElements && family(a->op) == hlo::Family::kElementwise &&
                           x.shape().count() <= kMaxStreamedColumns * (a.shape().count() / depth) &&
                           is_expanded(a, budget);
  const int64_t smaller = std::min(a.shape().count(), b.shape().count()) / product(pick(a.sizes(), dims.lhs_batch));
  const bool is_slight = depth == 1 || (depth <= kMaxTinySide && smaller <= kMaxTinySide * depth) || results == 1 ||
                         results <= kMaxInlineMatmul / depth || x.shape().count() <= kMaxInlineDot / depth;
  if (has_matmul_kernel(x.type()) && !is_slight && !is_streamed) return {};
  return {sum_of_products(rw, a, b, dims, x.sizes())};
}

// Whether `x` repeats along each row what `op` makes of that row of `input`.
bool is_row_reduction(Value x, Op op, Value input) {
  if (!x.is(Op::kBroadcast) || x->dimensions().contains(x.rank() - 1)) return false;
  Value reduce = x.operand(0);
  if (reduce.is(Op::kReshape)) reduce = reduce.operand(0);
  return reduce.is(Op::kReduce) && reduce.operand(0) == input && reduce->dimensions() == Dims{x.rank() - 1} &&
         hlo::commutative_op(reduce->bodies[0]) == op &&
         hlo::splat_value(reduce.operand(1)) == (op == Op::kAdd ? Scalar{x.type()} : hlo::identity_of(op, x.type()));
}

// softmax(s) v -> (e * (1 / sum(e))) v, with e = exp(s - max(s)), which has one division for each row. The sum is at
// least 1, so its reciprocal is in range. Dividing after the dot would be cheaper still, but e v can overflow where
// this cannot.
Values softmax_by_reciprocal(Rewriter& rw, Value x) {
  const Value weights = x.operand(0);
  constexpr int64_t kMinWeights = 16 << 10;  // Dividing fewer takes about a microsecond.
  if (!weights.is(Op::kDivide) || !is_float(x.type()) || !rw.has_one_use(weights) ||
      weights.shape().count() < kMinWeights)
    return {};
  const Value e = weights.operand(0);
  const Value sums = weights.operand(1);
  if (!e.is(Op::kExp) || !e.operand(0).is(Op::kSubtract) || !is_row_reduction(sums, Op::kAdd, e) ||
      !is_row_reduction(e.operand(0).operand(1), Op::kMaximum, e.operand(0).operand(0))) {
    return {};
  }
  const Value reciprocals = rw.binary(Op::kDivide, rw.splat_like(sums, 1), sums);
  return {rw.add(*x, Values{rw.binary(Op::kMultiply, e, reciprocals), x.operand(1)})};
}

// dot(f(transpose(x)), y) -> dot(transpose(f(x)), y), where the other operands of f are splats, as in scaling the
// queries of attention. The matmul reads through the transpose, and f fuses with what makes x.
Values transpose_into_dot(Rewriter& rw, Value x) {
  Values operands = x.operands();
  for (Value& operand : operands) {
    if (family(operand->op) != hlo::Family::kElementwise || operand.is(Op::kConvert) || !rw.has_one_use(operand))
      continue;
    Values inputs = operand.operands();
    const auto is_splat = [](Value input) { return hlo::splat_value(input).has_value(); };
    const auto varying = std::ranges::find_if_not(inputs, is_splat);
    if (varying == inputs.end() || !varying->is(Op::kTranspose) || !std::all_of(varying + 1, inputs.end(), is_splat))
      continue;
    const Value transpose = *varying, source = transpose.operand(0);
    const Value made = source.is(Op::kReshape) ? source.operand(0) : source;
    for (Value& input : inputs) input = input == transpose ? made : rw.splat(*hlo::splat_value(input), made.sizes());
    operand = rw.transpose(rw.reshape(rw.elementwise_like(*operand, inputs), source.sizes()), transpose->dimensions());
    return {rw.add(*x, operands)};
  }
  return {};
}

// Whether generated code for a convolution will have its lanes along the input features.
bool sums_in_lanes(Value x) {
  const ConvDims& dims = x->as<Convolution>().dims;
  return is_generated_convolution(x) && dims.input_feature == x.rank() - 1 &&
         x.operand(1).sizes()[dims.kernel_input_feature] >= kMinLanes;
}

// Whether it will have them along the groups, as for a depthwise convolution.
bool has_groups_in_lanes(Value x) {
  const auto& config = x->as<Convolution>();
  return is_generated_convolution(x) && config.dims.output_feature == x.rank() - 1 &&
         config.feature_groups >= kMinLanes;
}

// Generated code wants the features that are in its lanes as the last dimension of the filter too.
Values put_kernel_features_last(Rewriter& rw, Value x) {
  Convolution config = x->as<Convolution>();
  ConvDims& dims = config.dims;
  const bool sums = sums_in_lanes(x);
  if (!sums && !has_groups_in_lanes(x)) return {};
  int64_t &last = sums ? dims.kernel_input_feature : dims.kernel_output_feature,
          &first = sums ? dims.kernel_output_feature : dims.kernel_input_feature;
  if (last == x.rank() - 1) return {};
  const Dims order = concat(concat(Dims{first}, dims.kernel_spatial), Dims{last});
  first = 0;
  last = x.rank() - 1;
  std::iota(dims.kernel_spatial.begin(), dims.kernel_spatial.end(), 1);
  return {rw.convolution(x.operand(0), rw.transpose(x.operand(1), order), std::move(config), x.type())};
}

// Each phase of a transposed convolution takes every few taps. It can pack them as vectors if the features lie inside
// the taps, and otherwise must pick out single elements.
Values put_taps_first(Rewriter& rw, Value x) {
  Convolution config = x->as<Convolution>();
  ConvDims& dims = config.dims;
  const int64_t last = x.rank() - 1;
  if (!is_float(x.type()) || product(config.window.base_dilations) == 1 || !dims.kernel_spatial.contains(last) ||
      is_generated_convolution(x))
    return {};
  const Dims order = concat(dims.kernel_spatial, Dims{dims.kernel_input_feature, dims.kernel_output_feature});
  std::iota(dims.kernel_spatial.begin(), dims.kernel_spatial.end(), 0);
  dims.kernel_input_feature = last - 1;
  dims.kernel_output_feature = last;
  const Value kernel = rw.convert(rw.transpose(stored_operands(x)[1], order), x.type());
  return {rw.convolution(x.operand(0), kernel, std::move(config), x.type())};
}

// A convolution with a window of one element, on arrays that have their features last, is a matmul.
Values convolution_as_dot(Rewriter& rw, Value x) {
  const auto& [dims, window, feature_groups, batch_groups] = x->as<Convolution>();
  const Dims ones(window.sizes.size(), 1), zeros(window.sizes.size());
  const int64_t last = x.rank() - 1;
  if (window != Window{ones, ones, zeros, zeros, ones, window.window_dilations} || feature_groups * batch_groups > 1 ||
      dims.input_feature != last || dims.output_feature != last || dims.input_spatial != dims.output_spatial)
    return {};
  const auto [first, second] = std::minmax(dims.kernel_input_feature, dims.kernel_output_feature);
  const Value matrix = rw.reshape(x.operand(1), pick(x.operand(1).sizes(), Dims{first, second}));
  return {rw.dot(x.operand(0), matrix, {{}, {}, {last}, {dims.kernel_input_feature == second}}, x.type())};
}

// Generated code tests each tap for padding. Where that test differs between lanes, a padded copy is faster.
Values pad_before_convolution(Rewriter& rw, Value x) {
  constexpr int64_t kMinTaps = 9;  // From a 3 x 3 window on, the tests that are saved pay for the copy.
  Convolution config = x->as<Convolution>();
  Window& window = config.window;
  const Value input = x.operand(0);
  int64_t last = input.rank() - 1;
  while (last > 0 && input.sizes()[last] == 1) --last;
  const bool slides = config.dims.input_spatial.contains(last) || sums_in_lanes(x);
  if (!is_generated_convolution(x) || product(window.sizes) < kMinTaps || !slides) return {};
  Padding padding{Dims(input.rank()), Dims(input.rank()), Dims(input.rank())};
  bool pads = false;
  for (size_t s = 0; s < window.sizes.size(); ++s) {
    const int64_t d = config.dims.input_spatial[s];
    const auto [less, more] = std::minmax(window.pad_low[s], window.pad_high[s]);
    if (window.base_dilations[s] != 1 || less < 0 || more > input.sizes()[d]) return {};
    pads |= more > 0;
    padding.low[d] = std::exchange(window.pad_low[s], 0);
    padding.high[d] = std::exchange(window.pad_high[s], 0);
  }
  if (!pads) return {};
  const Value padded = rw.pad(input, rw.splat(Scalar{input.type()}), std::move(padding));
  return {rw.convolution(padded, x.operand(1), std::move(config), x.type())};
}

// (a + bi)(c + di) = (ac - bd) + (ad + bc)i, for a convolution, which is linear in each operand.
Values split_complex_product(Rewriter& rw, Value x) {
  if (!is_complex(x.type())) return {};
  hlo::Node real = *x;
  real.shape.type = real_type(x.type());
  const auto times = [&](Op left_part, Op right_part) {
    return rw.add(real, Values{rw.unary(left_part, x.operand(0)), rw.unary(right_part, x.operand(1))});
  };
  const Values terms{times(Op::kReal, Op::kReal), times(Op::kImag, Op::kImag), times(Op::kReal, Op::kImag),
                     times(Op::kImag, Op::kReal)};
  const Value real_part = rw.binary(Op::kSubtract, terms[0], terms[1]);
  return {rw.binary(Op::kComplex, real_part, rw.binary(Op::kAdd, terms[2], terms[3]))};
}

bool is_run(const Dims& dims) {
  return std::ranges::adjacent_find(dims, [](int64_t a, int64_t b) { return b != a + 1; }) == dims.end();
}

// The matrix kernel has one stride for the sum and one for the columns, so each must be a run of dimensions.
Values group_dot_dimensions(Rewriter& rw, Value x) {
  DotDims dims = x->as<DotDims>();
  const auto regroup = [&](Value operand, Dims& batch, Dims& contracting, bool free_must_run) {
    const Dims free = complement(operand.rank(), concat(batch, contracting));
    if (is_run(contracting) && (!free_must_run || is_run(free))) return operand;
    const Dims order = concat(concat(batch, free), contracting);
    batch = iota_dims(batch.size());
    contracting = complement(order.size(), iota_dims(order.size() - contracting.size()));
    return rw.transpose(operand, order);
  };
  const Value a = regroup(x.operand(0), dims.lhs_batch, dims.lhs_contracting, wants_even_rows(x));
  const Value b = regroup(x.operand(1), dims.rhs_batch, dims.rhs_contracting, true);
  return a == x.operand(0) && b == x.operand(1) ? Values{} : Values{rw.dot(a, b, dims, x.type())};
}

using enum Op;
// These are how the back end does an op at all, so `--exact` cannot skip them.
constexpr auto kAlways = hlo::Numerics::kExact;

constexpr hlo::Rule kRules[] = {
    {"compute-in-f32", {hlo::Family::kCompute}, kAlways, compute_in_f32},
    {"convolution-as-dot", {kConvolution}, kAlways, convolution_as_dot},
    {"fold-dequantization", {kDot, kConvolution}, hlo::Numerics::kRounds, fold_dequantization},
    {"product-of-bytes", {kDot, kConvolution}, kAlways, product_of_bytes},
    {"integer-product-in-floats", {kDot, kConvolution}, kAlways, integer_product_in_floats},
    {"drop-saturation", {kConvert}, kAlways, drop_saturation},
    {"widen-integer-dot", {kDot}, kAlways, widen_integer_dot},
    {"softmax-by-reciprocal", {kDot}, hlo::Numerics::kRounds, softmax_by_reciprocal},
    {"split-repeated-batch", {kDot}, hlo::Numerics::kRounds, split_repeated_batch},
    {"dot-as-reduction", {kDot}, kAlways, dot_as_reduction},
    {"transpose-into-dot", {kDot}, kAlways, transpose_into_dot},
    {"scale-outside-dot", {kDot}, hlo::Numerics::kRounds, scale_outside_dot},
    {"split-complex-product", {kConvolution}, kAlways, split_complex_product},
    {"convolution-by-taps", {kConvolution}, kAlways, convolution_by_taps},
    {"put-kernel-features-last", {kConvolution}, kAlways, put_kernel_features_last},
    {"put-taps-first", {kConvolution}, kAlways, put_taps_first},
    {"pad-before-convolution", {kConvolution}, kAlways, pad_before_convolution},
    {"narrow-group-mask", {kDot}, kAlways, narrow_group_mask},
    {"group-dot-dimensions", {kDot}, kAlways, group_dot_dimensions},
};

}  // namespace

std::span<const hlo::Rule> library_rules() { return kRules; }

Value sum_of_products(hlo::Builder& builder, Value a, Value b, const DotDims& dims, DimsView result_sizes) {
  const int64_t rank = std::ssize(result_sizes);
  const Dims sizes = concat(result_sizes, pick(a.sizes(), dims.lhs_contracting));
  int64_t next_free = dims.lhs_batch.size();
  const auto spread = [&](Value operand, const Dims& batch, const Dims& contracting) {
    Dims to(operand.rank());
    for (size_t i = 0; i < batch.size(); ++i) to[batch[i]] = i;
    for (size_t i = 0; i < contracting.size(); ++i) to[contracting[i]] = rank + i;
    for (const int64_t d : complement(operand.rank(), concat(batch, contracting))) to[d] = next_free++;
    return builder.broadcast(operand, sizes, to);
  };
  const Value left = spread(a, dims.lhs_batch, dims.lhs_contracting);
  const Value products = builder.binary(Op::kMultiply, left, spread(b, dims.rhs_batch, dims.rhs_contracting));
  return builder.reduce(products, Scalar{a.type()}, complement(sizes.size(), iota_dims(rank)), Op::kAdd);
}

bool is_generated_convolution(Value convolution) {
  // With fewer output features in a group than this, most of the matrix kernel's lanes would be empty.
  constexpr int64_t kMinGroupFeatures = 8, kMinFeatures = 4;
  const auto& config = convolution->as<Convolution>();
  if (Depthwise::suits(config, convolution.operand(0).shape(), convolution.shape()) &&
      config.dims.kernel_output_feature == convolution.rank() - 1)
    return false;
  const int64_t groups = config.feature_groups * config.batch_groups;
  const int64_t features = convolution.sizes()[config.dims.output_feature] / groups;
  return !(is_float(convolution.type()) || is_byte_product(convolution)) ||
         features < (groups > 1 ? kMinGroupFeatures : kMinFeatures);
}

}  // namespace canter::cpu
