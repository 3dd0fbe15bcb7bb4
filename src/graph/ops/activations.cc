#include <numbers>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;

// Computes in f32 at least, and rounds once.
template <Expr (*kFormula)(const Call&, Expr)>
Outputs activation(Call& c) {
  return kFormula(c, widen(c["x"])).to(to_float(c["x"]).type());
}

Outputs relu(Call& c) { return maximum(c["x"], 0.0); }
Outputs relu6(Call& c) { return clamp(0.0, c["x"], 6); }
Outputs prelu(Call& c) { return select(c["x"] < 0.0, c["x"] * c["slope"], c["x"]); }

Expr leaky_relu(const Call& c, Expr x) { return select(x < 0.0, x * c.real("alpha", 0.01), x); }
Expr thresholded_relu(const Call& c, Expr x) { return select(x > c.real("alpha", 1), x, 0.0); }
Expr elu(const Call& c, Expr x) { return select(x < 0.0, x.map(kExpm1) * c.real("alpha", 1), x); }

Expr celu(const Call& c, Expr x) {
  const double alpha = c.real("alpha", 1);
  return select(x < 0.0, (x / alpha).map(kExpm1) * alpha, x);
}

Expr selu(const Call& c, Expr x) {
  return select(x > 0.0, x, x.map(kExpm1) * c.real("alpha", 1.6732632423543772)) * c.real("gamma", 1.0507009873554805);
}

Expr hard_sigmoid(const Call& c, Expr x) {
  return clamp(0.0, x * c.real("alpha", c.is_onnx() ? 0.2 : 1.0 / 6) + c.real("beta", 0.5), 1);
}

Expr hard_swish(const Call&, Expr x) { return x * clamp(0.0, x * (1.0 / 6) + 0.5, 1); }
Expr silu(const Call& c, Expr x) { return x * sigmoid(c.has("alpha") ? x * c.real("alpha") : x); }
Expr quick_gelu(const Call& c, Expr x) { return x * sigmoid(x * c.real("alpha", 1.702)); }
Expr soft_plus(const Call&, Expr x) { return softplus(x); }
Expr soft_sign(const Call&, Expr x) { return x / (abs(x) + 1); }
Expr mish(const Call&, Expr x) { return x * tanh(softplus(x)); }

Expr shrink(const Call& c, Expr x) {
  const double bias = c.real("bias", 0), limit = c.real("lambd", 0.5);
  return select(x < -limit, x + bias, select(x > limit, x - bias, 0.0));
}

Expr with_bias(const Call& c, Expr x) { return c.has("bias") ? x + c["bias"] : x; }

Expr any_gelu(const Call& c, Expr x) {
  const bool by_name = c.is_text("approximate");
  return gelu(with_bias(c, x), by_name ? c.choice("approximate", {"none", "tanh"}) == "tanh" : c.flag("approximate"));
}

Expr fast_gelu(const Call& c, Expr x) { return gelu(with_bias(c, x), true); }
Expr swiglu(const Call& c, Expr x) { return silu(c, x) * c["other"]; }
Expr geglu(const Call& c, Expr x) { return any_gelu(c, x) * c["other"]; }

// Before opset 13, ONNX took all the dimensions from the axis on as one.
Dims softmax_axes(const Call& c, Expr x) {
  if (c.is_onnx() && c.opset() < 13) return axis_range(x.axis(c.integer("axis", 1)), x.rank());
  return c.has("axis") ? normalize_axes(c.integers("axis"), x.rank()) : Dims{x.axis(-1)};
}

Expr soft_max(const Call& c, Expr x) { return softmax(x, softmax_axes(c, x)); }

Expr log_softmax(const Call& c, Expr x) {
  const Dims axes = softmax_axes(c, x);
  const Expr shifted = x - x.reduce(kMaximum, axes, true);
  // The greatest term of the sum is 1, and would swallow the small ones that decide its own result.
  const Expr is_top = equal(shifted, 0.0);
  const Expr others = select(is_top, 0.0, exp(shifted)).reduce(kAdd, axes, true);
  return shifted - (others + (is_top.to(x.type()).reduce(kAdd, axes, true) - 1)).map(kLog1p);
}

Expr hard_max(const Call& c, Expr x) {
  const Dims axes = softmax_axes(c, x);
  if (axes.empty()) refuse("the axis is an empty list");
  const Sizes& dims = x.sizes();
  const Expr rows =
      x.reshape(join(part(dims, 0, axes[0]), Sizes{product(pick(dims, axes))}, part(dims, axes.back() + 1)));
  const Expr best = position_of_extreme(rows, kMaximum, axes[0], false).unsqueeze(axes[0]);
  return equal(rows.indices(axes[0]), best).to(x.type()).reshape(dims);
}

constexpr Builtin kOps[] = {
    {"relu onnx.Relu", "x", relu},
    {"relu6", "x", relu6},
    {"onnx.PRelu", "x slope", prelu},
    {"leaky_relu onnx.LeakyRelu", "x alpha|negative_slope?", activation<leaky_relu>},
    {"onnx.ThresholdedRelu", "x alpha?", activation<thresholded_relu>},
    {"elu onnx.Elu", "x alpha?", activation<elu>},
    {"celu onnx.Celu", "x alpha?", activation<celu>},
    {"selu onnx.Selu", "x alpha? gamma?", activation<selu>},
    {"hard_sigmoid onnx.HardSigmoid", "x alpha? beta?", activation<hard_sigmoid>},
    {"hard_swish onnx.HardSwish", "x", activation<hard_swish>},
    {"silu swish onnx.Swish", "x alpha?", activation<silu>},
    {"softplus onnx.Softplus", "x", activation<soft_plus>},
    {"softsign onnx.Softsign", "x", activation<soft_sign>},
    {"mish onnx.Mish", "x", activation<mish>},
    {"onnx.Shrink", "x bias? lambd?", activation<shrink>},
    {"gelu onnx.Gelu com.microsoft.Gelu", "x approximate?", activation<any_gelu>},
    {"com.microsoft.BiasGelu", "x bias", activation<any_gelu>},
    {"com.microsoft.FastGelu", "x bias?", activation<fast_gelu>},
    {"com.microsoft.QuickGelu", "x alpha?", activation<quick_gelu>},
    {"onnx.SwiGLU", "x other alpha?", activation<swiglu>},
    {"onnx.GeGLU", "x other approximate?", activation<geglu>},
    {"softmax onnx.Softmax", "x axis?", activation<soft_max>},
    {"log_softmax onnx.LogSoftmax", "x axis?", activation<log_softmax>},
    {"onnx.Hardmax", "x axis?", activation<hard_max>},
};

}  // namespace

Expr softmax(Expr x, DimsView axes, bool masked) {
  Expr top = x.reduce(kMaximum, axes, true);
  if (masked) top = select(equal(top, Scalar::lowest(x.type()).to_double()), 0.0, top);
  const Expr weights = exp(x - top);
  const Expr total = weights.reduce(kAdd, axes, true);
  return weights / (masked ? select(equal(total, 0.0), 1, total) : total);
}

Expr gelu(Expr x, bool approximate) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Expr step =
      approximate ? tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi)) : (x * (1 / sqrt2)).map(kChloErf);
  return x * 0.5 * (step + 1);
}

Expr softplus(Expr x) { return maximum(x, 0.0) + exp(-abs(x)).map(kLog1p); }

std::span<const Builtin> activation_ops() { return kOps; }

}  // namespace canter::graph
