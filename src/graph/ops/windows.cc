// Convolutions and pooling, over [batch, channels, spatial...].
#include <algorithm>

#include "graph/ops/call.h"
#include "stablehlo/accessors.h"

namespace canter::graph {
namespace {

using enum OpKind;

// Each list has an entry for each spatial dimension.
struct Sliding {
  Dims kernel, strides, dilations;
  Sizes low, high;

  Size reach(size_t i) const { return Size(kernel[i] - 1) * dilations[i] + 1; }
};

// An op such as conv2d or max_pool1d says in its name how many spatial dimensions it has.
int64_t spatial_rank(const Call& c, Expr x) {
  const std::string_view op = c.op();
  const int64_t named = op.size() > 2 && (op.back() | 0x20) == 'd' ? op[op.size() - 2] - '0' : 0;
  if (named >= 1 && named <= 3 && x.rank() != named + 2) {
    refuse("the operand must be [batch, channels] and {} spatial dimensions, not {}", named, to_string(x.sizes()));
  }
  if (x.rank() < 3) refuse("the operand must be [batch, channels, spatial...], not {}", to_string(x.sizes()));
  return x.rank() - 2;
}

Dims spatial_axes(Expr x) { return axis_range(2, x.rank()); }

// "NOTSET" if the amounts are given as numbers.
std::string_view padding_mode(const Call& c) {
  const char* const source = c.is_text("padding") ? "padding" : "auto_pad";
  const std::string_view mode = c.choice(source, {"NOTSET", "VALID", "SAME", "SAME_UPPER", "SAME_LOWER", ""});
  return mode == "SAME" ? "SAME_UPPER" : mode.empty() ? "NOTSET" : mode;
}

void divide_padding(Sliding& window, size_t i, Size total, bool more_at_end) {
  const Size amount = max(total, 0);
  window.low[i] = more_at_end ? amount / 2 : amount - amount / 2;
  window.high[i] = total - window.low[i];
}

// With the padding that is given as numbers: one for all, one for each dimension, or every start and then every end.
Sliding read_window(const Call& c, int64_t rank, Dims kernel, bool steps_by_kernel) {
  Sliding window{std::move(kernel), c.integers("strides", rank, 1), c.integers("dilations", rank, 1)};
  if (steps_by_kernel && !c.has("strides")) window.strides = window.kernel;
  for (const Dims& list : {window.kernel, window.strides, window.dilations}) {
    if (std::ranges::min(list) < 1 || std::ranges::max(list) > INT32_MAX) {
      refuse("the sizes, strides and dilations of a window must be positive and below 2^31, not {}",
             canter::to_string(list));
    }
  }
  window.low = window.high = Sizes(rank, 0);
  if (!c.has("padding") || padding_mode(c) != "NOTSET") return window;
  const Dims pads = c.integers("padding");
  if (c["padding"].rank() == 2 && std::ssize(pads) == 2 * rank) {
    for (int64_t i = 0; i < rank; ++i)
      std::tie(window.low[i], window.high[i]) = std::pair(pads[2 * i], pads[2 * i + 1]);
  } else if (std::ssize(pads) == 2 * rank) {
    window.low = part(to_sizes(pads), 0, rank);
    window.high = part(to_sizes(pads), rank);
  } else {
    window.low = window.high = to_sizes(c.integers("padding", rank, 0));
  }
  return window;
}

Sliding forward_window(const Call& c, Expr x, Dims kernel, bool steps_by_kernel) {
  Sliding window = read_window(c, x.rank() - 2, std::move(kernel), steps_by_kernel);
  const std::string_view mode = padding_mode(c);
  for (int64_t i = 0; i < x.rank() - 2 && mode.starts_with("SAME"); ++i) {
    const Size size = x.size(i + 2),
               covered = (divide_up(size, window.strides[i]) - 1) * window.strides[i] + window.reach(i);
    divide_padding(window, i, max(covered - size, 0), mode == "SAME_UPPER");
  }
  return window;
}

Sizes positions(const Sliding& window, SizesView spatial) {
  Sizes counts;
  for (size_t i = 0; i < spatial.size(); ++i) {
    const Size room = window.low[i] + spatial[i] + window.high[i] - window.reach(i);
    if (is_less(room, 0) == 1) {
      refuse("a window of {} does not fit in {}", canter::to_string(window.kernel), to_string(spatial));
    }
    counts.push_back((room + window.strides[i]) / window.strides[i]);
  }
  return counts;
}

// An op's padding is an attribute, so symbolic amounts are added beforehand.
Expr pad_if_symbolic(Expr x, Expr filler, Sliding& window) {
  if (is_static(window.low) && is_static(window.high)) return x;
  const Sizes none(window.low.size(), 0);
  return x.pad(filler, join(Sizes{0, 0}, std::exchange(window.low, none)),
               join(Sizes{0, 0}, std::exchange(window.high, none)));
}

Dims kernel_of(const Call& c, Expr x, Expr weight) {
  if (weight.rank() != spatial_rank(c, x) + 2 || !is_static(part(weight.sizes(), 2))) {
    refuse("the weight must have the rank of the operand and a static window, but is {}", to_string(weight.sizes()));
  }
  Dims kernel = to_dims(part(weight.sizes(), 2));
  if (c.has("kernel_size") && c.integers("kernel_size", x.rank() - 2, 0) != kernel) {
    refuse("the kernel's size is not that of the weight {}", to_string(weight.sizes()));
  }
  return kernel;
}

// `spacing` spreads the operand out first.
Expr convolution(Expr x, Expr weight, Sliding window, const Dims& spacing, int64_t groups) {
  const Exprs both = promote({x, weight});
  Emitter& emitter = x.emitter();
  if (is_equal(x.size(1), weight.size(1) * groups) == 0) {
    refuse("{} has other channels than the weight {} takes in {} groups", to_string(x.sizes()),
           to_string(weight.sizes()), groups);
  }
  Sizes spread;
  for (size_t i = 0; i < spacing.size(); ++i) spread.push_back((x.sizes()[i + 2] - 1) * spacing[i] + 1);
  const Form form{both[0].type(), join(Sizes{x.size(0), weight.size(0)}, positions(window, spread))};
  x = pad_if_symbolic(both[0], emitter.number(form.type, 0), window);
  stablehlo::Context& context = emitter.context();
  const Dims spatial = spatial_axes(x);
  return emitter.make(
      kConvolution, {x, both[1]}, form,
      {{"window_strides", context.dims(window.strides)},
       {"padding", stablehlo::padding_attr(context, to_dims(window.low), to_dims(window.high))},
       {"lhs_dilation", context.dims(spacing)},
       {"rhs_dilation", context.dims(window.dilations)},
       {"dimension_numbers", stablehlo::to_attr(context, ConvDims{0, 1, spatial, 1, 0, spatial, 0, 1, spatial})},
       {"feature_group_count", context.integer(groups)},
       {"batch_group_count", context.integer(1)}});
}

Expr with_bias(const Call& c, Expr y) { return c.has("bias") ? y + c["bias"].along(1, y.rank()) : y; }

Outputs conv(Call& c) { return with_bias(c, convolve(c, c["x"], c["weight"])); }

// The gradient of a convolution: the operand is spread out by the strides, and the kernel is flipped.
Outputs conv_transpose(Call& c) {
  const Expr x = c["x"], given = c["weight"];
  const int64_t rank = x.rank() - 2, groups = c.count("groups", 1);
  Sliding window = read_window(c, rank, kernel_of(c, x, given), false);
  const Dims extra = c.integers("output_padding", rank, 0);
  const Sizes wanted = c.has("output_shape") ? c.sizes("output_shape") : Sizes();
  if (c.has("output_shape") && std::ssize(wanted) < rank)
    refuse("output_shape needs a size for each spatial dimension");
  const std::string_view mode = padding_mode(c);
  for (int64_t i = 0; i < rank; ++i) {
    const Size size = x.size(i + 2), full = (size - 1) * window.strides[i] + window.reach(i) + extra[i];
    if (!wanted.empty() || mode.starts_with("SAME")) {
      const Size result = wanted.empty() ? size * window.strides[i] : wanted[wanted.size() - rank + i];
      divide_padding(window, i, full - result, mode == "SAME_UPPER");
    }
    window.low[i] = window.reach(i) - 1 - window.low[i];
    window.high[i] = window.reach(i) - 1 - window.high[i] + extra[i];
  }
  if (!is_static(window.low) || !is_static(window.high))
    refuse("output_shape needs an operand of static spatial sizes");
  const Sizes kernel = to_sizes(window.kernel);
  const Expr weight = given.reshape(join(Sizes{groups, given.size(0) / groups, given.size(1)}, kernel))
                          .move_axis(2, 1)
                          .reshape(join(Sizes{given.size(1) * groups, given.size(0) / groups}, kernel))
                          .reverse(spatial_axes(x));
  const Dims spacing = std::exchange(window.strides, Dims(rank, 1));
  return with_bias(c, convolution(x, weight, window, spacing, groups));
}

// A window, and how much more padding at the end lets its last place hang over.
struct Pooling {
  Sliding window;
  Sizes overhang;
};

Pooling read_pooling(const Call& c) {
  const Expr x = c["x"];
  const int64_t rank = spatial_rank(c, x);
  Pooling pooling{forward_window(c, x, c.integers("kernel_size", rank, 0), !c.is_onnx()), Sizes(rank, 0)};
  const Sliding& window = pooling.window;
  for (int64_t i = 0; i < rank && c.flag("ceil_mode") && padding_mode(c) == "NOTSET"; ++i) {
    const Size begun = window.low[i] + x.size(i + 2), padded = begun + window.high[i], stride = window.strides[i];
    Size last = divide_up(padded - window.reach(i), stride) * stride;
    // No window may start in the padding at the end.
    last = choose(is_less(last, begun), last, last - stride);
    pooling.overhang[i] = last + window.reach(i) - padded;
  }
  return pooling;
}

Exprs reduce_windows(Exprs inputs, const Exprs& identities, Pooling pooling, stablehlo::Region& body) {
  Emitter& emitter = inputs[0].emitter();
  for (size_t i = 0; i < pooling.overhang.size(); ++i)
    pooling.window.high[i] = pooling.window.high[i] + pooling.overhang[i];
  const Sizes dims = join(part(inputs[0].sizes(), 0, 2), positions(pooling.window, part(inputs[0].sizes(), 2)));
  Sliding window;
  std::vector<Form> forms;
  for (size_t i = 0; i < inputs.size(); ++i) {
    window = pooling.window;
    inputs[i] = pad_if_symbolic(inputs[i], identities[i], window);
    forms.push_back({inputs[i].type(), dims});
  }
  inputs.insert(inputs.end(), identities.begin(), identities.end());
  stablehlo::Context& context = emitter.context();
  const Dims ones{1, 1}, zeros{0, 0};
  return emitter.make(kReduceWindow, inputs, forms,
                      {{"window_dimensions", context.dims(concat(ones, window.kernel))},
                       {"window_strides", context.dims(concat(ones, window.strides))},
                       {"window_dilations", context.dims(concat(ones, window.dilations))},
                       {"padding", stablehlo::padding_attr(context, concat(zeros, to_dims(window.low)),
                                                           concat(zeros, to_dims(window.high)))}},
                      {&body});
}

Expr pool(Expr x, OpKind kind, const Pooling& pooling) {
  const Exprs identities{x.emitter().full({}, identity_of(kind, x.type()))};
  return reduce_windows({x}, identities, pooling, combiner(x.emitter().builder(), kind, x.type()))[0];
}

// The position in the flattened operand of each window's first greatest element.
Expr positions_of_maxima(const Call& c, const Pooling& pooling) {
  const Expr x = c["x"];
  Emitter& emitter = c.emitter();
  Dims order = iota_dims(x.rank());
  if (c.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Expr serial = emitter.iota({ElementType::kI64, {product(x.sizes())}}, 0).reshape(pick(x.sizes(), order));
  const Form value{x.type()}, index{serial.type()};
  const Exprs identities{emitter.full({}, identity_of(kMaximum, value.type)),
                         emitter.full({}, identity_of(kMinimum, index.type))};
  const Exprs inputs{x, serial.transpose(order)};
  return reduce_windows(inputs, identities, pooling,
                        emitter.make_region(std::vector{value, index, value, index}, [](const Exprs& a) {
                          const Expr first = (a[0] > a[2]) | (equal(a[0], a[2]) & (a[1] < a[3]));
                          return Exprs{select(first, a[0], a[2]), select(first, a[1], a[3])};
                        }))[1];
}

Outputs max_pool(Call& c) {
  const Pooling pooling = read_pooling(c);
  Exprs results{pool(c["x"], kMaximum, pooling)};
  if (c.is_onnx() && c.output_count() > 1) results.push_back(positions_of_maxima(c, pooling));
  return results;
}

Outputs average_pool(Call& c) {
  const Expr x = widen(c["x"]);
  Pooling pooling = read_pooling(c);
  const Expr total = pool(x, kAdd, pooling);
  Sliding& window = pooling.window;
  const Sizes none(window.low.size(), 0);
  Sizes counted = x.sizes();
  counted[0] = counted[1] = 1;
  if (c.flag("count_include_pad", !c.is_onnx())) {
    for (size_t i = 0; i < none.size(); ++i) counted[i + 2] = window.low[i] + counted[i + 2] + window.high[i];
    window.low = window.high = none;
  }
  const bool always_full = window.low == none && window.high == none && pooling.overhang == none;
  const Term count = always_full ? Term(product(to_sizes(window.kernel)))
                                 : Term(pool(c.emitter().number(x.type(), 1).broadcast(counted), kAdd, pooling));
  return (total / count).to(to_float(c["x"]).type());
}

Outputs norm_pool(Call& c) {
  const double p = c.real("p", 2);
  const Expr powers = pow(abs(widen(c["x"])), p);
  const Expr total =
      c.has("kernel_size") ? pool(powers, kAdd, read_pooling(c)) : powers.reduce(kAdd, spatial_axes(powers), true);
  return pow(total, 1 / p).to(c["x"].type());
}

Outputs global_average_pool(Call& c) {
  return widen(c["x"]).mean(spatial_axes(c["x"]), true).to(to_float(c["x"]).type());
}

Outputs global_max_pool(Call& c) { return c["x"].reduce(kMaximum, spatial_axes(c["x"]), true); }

// Local response normalization, whose window slides over the channels.
Outputs lrn(Call& c) {
  const Expr x = widen(c["x"]);
  const int64_t size = c.count("size");
  const Expr squares = (x * x).reshape({x.size(0), 1, x.size(1), product(part(x.sizes(), 2))});
  const Pooling pooling{{{size, 1}, {1, 1}, {1, 1}, {(size - 1) / 2, 0}, {size / 2, 0}}};
  const Expr total = pool(squares, kAdd, pooling).reshape(x.sizes());
  const double scale = c.real("alpha", 1e-4) / static_cast<double>(size);
  return (x / pow(total * scale + c.real("bias", 1), c.real("beta", 0.75))).to(c["x"].type());
}

constexpr Builtin kOps[] = {
    {"conv1d conv2d conv3d conv onnx.Conv",
     "x weight bias? strides? padding? dilations? groups? kernel_size? auto_pad?", conv},
    {"conv_transpose1d conv_transpose2d conv_transpose3d onnx.ConvTranspose",
     "x weight bias? strides? padding? output_padding? groups? dilations? kernel_size? output_shape? auto_pad?",
     conv_transpose},
    {"max_pool1d max_pool2d max_pool3d max_pool onnx.MaxPool",
     "x kernel_size strides? padding? dilations? ceil_mode? storage_order? auto_pad?", max_pool},
    {"avg_pool1d avg_pool2d avg_pool3d avg_pool average_pool average_pool2d onnx.AveragePool",
     "x kernel_size strides? padding? ceil_mode? count_include_pad? dilations? auto_pad?", average_pool},
    {"onnx.LpPool", "x kernel_size p? strides? padding? ceil_mode? dilations? auto_pad?", norm_pool},
    {"onnx.GlobalLpPool", "x p?", norm_pool},
    {"global_avg_pool global_average_pool onnx.GlobalAveragePool", "x", global_average_pool},
    {"global_max_pool onnx.GlobalMaxPool", "x", global_max_pool},
    {"onnx.LRN", "x size alpha? beta? bias?", lrn},
};

}  // namespace

Expr convolve(const Call& c, Expr x, Expr weight) {
  const Sliding window = forward_window(c, x, kernel_of(c, x, weight), false);
  return convolution(x, weight, window, Dims(x.rank() - 2, 1), c.count("groups", 1));
}

std::span<const Builtin> window_ops() { return kOps; }

}  // namespace canter::graph
