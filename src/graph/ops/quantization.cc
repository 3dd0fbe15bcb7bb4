// ONNX's quantized operators. A stored q stands for (q - zero_point) * scale.
#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kF32 = ElementType::kF32, kI32 = ElementType::kI32;

// A scale or zero point for the whole of `x`, for each index along an axis, or for each block along it.
Expr spread(const Call& c, Expr factor, Expr x) {
  if (product(factor.sizes()) == 1) return factor.reshape({});
  const int64_t d = x.axis(c.integer("axis", 1)), block = c.integer("block_size", 0);
  return block > 0 ? factor.repeat(d, block).slice(d, 0, x.size(d)) : factor.along(d, x.rank());
}

// `zero` may be null.
Expr quantize(Expr steps, Expr zero, ElementType type, bool saturate) {
  if (is_integer(type)) steps = widen(steps.map(kRoundEven));
  if (zero) steps = steps + zero.to(steps.type());
  return is_integer(type) ? clamp(Scalar::lowest(type).to_double(), steps, Scalar::highest(type).to_double()).to(type)
                          : cast(steps, type, saturate);
}

Outputs quantize_linear(Call& c) {
  const ElementType precision =
      c.element_type("precision", bit_width(c["scale"].type()) > 8 ? c["scale"].type() : kF32);
  const Expr x = c["x"].to(precision), zero = c.has("zero") ? spread(c, c["zero"], x) : Expr();
  const ElementType type = c.element_type("output_dtype", zero ? zero.type() : ElementType::kU8);
  return quantize(x / spread(c, c["scale"], x).to(precision), zero, type, c.flag("saturate", true));
}

Outputs dequantize_linear(Call& c) {
  Expr x = c["x"].to(kF32);
  if (c.has("zero")) x = x - spread(c, c["zero"], x).to(kF32);
  return (x * spread(c, c["scale"], x).to(kF32)).to(c.element_type("output_dtype", c["scale"].type()));
}

Outputs dynamic_quantize_linear(Call& c) {
  const Expr x = c["x"];
  const Dims all = iota_dims(x.rank());
  const Expr low = minimum(x.reduce(kMinimum, all), 0.0), high = maximum(x.reduce(kMaximum, all), 0.0);
  const Expr scale = select(equal(low, high), 1, (high - low) / 255);
  const Expr zero = quantize(-low / scale, {}, ElementType::kU8, true);
  return Exprs{quantize(x / scale, zero, ElementType::kU8, true), scale, zero};
}

// A factor that is one number, or a vector for dimension `d`, or is shaped to broadcast already.
Expr placed(Expr factor, Expr x, int64_t d) {
  return product(factor.sizes()) == 1 ? factor.reshape({}) : factor.rank() == 1 ? factor.along(d, x.rank()) : factor;
}

Expr centred(const Call& c, const char* name, const char* zero, int64_t d) {
  const Expr x = c[name].to(kI32);
  return c.has(zero) ? x - placed(c[zero], x, d).to(kI32) : x;
}

Outputs matmul_integer(Call& c) { return matmul(centred(c, "a", "a_zero", -2), centred(c, "b", "b_zero", -1)); }
Outputs conv_integer(Call& c) { return convolve(c, centred(c, "a", "a_zero", 1), centred(c, "b", "b_zero", 0)); }

// `rows` and `columns` are the dimensions of `total` that the scales of the two factors may vary along.
Expr requantize(const Call& c, Expr total, int64_t rows, int64_t columns) {
  const Expr scale =
      widen(placed(c["a_scale"], total, rows)) * placed(c["b_scale"], total, columns) / c["scale"].reshape({});
  return quantize(total.to(kF32) * scale, c["zero"].reshape({}), c["zero"].type(), true);
}

Outputs quantized_matmul(Call& c) { return requantize(c, matmul_integer(c)[0], -2, -1); }

Outputs quantized_conv(Call& c) {
  const Expr total = conv_integer(c)[0];
  return requantize(c, c.has("bias") ? total + c["bias"].along(1, total.rank()) : total, 1, 1);
}

// onnxruntime's product with a weight of [N, blocks, bytes], which has a scale and a zero point for each block.
Outputs matmul_n_bits(Call& c) {
  const int64_t bits = c.count("bits", 4), block = c.count("block_size");
  if (8 % bits != 0 || c.has("group_indices")) refuse("only blocks in order, of 2, 4 or 8 bits, are supported");
  const Size rows = c.count("n"), columns = c.count("k"), blocks = divide_up(columns, block);
  const Expr a = widen(c["a"]), codes = unpack(c["b"], bits).reshape({rows, blocks, block});
  Expr zero = c.emitter().number(a.type(), 1 << (bits - 1));
  if (c.has("zero")) {
    const Expr given = c["zero"].reshape({rows, product(c["zero"].sizes()) / rows});
    zero = (is_integer(given.type()) ? unpack(given, bits).slice(1, 0, blocks) : given).unsqueeze(-1);
  }
  const Expr weight = (codes.to(a.type()) - zero.to(a.type())) * c["scales"].to(a.type()).reshape({rows, blocks, 1});
  c.require_size(a.size(-1), Direction::kEq, columns, "the input has {0} columns, but K is {1}");
  // A last block that is not full meets zeros, so that the weights need no slicing.
  Sizes missing(a.rank(), 0);
  missing.back() = blocks * block - columns;
  const Expr whole = a.pad(c.emitter().number(a.type(), 0), Sizes(a.rank(), 0), missing);
  const Expr y = whole.dot(weight.reshape({rows, blocks * block}), {{}, {}, {a.axis(-1)}, {1}});
  return (c.has("bias") ? y + c["bias"] : y).to(c["a"].type());
}

constexpr Builtin kOps[] = {
    {"onnx.QuantizeLinear com.microsoft.QuantizeLinear",
     "x scale zero? axis? block_size? output_dtype? precision? saturate?", quantize_linear},
    {"onnx.DequantizeLinear com.microsoft.DequantizeLinear", "x scale zero? axis? block_size? output_dtype?",
     dequantize_linear},
    {"onnx.DynamicQuantizeLinear", "x", dynamic_quantize_linear},
    {"onnx.MatMulInteger", "a b a_zero? b_zero?", matmul_integer},
    {"onnx.ConvInteger", "a b a_zero? b_zero? strides? padding? dilations? groups? kernel_size? auto_pad?",
     conv_integer},
    {"onnx.QLinearMatMul", "a a_scale a_zero b b_scale b_zero scale zero", quantized_matmul},
    {"onnx.QLinearConv",
     "a a_scale a_zero b b_scale b_zero scale zero bias? strides? padding? dilations? groups? kernel_size? auto_pad?",
     quantized_conv},
    {"com.microsoft.MatMulNBits", "a b scales zero? group_indices? bias? k n bits? block_size accuracy_level?",
     matmul_n_bits},
};

}  // namespace

Expr unpack(Expr bytes, int64_t bits) {
  const Expr shifts = bytes.emitter().iota({ElementType::kU8, {8 / bits}}, 0) * Size(bits);
  const Expr codes = binary(kShiftRightLogical, bytes.unsqueeze(-1), shifts) & Size((1 << bits) - 1);
  return codes.reshape(bytes.sizes_with(-1, bytes.size(-1) * (8 / bits)));
}

std::span<const Builtin> quantization_ops() { return kOps; }

}  // namespace canter::graph
