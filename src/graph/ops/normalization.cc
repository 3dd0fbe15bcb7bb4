// Each computes in f32 at least, from the mean and then the deviations from it.
#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;

// The statistics keep the dimensions that they are taken over.
struct Standardized {
  Expr value, mean, variance, inverse_deviation;
};

Standardized standardize(const Call& c, Expr x, DimsView axes, bool centre = true) {
  const Expr mean = centre ? x.mean(axes, true) : Expr(), deviations = centre ? x - mean : x;
  const Expr variance = (deviations * deviations).mean(axes, true);
  const Expr inverse = (variance + c.real("epsilon", c.has("skip") ? 1e-12 : 1e-5)).map(kRsqrt);
  return {deviations * inverse, mean, variance, inverse};
}

// Scales and shifts along the dimension `channels`, or without one by NumPy's rule.
Expr affine(const Call& c, Expr y, std::optional<int64_t> channels = {}) {
  const auto placed = [&](const char* name) {
    const Expr factor = c[name].to(y.type());
    return (channels && factor.rank() == 1 ? factor.along(*channels, y.rank()) : factor).broadcast(y.sizes());
  };
  if (c.has("weight")) y = y * placed("weight");
  return c.has("bias") ? y + placed("bias") : y;
}

ElementType result_type(const Call& c) { return to_float(c["x"]).type(); }

// From an axis on, or those of a list, or as many of the last as the weight has.
Dims trailing_axes(const Call& c) {
  const Expr x = c["x"];
  if (c.has("axis") && c["axis"].rank() > 0) return normalize_axes(c.integers("axis"), x.rank());
  int64_t count = c.has("weight") && !c.is_onnx() ? std::max<int64_t>(c["weight"].rank(), 1) : 1;
  if (c.has("normalized_shape")) {
    const Sizes dims = c.sizes("normalized_shape");
    count = std::ssize(dims);
    for (int64_t i = 0; i < count; ++i) {
      if (is_equal(x.size(i - count), dims[i]) == 0)
        refuse("{} does not end in {}", to_string(x.sizes()), to_string(dims));
    }
  }
  return axis_range(x.axis(c.integer("axis", -count)), x.rank());
}

Outputs layer_norm(Call& c) {
  const Standardized s = standardize(c, widen(c["x"]), trailing_axes(c));
  const Expr y = affine(c, s.value).to(result_type(c));
  if (!c.is_onnx()) return y;
  const ElementType stash = c.element_type("stash_type", ElementType::kF32);
  return Exprs{y, s.mean.to(stash), s.inverse_deviation.to(stash)};
}

Outputs rms_norm(Call& c) {
  const Expr y = affine(c, standardize(c, widen(c["x"]), trailing_axes(c), false).value);
  return y.to(c.is_onnx() ? c["weight"].type() : result_type(c));
}

// onnxruntime's fusion of a residual connection with the norm after it.
template <bool kCentre>
Outputs skip_norm(Call& c) {
  Expr sum = widen(c["x"]) + c["skip"];
  if (c.has("skip_bias")) sum = sum + c["skip_bias"];
  const Standardized s = standardize(c, sum, Dims{-1}, kCentre);
  const ElementType type = result_type(c);
  return Exprs{affine(c, s.value).to(type), kCentre ? s.mean : s.variance.like(0), s.inverse_deviation, sum.to(type)};
}

Outputs batch_norm(Call& c) {
  const Expr x = widen(c["x"]);
  const int64_t channels = x.axis(c.integer("axis", x.rank() > 1));
  if (c.has("mean") != c.has("variance")) refuse("give both the mean and the variance, or neither");
  if (c.has("mean") && !c.flag("training")) {
    const auto placed = [&](const char* name) {
      const Expr given = c[name].to(x.type());
      return given.rank() == 1 ? given.along(channels, x.rank()) : given;
    };
    const Expr inverse = (placed("variance") + c.real("epsilon", 1e-5)).map(kRsqrt);
    return affine(c, (x - placed("mean").broadcast(x.sizes())) * inverse.broadcast(x.sizes()), channels)
        .to(result_type(c));
  }
  const Standardized s = standardize(c, x, complement(x.rank(), Dims{channels}));
  const Expr y = affine(c, s.value, channels).to(result_type(c));
  if (!c.is_onnx() || !c.has("mean")) return y;
  const double momentum = c.real("momentum", 0.9);
  const auto running = [&](Expr before, Expr now) {
    return (widen(before) * momentum + now.reshape(before.sizes()) * (1 - momentum)).to(before.type());
  };
  return Exprs{y, running(c["mean"], s.mean), running(c["variance"], s.variance)};
}

Outputs instance_norm(Call& c) {
  const Expr x = widen(c["x"]);
  return affine(c, standardize(c, x, axis_range(2, x.rank())).value, 1).to(result_type(c));
}

Outputs group_norm(Call& c) {
  const Expr x = widen(c["x"]);
  const int64_t groups = c.count("groups");
  if (x.size(1).is_static() && x.size(1).value() % groups != 0) {
    refuse("{} channels do not divide into {} groups", x.size(1).value(), groups);
  }
  const Expr y = standardize(c, x.reshape({x.size(0), groups, product(part(x.sizes(), 1)) / groups}), Dims{2}).value;
  // Before opset 21, ONNX had a scale for each group.
  const bool per_group = c.is_onnx() && c.opset() < 21 && c["weight"].size(0) == groups;
  return (per_group ? affine(c, y, 1).reshape(x.sizes()) : affine(c, y.reshape(x.sizes()), 1)).to(result_type(c));
}

Outputs mean_variance_norm(Call& c) {
  const Expr x = widen(c["x"]);
  const Dims axes = c.has("axis") ? c.integers("axis") : Dims{0, 2, 3};
  const Expr deviations = x - x.mean(axes, true);
  return (deviations / (sqrt((deviations * deviations).mean(axes, true)) + c.real("epsilon", 1e-9))).to(result_type(c));
}

Outputs unit_norm(Call& c) {
  const Expr x = widen(c["x"]);
  const Dims axes{c.integer("axis", -1)};
  const int64_t p = c.integer("p", 2);
  if (p != 1 && p != 2) refuse("p must be 1 or 2, not {}", p);
  const Expr norm = p == 1 ? abs(x).reduce(kAdd, axes, true) : sqrt((x * x).reduce(kAdd, axes, true));
  return (x / select(equal(norm, 0.0), 1, norm)).to(result_type(c));
}

constexpr Builtin kOps[] = {
    {"layer_norm layer_normalization onnx.LayerNormalization",
     "x weight|scale|gamma? bias|offset|beta? epsilon? axis? normalized_shape? stash_type?", layer_norm},
    {"rms_norm rms_normalization onnx.RMSNormalization onnx.SimplifiedLayerNormalization",
     "x weight|scale|gamma? epsilon? axis? normalized_shape? stash_type?", rms_norm},
    {"com.microsoft.SkipLayerNormalization", "x skip weight bias? skip_bias? epsilon?", skip_norm<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", "x skip weight skip_bias? epsilon?", skip_norm<false>},
    {"batch_norm batch_normalization onnx.BatchNormalization",
     "x weight|scale|gamma? bias|offset|beta? mean|running_mean? variance|var|running_var? epsilon? "
     "axis|feature_index? training|training_mode? momentum? spatial? is_test?",
     batch_norm},
    {"instance_norm onnx.InstanceNormalization", "x weight|scale|gamma? bias|offset|beta? epsilon?", instance_norm},
    {"group_norm group_normalization onnx.GroupNormalization",
     "x weight|scale|gamma? bias|offset|beta? groups epsilon? stash_type?", group_norm},
    {"onnx.MeanVarianceNormalization", "x axis? epsilon?", mean_variance_norm},
    {"onnx.LpNormalization", "x axis? p?", unit_norm},
};

}  // namespace

std::span<const Builtin> normalization_ops() { return kOps; }

}  // namespace canter::graph
