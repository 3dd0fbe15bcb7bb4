// The operators that onnxruntime's quantizer and optimizers write, in terms of ONNX's own.
#include "graph/ops/call.h"

namespace canter::graph {
namespace {

constexpr ElementType kF32 = ElementType::kF32;

// The operand `name`, which has the parameters `name_scale` and `name_zero`.
Expr dequantized(const Call& c, const std::string& name) {
  return c.apply("onnx.DequantizeLinear", {c[name], c[name + "_scale"], c.find(name + "_zero")})[0];
}

Expr quantized(const Call& c, Expr y, ElementType type) {
  return c.apply("onnx.QuantizeLinear", {y, c["scale"], c.has("zero") ? c["zero"] : c.emitter().number(type, 0)})[0];
}

// "onnx.Add" for "com.microsoft.QLinearAdd".
std::string float_op(const Call& c) { return fmt::format("onnx.{}", c.op().substr(c.op().rfind("QLinear") + 7)); }

Expr channels_second(const Call& c, Expr x) { return c.flag("channels_last") ? x.move_axis(-1, 1) : x; }
Expr channels_as_given(const Call& c, Expr y) { return c.flag("channels_last") ? y.move_axis(1, -1) : y; }

constexpr std::string_view kWindow = "kernel_size strides padding dilations ceil_mode auto_pad";

Outputs of_one(Call& c) {
  const std::string passed = fmt::format("alpha axis keepdims count_include_pad {}", kWindow);
  const Expr y = c.apply(float_op(c), {channels_second(c, dequantized(c, "x"))}, {}, passed)[0];
  return quantized(c, channels_as_given(c, y), c["x"].type());
}

Outputs of_two(Call& c) {
  return quantized(c, c.apply(float_op(c), {dequantized(c, "a"), dequantized(c, "b")})[0], c["a"].type());
}

Outputs where(Call& c) {
  return quantized(c, select(c["condition"], dequantized(c, "a"), dequantized(c, "b")), c["a"].type());
}

// Before opset 13, ONNX took all the dimensions from the axis on as one.
Outputs quantized_softmax(Call& c) {
  const Expr x = dequantized(c, "x");
  const int64_t d = x.axis(c.integer("axis", -1));
  return quantized(c, softmax(x, axis_range(d, c.integer("opset") < 13 ? x.rank() : d + 1)), c["x"].type());
}

Outputs concat(Call& c) {
  const Exprs& inputs = c.rest();
  if (inputs.size() % 3 != 0) refuse("each tensor needs a scale and a zero point");
  Exprs parts;
  for (auto first = inputs.begin(); first != inputs.end(); first += 3)
    parts.push_back(c.apply("onnx.DequantizeLinear", {first, first + 3})[0]);
  return quantized(c, concatenate(parts, c.integer("axis")), inputs[0].type());
}

Outputs conv(Call& c) {
  const Exprs operands{channels_second(c, c["a"]),
                       c["a_scale"],
                       c["a_zero"],
                       c["b"],
                       c["b_scale"],
                       c["b_zero"],
                       c["scale"],
                       c["zero"],
                       c.find("bias")};
  return channels_as_given(c, c.apply("onnx.QLinearConv", operands, {}, fmt::format("groups {}", kWindow))[0]);
}

Outputs max_pool(Call& c) {
  return c.apply("onnx.MaxPool", {c["x"].move_axis(-1, 1)}, {}, kWindow)[0].move_axis(1, -1);
}

Expr scaled_product(const Call& c, Expr a, Expr a_scale, Expr a_zero) {
  const Expr total = c.apply("onnx.MatMulInteger", {a, c["b"], a_zero, c.find("b_zero")})[0];
  const Expr y = total.to(kF32) * (a_scale.to(kF32) * c["b_scale"].to(kF32));
  return (c.has("bias") ? y + c["bias"] : y).to(c["b_scale"].type());
}

Outputs matmul_to_float(Call& c) { return scaled_product(c, c["a"], c["a_scale"], c.find("a_zero")); }

Outputs dynamic_matmul(Call& c) {
  const Exprs a = c.apply("onnx.DynamicQuantizeLinear", {c["a"]});
  return scaled_product(c, a[0], a[1], a[2]);
}

// Without a scale for the result, that is a float.
Outputs gemm(Call& c) {
  const auto factor = [&](const char* name, const char* flag) {
    return c.flag(flag) ? c[name].transpose({1, 0}) : c[name];
  };
  Expr total =
      c.apply("onnx.MatMulInteger", {factor("a", "trans_a"), factor("b", "trans_b"), c["a_zero"], c["b_zero"]})[0];
  if (c.has("c")) total = total + c["c"];
  const Expr y = total.to(kF32) * (c["a_scale"] * c.real("alpha", 1) * c["b_scale"]);
  return c.has("scale") ? quantized(c, y, c["a"].type()) : y;
}

// Picks first, so that only what is picked is decoded. An index that is out of range gives zeros.
Outputs gather_blocks(Call& c) {
  const Expr data = c["x"], scales = c["scales"], given = c["indices"];
  const int64_t along = data.axis(c.integer("gather_axis", 0)), blocked = data.axis(c.integer("quantize_axis", 1));
  const bool is_bytes = data.type() == ElementType::kU8;
  const int64_t bits = is_bytes ? c.count("bits", 4) : 8;
  if (!is_integer(given.type())) refuse("indices must be integers, not {}", name(given.type()));
  if (scales.rank() != data.rank()) refuse("the scales must have the rank of the data");
  if (8 % bits != 0 || (bits < 8 && along == data.rank() - 1))
    refuse("codes of {} bits cannot be picked along the axis {}", bits, along);
  const Expr indices = from_end(given.to(ElementType::kI64), data.size(along));
  const auto unpacked = [&](Expr x) { return bits < 8 ? unpack(x, bits) : x; };
  const Expr codes = unpacked(data.take(along, indices)).to(kF32);
  const int64_t d = blocked < along ? blocked : blocked + given.rank() - 1;
  const Size length = along == blocked ? data.size(blocked) : codes.size(d);
  const Size block = c.integer("block_size", 128) == 0 ? length : c.count("block_size", 128);
  const auto picked = [&](Expr x) { return x.take(along, along == blocked ? indices / block : indices); };
  const auto spread = [&](Expr x) { return along == blocked ? x : x.repeat(d, block).slice(d, 0, length); };
  const Expr scale = picked(scales).to(kF32);
  Expr zero = c.emitter().number(kF32, is_bytes ? 1 << (bits - 1) : 0);
  if (c.has("zero")) {
    zero = unpacked(picked(c["zero"])).to(kF32);
    zero = spread(bits < 8 ? zero.slice(-1, 0, scale.size(-1)) : zero);
  }
  const Expr is_inside = (indices >= 0.0) & (indices < data.size(along));
  const Expr placed = is_inside.reshape(join(given.sizes(), Sizes(data.rank() - 1 - along, 1)));
  return select(placed, (codes - zero) * spread(scale), 0.0).to(scales.type());
}

// The numbers that bitsandbytes' codes of 4 bits stand for: floats, and quantiles of a normal distribution.
constexpr float kBnbCodes[2][16] = {
    {0, 1.0F / 192, 2.0F / 3, 1, 1.0F / 3, 0.5F, 1.0F / 6, 0.25F, -0.0F, -1.0F / 192, -2.0F / 3, -1, -1.0F / 3, -0.5F,
     -1.0F / 6, -0.25F},
    {-1, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.09105004F, 0, 0.0795803F, 0.1609302F,
     0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1}};

// The weight is one run of codes, with the high half of each byte first, and each block has a scale.
Outputs matmul_bnb4(Call& c) {
  const int64_t kind = c.integer("quant_type");
  if (kind != 0 && kind != 1) refuse("quant_type must be 0 or 1, not {}", kind);
  Tensor table(Shape{kF32, {16}});
  for (int64_t i = 0; i < table.count(); ++i) table.set(i, Scalar::from_double(kF32, kBnbCodes[kind][i]));
  const Size rows = c.count("n"), columns = c.count("k");
  const auto leading = [&](Expr x) {
    c.require_size(product(x.sizes()), Direction::kGe, rows * columns, "there are {0} codes or scales for {1} weights");
    return x.reshape({product(x.sizes())}).slice(0, 0, rows * columns);
  };
  const Expr codes = leading(unpack(c["b"].unsqueeze(-1), 4).reverse(Dims{-1}));
  const Expr scales = leading(c["scales"].unsqueeze(-1).repeat(-1, c.count("block_size")));
  const Expr weight = (c.emitter().constant(table).take(0, codes) * scales).to(c["a"].type()).reshape({rows, columns});
  return c["a"].dot(weight, {{}, {}, {c["a"].axis(-1)}, {c.flag("trans_b", true)}});
}

constexpr Builtin kOps[] = {
    {"com.microsoft.QLinearAdd com.microsoft.QLinearMul", "a a_scale a_zero? b b_scale b_zero? scale zero?", of_two},
    {"com.microsoft.QLinearSigmoid", "x x_scale x_zero? scale zero?", of_one},
    {"com.microsoft.QLinearLeakyRelu", "x x_scale x_zero? scale zero? alpha?", of_one},
    {"com.microsoft.QLinearReduceMean", "x x_scale x_zero? scale zero? axis? keepdims?", of_one},
    {"com.microsoft.QLinearGlobalAveragePool", "x x_scale x_zero? scale zero? channels_last?", of_one},
    {"com.microsoft.QLinearAveragePool",
     "x x_scale x_zero? scale zero? kernel_size strides? padding? ceil_mode? count_include_pad? auto_pad? "
     "channels_last?",
     of_one},
    {"com.microsoft.QLinearSoftmax", "x x_scale x_zero? scale zero? axis? opset", quantized_softmax},
    {"com.microsoft.QLinearWhere", "condition a a_scale a_zero b b_scale b_zero scale zero", where},
    {"com.microsoft.QLinearConcat", "scale zero inputs* axis", concat},
    {"com.microsoft.QLinearConv",
     "a a_scale a_zero b b_scale b_zero scale zero bias? strides? padding? dilations? groups? kernel_size? auto_pad? "
     "channels_last?",
     conv},
    {"com.microsoft.NhwcMaxPool", "x kernel_size strides? padding? dilations? ceil_mode? auto_pad? storage_order?",
     max_pool},
    {"com.microsoft.QGemm", "a a_scale a_zero b b_scale b_zero c? scale? zero? alpha? trans_a? trans_b?", gemm},
    {"com.microsoft.MatMulIntegerToFloat", "a b a_scale b_scale a_zero? b_zero? bias?", matmul_to_float},
    {"com.microsoft.DynamicQuantizeMatMul", "a b b_scale b_zero? bias?", dynamic_matmul},
    {"com.microsoft.MatMulBnb4", "a b scales k n block_size quant_type trans_b? training_mode?", matmul_bnb4},
    {"com.microsoft.GatherBlockQuantized", "x indices scales zero? gather_axis? quantize_axis? block_size? bits?",
     gather_blocks},
};

}  // namespace

std::span<const Builtin> quantized_layer_ops() { return kOps; }

}  // namespace canter::graph
