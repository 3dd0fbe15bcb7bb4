// Fourier transforms, and the windows and filters that go with them. ONNX writes a complex number as a last dimension
// of two reals, and a real one as a last dimension of one.
#include <numbers>

#include "graph/ops/call.h"
#include "stablehlo/attr_def.h"
#include "stablehlo/transforms/shape_calls.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kF32 = ElementType::kF32, kF64 = ElementType::kF64, kI64 = ElementType::kI64;

// Transforms are computed in f64. Vocoders take the phase of bins that are nearly empty as atan(imag / real), and in
// f32 both of those often cancel to 0.
Expr from_pairs(Expr x) {
  if (x.rank() < 2 || (x.size(-1) != 1 && x.size(-1) != 2) || !is_float(x.type()))
    refuse("a signal must be floats with a last dimension of 1 or 2, not a {}", x.value().type().text());
  x = x.to(kF64);
  if (x.size(-1) == 1) return x.squeeze(-1);
  return emit(kComplex, {x.at(-1, 0), x.at(-1, 1)}, {complex_type(x.type()), part(x.sizes(), 0, x.rank() - 1)});
}

Expr to_pairs(Expr x, ElementType type) {
  return (is_complex(x.type()) ? stack({real(x), imag(x)}, -1) : x.unsqueeze(-1)).to(type);
}

// Cuts the last dimension, or fills it with zeros.
Expr with_length(Expr x, Size length) {
  const Sizes none(x.rank(), 0);
  Sizes more = none;
  more.back() = length - x.size(-1);
  return x.pad(x.full({}, Scalar{x.type()}), none, more);
}

// Along the last dimension, for a signal of `length` samples. With `is_one_sided` the signal is real.
Expr transform(const Call& c, Expr x, Size length, bool is_inverse, bool is_one_sided) {
  c.require_size(length, Direction::kGe, 1, "a transform cannot have the length {0}");
  const bool from_real = is_one_sided && !is_inverse, to_real = is_one_sided && is_inverse;
  if (is_one_sided && from_real == is_complex(x.type()))
    refuse("a one-sided {} takes {} numbers", is_inverse ? "inverse" : "transform", from_real ? "real" : "complex");
  const ElementType part = real_type(x.type()), whole = complex_type(part);
  x = with_length(from_real ? x : x.to(whole), to_real ? length / 2 + 1 : length);
  const Form form{to_real ? part : whole, x.sizes_with(-1, from_real ? length / 2 + 1 : length)};
  stablehlo::Context& context = x.context();
  const std::string_view type = from_real ? "RFFT" : to_real ? "IRFFT" : is_inverse ? "IFFT" : "FFT";
  const stablehlo::NamedAttr kind{"fft_type", context.enum_case(stablehlo::kFftType, *stablehlo::kFftType.find(type))};
  if (length.is_static()) return emit(kFft, {x}, form, {kind, {"fft_length", context.dims(Dims{length.value()})}});
  return emit(kCustomCall, {x, c.emitter().vector(Sizes{length})}, form,
              {{"call_target_name", context.string(stablehlo::kDynamicFft)}, kind});
}

// The axis may be an input, so the signal is viewed as [before, along, after].
Outputs dft(Call& c) {
  const Expr x = from_pairs(c["x"]);
  const int64_t usual = c.opset() < 20 ? 1 : x.rank() - 1;
  const Size axis = c.has("axis") ? c.axes("axis", x.rank() + 1)[0] : usual;
  c.require_size(axis, Direction::kLt, x.rank(), "the axis {0} is not a dimension of the signal");
  const Sizes parts = around_axis(x.sizes(), axis);
  const bool is_inverse = c.flag("inverse"), is_one_sided = c.flag("onesided");
  const Size length = c.has("length") ? c.size("length") : is_inverse && is_one_sided ? (parts[1] - 1) * 2 : parts[1];
  const Expr y = transform(c, x.reshape(parts).move_axis(1, 2), length, is_inverse, is_one_sided).move_axis(2, 1);
  Sizes sizes = x.sizes();
  for (int64_t d = 0; d < x.rank(); ++d) sizes[d] = choose(is_equal(axis, d), y.size(1), sizes[d]);
  return to_pairs(y.reshape(sizes), c["x"].type());
}

Outputs stft(Call& c) {
  // PyTorch leaves out the last dimension of a real signal.
  const Expr x = from_pairs(c["x"].rank() == 2 ? c["x"].unsqueeze(-1) : c["x"]), window = c.find("window");
  if (x.rank() != 2 || (window && window.rank() != 1))
    refuse("the signal must be [batch, length, 1 or 2], and the window a vector");
  const Size step = c.size("step"), length = c.has("length") ? c.size("length") : window ? window.size(0) : x.size(1);
  c.require_size(step, Direction::kGe, 1, "the step between frames cannot be {0}");
  c.require_size(length, Direction::kLe, x.size(1), "a frame of {0} samples does not fit in a signal of {1}");
  if (window) c.require_size(window.size(0), Direction::kEq, length, "the window has {0} samples, but a frame {1}");
  const Expr starts = c.emitter().iota({kI64, {(x.size(1) - length) / step + 1}}, 0) * step;
  Expr frames = x.take(1, starts.unsqueeze(1) + c.emitter().iota({kI64, {length}}, 0));
  if (window) frames = frames * window.to(frames.type());
  // The default holds only for a real signal.
  return to_pairs(transform(c, frames, length, false, c.flag("onesided", !is_complex(x.type()))), c["x"].type());
}

// terms[0] - terms[1] cos(t) + terms[2] cos(2 t)
Expr cosine_window(const Call& c, std::array<double, 3> terms) {
  const Size size = c.size("size"), period = c.flag("periodic", true) ? size : size - 1;
  const Expr t = c.emitter().iota({kF64, {size}}, 0) * (2 * std::numbers::pi) / period;
  return (terms[0] - cos(t) * terms[1] + cos(t * 2) * terms[2]).to(c.element_type("output_datatype", kF32));
}

Outputs hann(Call& c) { return cosine_window(c, {0.5, 0.5, 0}); }
Outputs blackman(Call& c) { return cosine_window(c, {0.42, 0.5, 0.08}); }

Outputs hamming(Call& c) {
  if (c.opset() < 29) return cosine_window(c, {25.0 / 46, 21.0 / 46, 0});
  return cosine_window(c, {c.real("alpha", 0.54), c.real("beta", 0.46), 0});
}

// Triangles whose corners lie at whole bins, evenly spaced on the mel scale.
Outputs mel_weights(Call& c) {
  const Size bands = c.size("bands"), length = c.size("length");
  const auto number = [&](const char* name) { return c[name].reshape({}).to(kF64); };
  const Expr low = log1p(number("low") / 700), high = log1p(number("high") / 700);
  const Expr mels = c.emitter().iota({kF64, {bands + 2}}, 0) * ((high - low) / (bands + 2)) + low;
  const Expr corners = floor(mels.map(kExpm1) * 700 * (length + 1) / number("rate"));
  const Expr left = corners.slice(0, 0, bands), top = corners.slice(0, 1, bands + 1),
             right = corners.slice(0, 2, bands + 2);
  const Expr bin = c.emitter().iota({kF64, {length / 2 + 1, 1}}, 0);
  const Expr slope = select(bin < top, (bin - left) / (top - left), (right - bin) / (right - top));
  return select(equal(bin, top), 1, maximum(slope, 0.0)).to(c.element_type("output_datatype", kF32));
}

constexpr Builtin kOps[] = {
    {"onnx.DFT", "x length? axis? inverse? onesided?", dft},
    {"onnx.STFT", "x step window? length? onesided?", stft},
    {"onnx.HannWindow", "size periodic? output_datatype?", hann},
    {"onnx.BlackmanWindow", "size periodic? output_datatype?", blackman},
    {"onnx.HammingWindow", "size periodic? output_datatype? alpha? beta?", hamming},
    {"onnx.MelWeightMatrix", "bands length rate low high output_datatype?", mel_weights},
};

}  // namespace

std::span<const Builtin> signal_ops() { return kOps; }

}  // namespace canter::graph
