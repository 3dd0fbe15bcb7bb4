#include "differential/generator.h"

namespace canter::differential {
namespace {

using enum ElementType;

// A sum of `depth` products for each element, of operands so small that none of it rounds in f32 or a wider result.
Vars sums_of_products(Generator& g, std::string_view op, Var a, Var b, int64_t depth, const Dims& sizes,
                      std::string_view attrs) {
  ElementType type = a.type();
  if (g.one_in(3) && !is_complex(type) && !is_bool(type) && bit_width(type) < 32)
    type = is_float(type) ? kF32 : is_signed(type) ? kI32 : kU32;
  const double terms = static_cast<double>(std::max<int64_t>(depth, 1)) * (is_complex(type) ? 2 : 1);
  const double room = whole_limit(real_type(type) == kF64 ? kF64 : kF32) / terms;
  b = g.bounded(b, 5);
  a = g.bounded(a, room / 5);
  Var y = g.emit(op, {a, b}, Shape{type, sizes}, attrs);
  if (a.bound * b.bound * terms <= whole_limit(type)) y.bound = a.bound * b.bound * terms;
  return {y};
}

bool is_affordable(const Generator& g, const Var& x, const Dims& sizes, const Dims& other_sizes, int64_t depth) {
  return !is_unsigned_float(x.type()) && sizes.size() <= 6 &&
         std::max(product(sizes), product(other_sizes)) <= g.max_count() && product(sizes) * depth <= 4 * g.max_work();
}

Vars dot(Generator& g, const Var& a, const Var& b, const DotDims& dims) {
  Dims sizes = pick(a.dims(), dims.lhs_batch);
  sizes.append(pick(a.dims(), complement(a.rank(), concat(dims.lhs_batch, dims.lhs_contracting))));
  sizes.append(pick(b.dims(), complement(b.rank(), concat(dims.rhs_batch, dims.rhs_contracting))));
  const int64_t depth = product(pick(a.dims(), dims.lhs_contracting));
  if (!is_affordable(g, a, sizes, {}, depth)) return {};
  return sums_of_products(
      g, "dot_general", a, b, depth, sizes,
      fmt::format("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {}, rhs_batching_dimensions = {}, "
                  "lhs_contracting_dimensions = {}, rhs_contracting_dimensions = {}>",
                  to_string(dims.lhs_batch), to_string(dims.rhs_batch), to_string(dims.lhs_contracting),
                  to_string(dims.rhs_contracting)));
}

Vars any_dot(Generator& g, const Var& x) {
  DotDims dims;
  for (const int64_t d : g.random.permutation(x.rank())) {
    if (g.one_in(2)) (g.one_in(3) ? dims.lhs_batch : dims.lhs_contracting).push_back(d);
  }
  Dims sizes = pick(x.dims(), concat(dims.lhs_batch, dims.lhs_contracting));
  for (int64_t i = g.random.among({0, 1, 1, 1, 2}); i > 0; --i) sizes.push_back(g.some_size(33));
  if (product(sizes) > g.max_count() || sizes.size() > 6) return {};
  const Dims order = g.random.permutation(sizes.size()), places = inverse_permutation(order);
  dims.rhs_batch = Dims(DimsView(places).first(dims.lhs_batch.size()));
  dims.rhs_contracting = Dims(DimsView(places).subspan(dims.lhs_batch.size(), dims.lhs_contracting.size()));
  const Var y = g.any({x.type(), pick(sizes, order)});
  if (g.one_in(2)) return dot(g, y, x, {dims.rhs_batch, dims.lhs_batch, dims.rhs_contracting, dims.lhs_contracting});
  Vars z = dot(g, x, y, dims);
  if (z.empty() || !g.one_in(4)) return z;
  Dims swapped = iota_dims(z[0].rank());
  std::rotate(swapped.begin() + dims.lhs_batch.size(),
              swapped.end() - (sizes.size() - dims.lhs_batch.size() - dims.lhs_contracting.size()), swapped.end());
  return {g.move("transpose", z, 1, pick(z[0].dims(), swapped), "permutation = " + index_array(swapped))};
}

// As the queries of attention are scaled after their heads have been moved.
Vars negated_transpose_layer(Generator& g, const Var& x) {
  const int64_t rows = g.random.between(9, 20), depth = g.random.between(9, 20);
  const Var stored = g.bounded(g.fitted(x, {kF32, {depth, rows}}), 5);
  Var a =
      g.emit("negate", {g.move("transpose", {stored}, 1, {rows, depth}, "permutation = " + index_array(Dims{1, 0}))},
             Shape{kF32, {rows, depth}});
  a.bound = stored.bound;
  return dot(g, a, g.any({kF32, {depth, 16}}), {{}, {}, {1}, {0}});
}

// The rows of `x` times weights, which may differ by batch or be transposed.
Vars dense_layer(Generator& g, const Var& x) {
  if (x.rank() < 2) return {};
  const int64_t depth = x.dims().back();
  const Dims batch = iota_dims(g.one_in(2) ? x.rank() - 2 : 0);
  const bool transposed = g.one_in(3);
  const int64_t width = g.one_in(3) ? depth : g.random.between(8, 40);
  const Dims sizes = concat(pick(x.dims(), batch), transposed ? Dims{width, depth} : Dims{depth, width});
  if (product(sizes) > g.max_count()) return {};
  return dot(g, x, g.any({x.type(), sizes}),
             {batch, batch, {x.rank() - 1}, {static_cast<int64_t>(batch.size()) + transposed}});
}

// The heads of `x` times keys that are each repeated for several of them, in a row or in turn.
Vars grouped_heads(Generator& g, const Var& x) {
  if (x.rank() < 2) return {};
  const int64_t heads = x.dims()[0], depth = x.dims().back(), times = heads % 3 == 0 ? 3 : 2, keys = g.some_size(20);
  if (heads <= times || heads % times != 0 || heads * keys * depth > g.max_count()) return {};
  const Var shared = g.any({x.type(), {heads / times, keys, depth}});
  const Var all = g.one_in(3) ? g.broadcast(shared, {times, heads / times, keys, depth}, Dims{1, 2, 3})
                              : g.broadcast(shared, {heads / times, times, keys, depth}, Dims{0, 2, 3});
  const Var y = g.move("transpose", {g.reshape(all, {heads, keys, depth})}, 1, {keys, heads, depth},
                       "permutation = " + index_array(Dims{1, 0, 2}));
  return g.one_in(3) ? dot(g, y, x, {{1}, {0}, {2}, {x.rank() - 1}}) : dot(g, x, y, {{0}, {1}, {x.rank() - 1}, {2}});
}

// `x` times weights of i8 that have a scale along some of their dimensions, and may pass through a view.
Vars quantized_layer(Generator& g, const Var& given) {
  Var x = given;
  if (x.rank() == 0 || (x.type() != kF32 && x.type() != kBF16 && x.type() != kF16)) return {};
  const Dims batch = iota_dims(g.one_in(3) ? std::min(x.rank() - 1, 1) : 0);
  const Dims sizes = concat(pick(x.dims(), batch), Dims{x.dims().back(), g.random.between(2, 20)});
  if (product(sizes) > g.max_count()) return {};
  const Dims order = g.random.permutation(sizes.size());
  const bool reshapes = g.one_in(3);
  const Shape stored{x.type(), pick(sizes, order)};
  const auto small = [&](const Dims& dims, int64_t most) {
    Tensor values(Shape{kI8, dims});
    for (int64_t i = 0; i < values.count(); ++i) values.set(i, Scalar::from_double(kI8, g.random.between(-most, most)));
    return g.convert(g.input(values), x.type());
  };
  const Dims along = g.some_of(stored.rank());
  const Var codes = small(stored.dims, 2);
  Var scales = small(pick(stored.dims, along), 2);
  if (g.one_in(3)) {
    // The products are the same small whole numbers as without this, so `x` keeps its bound.
    const double extreme = extreme_scale(x.type(), g.random);
    const Var whole = g.bounded(x, 5);
    x = g.binary("multiply", whole, g.number(extreme, x.shape));
    x.bound = whole.bound;
    scales = g.binary("multiply", scales, g.number(1 / extreme, scales.shape));
  } else if (g.one_in(4)) {
    scales = g.select(g.compare("EQ", scales, g.number(2, scales.shape)), g.number(INFINITY, scales.shape), scales);
  }
  Var w = g.binary("multiply", codes, g.broadcast(scales, stored.dims, along));
  w.bound = 4;
  w = reshapes ? g.reshape(w, sizes)
               : g.move("transpose", {w}, 1, sizes, "permutation = " + index_array(inverse_permutation(order)));
  const Dims of_x{x.rank() - 1}, of_w{std::ssize(batch)};
  return g.one_in(3) ? dot(g, w, x, {batch, batch, of_w, of_x}) : dot(g, x, w, {batch, batch, of_x, of_w});
}

// Integers of any size, whose sums wrap.
Vars integer_layer(Generator& g, const Var& x) {
  if (x.count() == 0) return {};
  const ElementType type = g.random.among({kBool, kI8, kI16, kU16, kI32, kU32});
  const int64_t depth = g.random.between(4, 70);
  const int64_t rows = g.random.between(4, 12), columns = g.random.among<int64_t>({1, 4, 9});
  const Var a = g.fitted(g.convert(x, type), {type, {g.is_large() ? 100 * rows : rows, depth}});
  return dot(g, a, g.any({type, {depth, columns}}), {{}, {}, {1}, {0}});
}

int64_t some_divisor(Generator& g, int64_t size) {
  int64_t divisor = g.random.between(1, std::max<int64_t>(size, 1));
  while (size % divisor != 0) --divisor;
  return g.one_in(3) ? std::max<int64_t>(size, 1) : divisor;
}

struct ConvolutionOp {
  Dims kernel, output;
  int64_t output_feature;  // Of the kernel.
  int64_t depth;
  std::string attrs;
};

enum class Form : uint8_t { kAny, kTransposed, kLayer };

std::optional<ConvolutionOp> some_convolution(Generator& g, const Var& x, Form form) {
  if (x.rank() < 2 || x.rank() > 5) return {};
  const bool is_transposed = form == Form::kTransposed, is_layer = form == Form::kLayer;
  // Sizes are listed as batch or input feature, then the other feature, then space. An order lays them out.
  Dims input_order = g.random.permutation(x.rank());
  if (g.one_in(3)) std::swap(*std::ranges::find(input_order, 1), input_order.back());
  if (is_layer)
    std::swap(*std::ranges::find(input_order, 1), input_order[std::ranges::max_element(x.dims()) - x.dims().begin()]);
  const Dims kernel_order = g.random.permutation(x.rank()),
             output_order = is_layer && !g.one_in(4) ? input_order : g.random.permutation(x.rank());
  const Dims input = pick(x.dims(), inverse_permutation(input_order)), space(DimsView(input).subspan(2));
  const int64_t feature_groups = g.one_in(3) ? some_divisor(g, input[1]) : 1;
  const int64_t batch_groups = !is_transposed && feature_groups == 1 && g.one_in(6) ? some_divisor(g, input[0]) : 1;
  const bool is_filter = form != Form::kTransposed && g.one_in(3);
  const int64_t features =
      (is_layer && feature_groups < 8 ? g.random.between(8, 20)
                                      : g.some_size(is_filter || (is_transposed && g.one_in(2)) ? 3 : 17)) *
      feature_groups * batch_groups;
  Window window = some_window(g, space, !is_filter);
  for (size_t s = 0; is_filter && s < space.size(); ++s) {
    window.sizes[s] = space.size() == 1 ? 9 : 3;
    window.pad_low[s] = window.pad_high[s] = window.sizes[s] / 2;
  }
  if (const Dims ones(space.size(), 1), zeros(space.size()); is_layer && g.one_in(3))
    window = {ones, ones, zeros, zeros, ones, ones};
  for (size_t s = 0; is_transposed && s < space.size(); ++s) {
    window.strides[s] = window.window_dilations[s] = 1;
    window.base_dilations[s] = g.random.between(1, 3);
  }
  const Dims kernel = concat(Dims{input[1] / feature_groups, features}, window.sizes);
  const Dims output = concat(Dims{input[0] / batch_groups, features}, window_positions(window, space));
  const int64_t depth = kernel[0] * product(window.sizes);
  if (is_layer ? product(output) * depth > 8 * g.max_work() : !is_affordable(g, x, output, kernel, 2 * depth))
    return {};

  const auto layout = [](const Dims& order, std::string_view letters) {
    return joined(order, [&](int64_t d) { return d < 2 ? std::string(1, letters[d]) : std::to_string(d - 2); });
  };
  const std::string reversal = joined(space, [&](int64_t) { return std::string(g.one_in(4) ? "true" : "false"); });
  const std::string attrs = fmt::format(
      "dimension_numbers = #stablehlo.conv<[{}]x[{}]->[{}]>, window_strides = {}, {}, lhs_dilation = {}, rhs_dilation "
      "= {}, window_reversal = array<i1{}{}>, feature_group_count = {} : i64, batch_group_count = {} : i64",
      layout(input_order, "bf"), layout(kernel_order, "io"), layout(output_order, "bf"), index_array(window.strides),
      padding_attr(window), index_array(window.base_dilations), index_array(window.window_dilations),
      space.empty() ? "" : ": ", reversal, feature_groups, batch_groups);
  return ConvolutionOp{pick(kernel, kernel_order), pick(output, output_order), inverse_permutation(kernel_order)[1],
                       depth, attrs};
}

Vars convolve(Generator& g, const Var& x, Form form) {
  const std::optional<ConvolutionOp> op = some_convolution(g, x, form);
  if (!op) return {};
  return sums_of_products(g, "convolution", x, g.any({x.type(), op->kernel}), op->depth, op->output, op->attrs);
}

Vars convolution(Generator& g, const Var& x) { return convolve(g, x, Form::kAny); }

Vars transposed_convolution(Generator& g, const Var& x) {
  Dims sizes(g.random.between(3, 4));
  for (int64_t& size : sizes) size = g.random.between(2, 5);
  return convolve(g, g.fitted(x, {g.random.among({kF32, kF32, kF64, kC64}), sizes}), Form::kTransposed);
}

// The sizes of a small image, with many features in any place.
Dims some_image(Generator& g) {
  const Dims sizes{g.random.between(1, 2), g.random.between(3, 5), g.random.between(4, 5), g.random.between(16, 25)};
  return pick(sizes, g.random.permutation(sizes.size()));
}

// Later steps are likely to take its result, and so must follow the layout that it is given.
Vars convolutional_layer(Generator& g, const Var& x) {
  return convolve(g, g.fitted(x, {g.random.among({kF32, kF32, kBF16}), some_image(g)}), Form::kLayer);
}

// Bytes less a zero point, and for floats times a scale. Both may change along dimension `d`, unless that is negative.
Var dequantized(Generator& g, const Var& x, const Dims& sizes, ElementType type, int64_t d) {
  const ElementType stored = g.one_in(2) ? kI8 : kU8;
  const Dims along = d >= 0 && g.one_in(2) ? Dims{d} : Dims{};
  Var y = g.convert(g.fitted(g.convert(x, stored), {stored, sizes}), type);
  if (!g.one_in(3)) {
    Tensor zeros(Shape{stored, pick(sizes, along)});
    for (int64_t i = 0; i < zeros.count(); ++i)
      zeros.set(i, Scalar{stored, static_cast<uint64_t>(g.random.between(0, 255))});
    y = g.binary("subtract", y,
                 g.broadcast(g.convert(g.one_in(2) ? g.input(zeros) : g.constant(zeros), type), sizes, along));
  }
  if (!is_float(type)) return y;
  Tensor scales(Shape{type, pick(sizes, along)});
  for (int64_t i = 0; i < scales.count(); ++i) scales.set(i, Scalar::from_double(type, g.random.among({0.25, 2.0})));
  return g.binary("multiply", y, g.broadcast(g.constant(scales), sizes, along));
}

// A matmul or a convolution of two quantized operands. No sum of up to 256 such terms rounds in f32.
Vars byte_layer(Generator& g, const Var& x) {
  const ElementType type = g.random.among({kI32, kI32, kI16, kF32, kF32});
  const auto weights = [&](const Dims& sizes, int64_t d) {
    return dequantized(g, g.any({kI8, sizes}), sizes, type, d);
  };
  if (g.one_in(2)) {
    const int64_t rows = g.random.between(9, 20), depth = g.random.between(30, 70), columns = g.random.between(9, 40);
    const int64_t left = g.one_in(4), right = g.one_in(2);  // Where the rows and the columns are.
    const Var a = dequantized(g, x, left ? Dims{depth, rows} : Dims{rows, depth}, type, left);
    return {g.emit("dot_general", {a, weights(right ? Dims{depth, columns} : Dims{columns, depth}, right)},
                   Shape{type, {rows, columns}},
                   fmt::format("dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [{}], "
                               "rhs_contracting_dimensions = [{}]>",
                               1 - left, 1 - right))};
  }
  const Var image = dequantized(g, x, some_image(g), type, -1);
  const std::optional<ConvolutionOp> op = some_convolution(g, image, Form::kLayer);
  if (!op || op->depth > 256) return {};
  return {g.emit("convolution", {image, weights(op->kernel, op->output_feature)}, Shape{type, op->output}, op->attrs)};
}

// Each group takes a range of rows, as in `ragged_dot`, for its own weights or for their gradient.
Vars grouped_layer(Generator& g, const Var& x) {
  const ElementType type = g.random.among({kF32, kF32, kF64, kBF16});
  const int64_t groups = g.random.between(3, 4), rows = g.random.between(16, 20), depth = g.random.between(16, 18),
                columns = g.random.between(16, 18);
  const auto masked = [&](const Var& matrix) {
    const Shape places{kI32, {groups, rows, matrix.dims()[1]}};
    const auto bound = [&] { return g.broadcast(g.indices({kI32, {groups}}, rows), places.dims, Dims{0}); };
    const Var first = bound(), row = g.iota(places, 1);
    const Var shown = g.binary("and", g.compare("LE", first, row), g.compare("LT", row, bound()));
    const Var own = g.bounded(matrix, 5);
    Var y = g.select(shown, g.broadcast(own, places.dims, Dims{1, 2}), g.splat(Scalar{type}, places.dims));
    y.bound = own.bound;
    return y;
  };
  const Var a = masked(g.fitted(x, {type, {rows, depth}}));
  if (g.one_in(2)) return dot(g, a, masked(g.any({type, {rows, columns}})), {{0}, {0}, {1}, {1}});
  return dot(g, a, g.any({type, {groups, depth, columns}}), {{}, {}, {0, 2}, {0, 1}});
}

// Some rows of a layer's result, or a layer on rows that are padded with zeros, as around the logits of a language
// model.
Vars shifted_layer(Generator& g, const Var& x) {
  const int64_t rows = g.random.between(12, 20), wide = g.random.between(30, 40), narrow = g.random.between(3, 5),
                first = g.random.between(0, 2);
  if (g.one_in(2)) {
    const Vars y = dot(g, g.fitted(x, {kF32, {2, rows, narrow}}), g.any({kF32, {narrow, wide}}), {{}, {}, {2}, {0}});
    if (y.empty()) return {};
    return {g.move("slice", y, 1, {2, rows - 2, wide},
                   fmt::format("start_indices = {}, limit_indices = {}, strides = {}", index_array(Dims{0, first, 0}),
                               index_array(Dims{2, first + rows - 2, wide}), index_array(Dims{1, 1, 1})))};
  }
  const Var own = g.bounded(g.fitted(x, {kF32, {rows - 2, wide}}), 5);
  Var padded =
      g.emit("pad", {own, g.splat(Scalar{kF32})}, Shape{kF32, {rows, wide}},
             fmt::format("edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}",
                         index_array(Dims{first, 0}), index_array(Dims{2 - first, 0}), index_array(Dims{0, 0})));
  padded.bound = own.bound;
  const int64_t summed = g.one_in(2);
  return dot(g, padded, g.any({kF32, {padded.dims()[summed], narrow}}), {{}, {}, {summed}, {0}});
}

// The bounds are those of the type, or just inside them.
Vars quantize(Generator& g, const Var& x) {
  if (x.type() != kF32 && x.type() != kF64) return {};
  const ElementType type = g.random.among({kI8, kU8, kI16});
  const Var raised = g.binary("maximum", x, g.number(Scalar::lowest(type).to_double() + g.one_in(4), x.shape));
  return {g.emit("convert",
                 {g.binary("minimum", raised, g.number(Scalar::highest(type).to_double() - g.one_in(4), x.shape))},
                 x.shape.with_type(type))};
}

constexpr Step kSteps[] = {{any_dot, 9, 4},
                           {dense_layer, 3, 16},
                           {quantized_layer, 5, 3},
                           {grouped_heads, 5, 0},
                           {convolution, 10, 3},
                           {transposed_convolution, 2, 0},
                           {integer_layer, 2, 1},
                           {convolutional_layer, 3, 0},
                           {byte_layer, 3, 0},
                           {quantize, 2, 0},
                           {shifted_layer, 2, 0},
                           {grouped_layer, 2, 0},
                           {negated_transpose_layer, 1, 0}};

}  // namespace

std::span<const Step> product_steps() { return kSteps; }

std::optional<Approximation> fourier_transform(Generator& g, const Var& x) {
  if (x.rank() == 0) return std::nullopt;
  Dims lengths(DimsView(x.dims()).last(g.random.between(1, std::min(x.rank(), 3))));
  if (x.count() * std::ranges::max(lengths) > 10 * g.max_work()) return std::nullopt;
  const std::string_view kind = g.random.among({"FFT", "IFFT", "RFFT", "IRFFT"});
  const ElementType part = g.one_in(2) ? kF32 : kF64;
  Shape shape{kind == "IRFFT" ? part : complex_type(part), x.dims()};
  if (kind == "RFFT" && lengths.back() > 0) shape.dims.back() = lengths.back() / 2 + 1;
  if (kind == "IRFFT" && lengths.back() > 0)
    shape.dims.back() = lengths.back() = std::max<int64_t>(1, 2 * lengths.back() - g.random.between(1, 2));

  Var signal = g.convert(g.convert(x, kI4), part);
  if (kind != "RFFT")
    signal = g.emit("complex", {signal, g.convert(g.any(x.shape.with_type(kI4)), part)},
                    x.shape.with_type(complex_type(part)));
  // Each of log n stages rounds sums that are at most n times the largest element.
  const auto points = static_cast<double>(product(lengths));
  const double largest = 12 * (kind[0] == 'I' ? 1 : points);
  Var y = g.emit("fft", {signal}, shape,
                 fmt::format("fft_type = #stablehlo<fft_type {}>, fft_length = {}", kind, index_array(lengths)));
  if (g.one_in(2)) y = g.emit("negate", {y}, shape);  // So that the transform can be in the middle of a tiled stage.
  return Approximation{y, {.absolute = largest * std::log2(4 * points) / whole_limit(part) * 4}};
}

}  // namespace canter::differential
