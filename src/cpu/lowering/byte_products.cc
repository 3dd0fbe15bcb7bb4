// Dots and convolutions of quantized operands, on the kernels for bytes.
//
// Those multiply an unsigned byte by a signed one, and know no zero points. Flipping the top bit of a byte changes its
// kind and moves its zero point by 128, and in wrapping arithmetic
//   sum (a - x) (b - y) = sum a b - x sum b - y sum (a - x).
#include <cmath>

#include "cpu/lowering/rules.h"
#include "cpu/lowering/strided.h"
#include "cpu/lowering/views.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Op;
using hlo::Value;
using hlo::Values;
using enum ElementType;

// With fewer rows or columns, a matvec is faster than packing. With a shorter sum, floats are as fast.
constexpr int64_t kMinRows = 5, kMinColumns = 8, kMinDepth = 16;
// The simplifier would fold the widening of a smaller constant.
constexpr int64_t kMinElements = 257;
constexpr size_t kMaxViews = 8;
constexpr double kHalfRange = 128;

bool is_byte(ElementType type) { return type == kI8 || type == kU8; }

// An array that repeats a smaller one.
struct Factor {
  Value value;  // Null if there is none.
  size_t first_view = 0;
  Dims varying;  // The dimensions of the product's operand along which it changes.
};

// An operand that is (codes - zero) * scale, with views in any place.
struct Quantized {
  Value codes;
  Values views;  // Innermost first.
  Factor zero, scale;
  bool has_late_view = false;  // One that follows the widening, and could come before.

  Value viewed(Builder& b, const Factor& factor, ElementType type) const {
    return through_views(b, b.convert(factor.value, type), hlo::ValuesView(views).subspan(factor.first_view));
  }
};

// What `x` repeats, before any conversions that keep its values.
Value source_of(Value x) {
  const auto keeps_values = [](Value convert) {
    return is_byte(convert.operand(0).type()) && bit_width(convert.type()) > 8;
  };
  for (size_t i = 0; i < kMaxViews && (family(x->op) == hlo::Family::kView || (x.is(Op::kConvert) && keeps_values(x)));
       ++i)
    x = x.operand(0);
  return x;
}

template <typename Test>
bool is_constant_that(Value x, Test test) {
  x = source_of(x);
  if (!x.is(Op::kConstant)) return false;
  const auto& literal = x->as<Tensor>();
  for (int64_t i = 0; i < literal.count(); ++i) {
    if (!test(literal.get(i).to_double())) return false;
  }
  return true;
}

// Whether each zero point could be one of the codes.
bool is_in_range(Value zero, ElementType codes) {
  const double low = is_signed(codes) ? -kHalfRange : 0;
  return source_of(zero).type() == codes ||
         is_constant_that(zero, [&](double x) { return x == std::floor(x) && x >= low && x < low + 2 * kHalfRange; });
}

std::optional<Quantized> match_quantized(Value x, bool has_scale) {
  Quantized match;
  const auto skip_views = [&] {
    for (; family(x->op) == hlo::Family::kView && match.views.size() < kMaxViews; x = x.operand(0)) {
      match.views.insert(match.views.begin(), x);
      match.has_late_view |= !x.is(Op::kBroadcast);
    }
  };
  const auto take = [&](Factor& factor, int side) {
    factor = {x.operand(side), match.views.size(), x.operand(side)->dimensions()};
    for (const Value view : match.views) factor.varying = varying_in_view(view, factor.varying);
    x = x.operand(1 - side);
    skip_views();
  };
  skip_views();
  if (has_scale) {
    if (!x.is(Op::kMultiply) || x.operand(0).is(Op::kBroadcast) == x.operand(1).is(Op::kBroadcast)) return std::nullopt;
    take(match.scale, x.operand(1).is(Op::kBroadcast));
  }
  if (x.is(Op::kSubtract) && x.operand(1).is(Op::kBroadcast)) take(match.zero, 1);
  // StableHLO's quantized types subtract in integers.
  if (has_scale && !match.zero.value && x.is(Op::kConvert) && is_signed(x.operand(0).type()) &&
      bit_width(x.operand(0).type()) > 8) {
    x = x.operand(0);
    if (x.is(Op::kSubtract) && x.operand(1).is(Op::kBroadcast)) take(match.zero, 1);
  }
  match.codes = x.is(Op::kConvert) && is_byte(x.operand(0).type()) && bit_width(x.type()) > 8 ? x.operand(0) : x;
  if (!is_byte(match.codes.type()) || (match.zero.value && is_byte(match.zero.value.type()))) return std::nullopt;
  for (Factor* factor : {&match.zero, &match.scale}) factor->first_view = match.views.size() - factor->first_view;
  if (match.zero.value && is_constant_that(match.zero.value, [](double zero) { return zero == 0; })) match.zero = {};
  return match;
}

// How the dimensions of one operand take part in a product.
struct Roles {
  Dims kept, places;  // Those along which a factor may change, and where they are in the result.
  Dims summed;
};

std::array<Roles, 2> roles_in(Value x) {
  if (x.is(Op::kConvolution)) {
    const ConvDims& dims = x->as<Convolution>().dims;
    return {Roles{{dims.input_batch}, {dims.output_batch}},
            Roles{{dims.kernel_output_feature},
                  {dims.output_feature},
                  complement(x.rank(), Dims{dims.kernel_output_feature})}};
  }
  const auto& dims = x->as<DotDims>();
  int64_t next = std::ssize(dims.lhs_batch);
  const auto of = [&](Value operand, const Dims& batch, const Dims& summed) {
    Roles roles{concat(batch, complement(operand.rank(), concat(batch, summed))), iota_dims(batch.size()), summed};
    while (roles.places.size() < roles.kept.size()) roles.places.push_back(next++);
    return roles;
  };
  return {of(x.operand(0), dims.lhs_batch, dims.lhs_contracting),
          of(x.operand(1), dims.rhs_batch, dims.rhs_contracting)};
}

int64_t depth_of(Value x) { return product(pick(x.operand(1).sizes(), roles_in(x)[1].summed)); }

bool has_suitable_sizes(Value x) {
  const int64_t depth = depth_of(x), left = x.operand(0).shape().count(), right = x.operand(1).shape().count();
  if (depth < kMinDepth || std::min(left, right) < kMinElements) return false;
  if (x.is(Op::kDot)) {
    const int64_t shared = depth * product(pick(x.operand(0).sizes(), x->as<DotDims>().lhs_batch));
    return left / shared >= kMinRows && right / shared >= kMinColumns;
  }
  const auto& [dims, window, feature_groups, batch_groups] = x->as<Convolution>();
  return batch_groups == 1 && right / depth / feature_groups >= kMinColumns &&
         (feature_groups == 1 || x.operand(1).sizes()[dims.kernel_input_feature] % kWordBytes == 0);
}

using Operands = std::array<Quantized, 2>;

std::optional<Operands> match_operands(Value x, bool has_scales) {
  const std::optional<Quantized> a = match_quantized(x.operand(0), has_scales);
  const std::optional<Quantized> b = a ? match_quantized(x.operand(1), has_scales) : std::nullopt;
  if (!b || !has_suitable_sizes(x)) return std::nullopt;
  Operands operands{*a, *b};
  const std::array<Roles, 2> roles = roles_in(x);
  for (const int side : {0, 1}) {
    for (const int64_t d : concat(operands[side].zero.varying, operands[side].scale.varying)) {
      if (!roles[side].kept.contains(d) && x.operand(side).sizes()[d] > 1) return std::nullopt;
    }
  }
  if (x.is(Op::kDot)) return operands;
  // The input is padded with its zero point, and the kernel reads both operands whole.
  const auto is_broadcast = [](Value view) { return view.is(Op::kBroadcast); };
  const bool can_pad =
      !a->zero.value || (source_of(a->zero.value).shape().count() == 1 && is_in_range(a->zero.value, a->codes.type()));
  const bool is_dense = std::ranges::none_of(a->views, is_broadcast) && std::ranges::none_of(b->views, is_broadcast) &&
                        !is_broadcast(a->codes) && !is_broadcast(b->codes);
  return can_pad && is_dense && (!b->zero.value || x->as<Convolution>().feature_groups == 1) ? std::optional(operands)
                                                                                             : std::nullopt;
}

// A factor of an operand, beside each element of the result.
Value in_result(Builder& b, Value x, const Quantized& operand, const Factor& factor, const Roles& roles,
                ElementType type) {
  Dims from, to;
  for (size_t i = 0; i < roles.kept.size(); ++i) {
    if (!factor.varying.contains(roles.kept[i])) continue;
    from.push_back(roles.kept[i]);
    to.push_back(roles.places[i]);
  }
  return spread(b, operand.viewed(b, factor, type), from, to, x.sizes());
}

Value sum_of(Builder& b, Value bytes, Dims dims) {
  std::ranges::sort(dims);
  return b.reduce(b.convert(bytes, kI32), Scalar{kI32}, std::move(dims), Op::kAdd);
}

// The sums along the depth of one operand, beside each element of the result.
Value depth_sums(Builder& b, Value x, Value bytes, const Roles& roles) {
  Dims order = iota_dims(roles.kept.size());
  std::ranges::sort(order, {}, [&](int64_t i) { return roles.kept[i]; });
  return b.broadcast(sum_of(b, bytes, roles.summed), x.sizes(), pick(roles.places, order));
}

// The same for the input of a convolution, which has its features last.
Value window_sums(Builder& b, Value x, Value input, const Convolution& config) {
  const ConvDims& dims = config.dims;
  const Dims ones(x.rank() - 1, 1), zeros(x.rank() - 1);
  Window window{ones, ones, zeros, zeros, ones, ones};
  Dims places(x.rank() - 1, dims.output_batch);
  for (size_t s = 0; s < dims.input_spatial.size(); ++s) {
    for (const auto list : {&Window::sizes, &Window::strides, &Window::pad_low, &Window::pad_high,
                            &Window::base_dilations, &Window::window_dilations})
      (window.*list)[dims.input_spatial[s]] = (config.window.*list)[s];
    places[dims.input_spatial[s]] = dims.output_spatial[s];
  }
  const Value sums = b.reduce_window(Values{sum_of(b, input, {dims.input_feature})}, Values{b.splat(Scalar{kI32})},
                                     std::move(window), hlo::binary_body(Op::kAdd, kI32))[0];
  return b.broadcast(sums, x.sizes(), places);
}

// Takes the window's padding and holes out of the convolution and into its input.
Value padded_with(Builder& b, Value input, Value fill, Convolution& config) {
  const Dims none(input.rank());
  Padding padding{none, none, none};
  for (size_t s = 0; s < config.window.sizes.size(); ++s) {
    const int64_t d = config.dims.input_spatial[s];
    padding.low[d] = std::exchange(config.window.pad_low[s], 0);
    padding.high[d] = std::exchange(config.window.pad_high[s], 0);
    padding.interior[d] = std::exchange(config.window.base_dilations[s], 1) - 1;
  }
  return b.pad(input, fill, std::move(padding));
}

Value in_whole_words(Builder& b, Value x, int64_t d) {
  const Dims none(x.rank());
  Padding padding{none, none, none};
  padding.high[d] = round_up(x.sizes()[d], kWordBytes) - x.sizes()[d];
  return padding.high[d] == 0 ? x : b.pad(x, b.splat(Scalar{x.type()}), std::move(padding));
}

Value integer_product(Builder& b, Value x, const Operands& operands) {
  const auto& [left, right] = operands;
  const std::array<Roles, 2> roles = roles_in(x);
  Value a = through_views(b, left.codes, left.views);
  const Value weights = through_views(b, right.codes, right.views);
  const bool flips = a.type() == weights.type();
  const Value given_zero =
      left.zero.value ? in_result(b, x, left, left.zero, roles[0], kI32) : b.splat(Scalar{kI32}, x.sizes());
  const Value zero =
      flips ? b.binary(Op::kAdd, given_zero, b.splat_like(given_zero, is_signed(a.type()) ? kHalfRange : -kHalfRange))
            : given_zero;
  const bool has_zero = flips || left.zero.value;

  std::optional<Convolution> config;
  if (x.is(Op::kConvolution)) {
    config = x->as<Convolution>();
    a = with_input_features_last(b, a, config->dims);
    if (has_zero) a = padded_with(b, a, b.convert(spread(b, given_zero, {}, {}, {}), a.type()), *config);
  }
  if (flips)
    a = b.bitcast(b.binary(Op::kXor, a, b.splat(Scalar{a.type(), 0x80}, a.sizes())), is_signed(a.type()) ? kU8 : kI8);

  Value total = config ? b.convolution(in_whole_words(b, a, a.rank() - 1),
                                       in_whole_words(b, weights, config->dims.kernel_input_feature), *config, kI32)
                       : b.dot(a, weights, x->as<DotDims>(), kI32);
  if (has_zero)
    total = b.binary(Op::kSubtract, total, b.binary(Op::kMultiply, zero, depth_sums(b, x, weights, roles[1])));
  if (!right.zero.value) return total;
  const Value sums = config ? window_sums(b, x, a, *config) : depth_sums(b, x, a, roles[0]);
  const Value centred = b.binary(
      Op::kSubtract, sums, b.binary(Op::kMultiply, zero, b.splat(Scalar::from_int(kI32, depth_of(x)), x.sizes())));
  return b.binary(Op::kSubtract, total,
                  b.binary(Op::kMultiply, in_result(b, x, right, right.zero, roles[1], kI32), centred));
}

bool is_ready(Value x, const Operands& operands) {
  if (x.is(Op::kConvolution)) return stored_operands(x)[0] != x.operand(0);
  return x.type() == kI32 && is_byte_pair(operands[0].codes.type(), operands[1].codes.type()) &&
         std::ranges::none_of(operands,
                              [](const Quantized& operand) { return operand.zero.value || operand.has_late_view; });
}

}  // namespace

bool is_byte_product(Value x) {
  if (x.type() != kI32) return false;
  if (x.is(Op::kConvolution)) return stored_operands(x)[0] != x.operand(0) && has_suitable_sizes(x);
  const std::optional<Operands> operands = match_operands(x, false);
  return operands && is_ready(x, *operands);
}

Values product_of_bytes(hlo::Rewriter& rw, Value x) {
  if (!is_integer(x.type()) || bit_width(x.type()) > 32) return {};
  const std::optional<Operands> operands = match_operands(x, false);
  if (!operands || is_ready(x, *operands)) return {};
  return {rw.convert(integer_product(rw, x, *operands), x.type())};
}

Values fold_dequantization(hlo::Rewriter& rw, Value x) {
  // No sum may wrap, and no product of two scales or of those and a sum may leave the range of f32.
  constexpr int64_t kMaxDepth = INT32_MAX / (255 * 255);
  constexpr double kMaxScale = 0x1p40;
  const std::optional<Operands> operands = x.type() == kF32 ? match_operands(x, true) : std::nullopt;
  if (!operands || depth_of(x) > kMaxDepth) return {};
  for (const Quantized& operand : *operands) {
    if (!is_constant_that(operand.scale.value,
                          [](double scale) { return scale >= 1 / kMaxScale && scale <= kMaxScale; }) ||
        (operand.zero.value && !is_in_range(operand.zero.value, operand.codes.type())))
      return {};
  }
  const std::array<Roles, 2> roles = roles_in(x);
  const auto scale = [&](int side) {
    return in_result(rw, x, (*operands)[side], (*operands)[side].scale, roles[side], kF32);
  };
  const Value sums = rw.convert(integer_product(rw, x, *operands), kF32), left = scale(0);
  return {rw.binary(Op::kMultiply, sums, rw.binary(Op::kMultiply, left, scale(1)))};
}

}  // namespace canter::cpu
