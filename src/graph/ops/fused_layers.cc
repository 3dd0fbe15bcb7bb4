// The fusions of float ops that onnxruntime's optimizers write. Each is spelt out again as the ops that it stands for.
#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI32 = ElementType::kI32;

// `parameters` are those of the activation's own operator, in order.
Expr activate(const Call& c, Expr x, const Exprs& parameters) {
  const std::string_view op =
      c.choice("activation", {"", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "Clip", "HardSigmoid", "HardSwish", "Elu",
                              "Selu", "Softplus", "Softsign", "ThresholdedRelu"});
  Exprs operands{x};
  operands.insert(operands.end(), parameters.begin(), parameters.end());
  return op.empty() ? x : c.apply(fmt::format("onnx.{}", op), operands)[0];
}

Outputs fused_conv(Call& c) {
  Expr y = convolve(c, c["x"], c["weight"]);
  if (c.has("bias")) y = y + c["bias"].along(1, y.rank());
  Exprs parameters;
  for (const double number : c.has("activation_params") ? c.reals("activation_params") : std::vector<double>())
    parameters.push_back(c.emitter().literal(Scalar::from_double(ElementType::kF64, number)));
  return activate(c, c.has("residual") ? y + c["residual"] : y, parameters);
}

Outputs fused_gemm(Call& c) {
  const Expr y = c.apply("onnx.Gemm", {c["a"], c["b"], c.find("c")}, {}, "alpha beta trans_a trans_b")[0];
  return activate(
      c, y, {c.find("activation_alpha"), c.find(c.has("activation_gamma") ? "activation_gamma" : "activation_beta")});
}

// A batch that is transposed has the rows of its matrices first. A vector is never transposed.
Outputs fused_matmul(Call& c) {
  const auto factor = [&](const char* name, const char* batch_flag, const char* flag) {
    const Expr x = c.flag(batch_flag) ? c[name].move_axis(0, -2) : c[name];
    return c.flag(flag) && x.rank() > 1 ? x.move_axis(-1, -2) : x;
  };
  const Expr y = matmul(factor("a", "trans_batch_a", "trans_a"), factor("b", "trans_batch_b", "trans_b"));
  return c.real("alpha", 1) == 1 ? y : y * c.real("alpha");
}

// BERT's first layer. In its quantized form each table has a scale and a zero point.
Outputs embed_layer_norm(Call& c) {
  const Expr ids = c["ids"];
  if (ids.rank() != 2) refuse("the ids must be [batch, length]");
  const auto decoded = [&](const std::string& name, Expr x) {
    return c.has(name + "_scale") ? c.apply("onnx.DequantizeLinear", {x, c[name + "_scale"], c.find(name + "_zero")})[0]
                                  : x;
  };
  const auto look_up = [&](const std::string& table, Expr rows) {
    c.require_within(rows, 0, c[table].size(0) - 1, "index");
    return decoded(table, c[table].take(0, rows));
  };
  if (!c.has("position_ids"))
    c.require_size(ids.size(1), Direction::kLe, c["positions"].size(0), "there are {0} tokens, but only {1} positions");
  const Expr words = look_up("words", ids);
  Expr sum = widen(words) + (c.has("position_ids") ? look_up("positions", c["position_ids"])
                                                   : decoded("positions", c["positions"].slice(0, 0, ids.size(1))));
  if (c.has("segment_ids")) sum = sum + look_up("segments", c["segment_ids"]);
  const Expr epsilon = c.emitter().literal(Scalar::from_double(ElementType::kF64, c.real("epsilon", 1e-12)));
  const Expr y = c.apply("layer_norm", {sum, decoded("gamma", c["gamma"]), decoded("beta", c["beta"]), epsilon})[0];
  const Expr lengths =
      c.has("mask") ? equal(c["mask"], 1).to(kI32).sum({1}) : c.emitter().full(Sizes{ids.size(0)}, Scalar{kI32});
  return Exprs{y.to(words.type()), lengths, sum.to(words.type())};
}

constexpr Builtin kOps[] = {
    {"com.microsoft.FusedConv",
     "x weight bias? residual? activation? activation_params? strides? padding? dilations? groups? kernel_size? "
     "auto_pad?",
     fused_conv},
    {"com.microsoft.FusedGemm",
     "a b c? alpha? beta? trans_a? trans_b? activation? activation_alpha? activation_beta? activation_gamma?",
     fused_gemm},
    {"com.microsoft.FusedMatMul com.microsoft.TransposeMatMul",
     "a b trans_a? trans_b? trans_batch_a? trans_batch_b? alpha?", fused_matmul},
    {"com.microsoft.EmbedLayerNormalization",
     "ids segment_ids? words positions segments? gamma beta mask? position_ids? epsilon? mask_index_type?",
     embed_layer_norm},
    {"com.microsoft.QEmbedLayerNormalization",
     "ids segment_ids? words positions segments? gamma beta mask? words_scale positions_scale segments_scale? "
     "gamma_scale beta_scale words_zero positions_zero segments_zero? gamma_zero beta_zero epsilon? mask_index_type?",
     embed_layer_norm},
};

}  // namespace

std::span<const Builtin> fused_layer_ops() { return kOps; }

}  // namespace canter::graph
