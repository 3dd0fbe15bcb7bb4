// Reductions, running totals and sorting.
#include "graph/ops/call.h"
#include "stablehlo/accessors.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;

// `formula` reduces static axes, and keeps them. Axes that an argument decides are made static first: each dimension
// becomes two, the part that stays and the part that goes, and one of them is 1.
template <typename Formula>
Expr reduce_axes(const Call& c, Expr x, Formula formula) {
  Sizes axes = c.has("axis") ? c.axes("axis", x.rank()) : Sizes();
  if (axes.empty() && (c.is_onnx() ? !c.flag("noop_with_empty_axes") : !c.has("axis")))
    axes = to_sizes(iota_dims(x.rank()));
  Sizes kept, paired;
  Dims seconds;
  for (int64_t d = 0; d < x.rank(); ++d) {
    kept.push_back(choose(is_among(d, axes), 1, x.size(d)));
    paired.append(Sizes{kept.back(), choose(is_among(d, axes), x.size(d), 1)});
    seconds.push_back(2 * d + 1);
  }
  const Expr result = is_static(axes) ? formula(x, to_dims(axes)) : formula(x.reshape(paired), seconds);
  return result.reshape(c.flag("keepdims", c.is_onnx()) ? kept : without_axes(x.sizes(), axes));
}

template <OpKind kKind>
Outputs reduction(Call& c) {
  Expr x = c["x"];
  // As in NumPy, a sum of booleans or narrow integers does not wrap.
  const bool counts = (kKind == kAdd || kKind == kMultiply) && !c.is_onnx() && !is_float(real_type(x.type()));
  if (counts && bit_width(x.type()) < 32) x = x.to(is_unsigned(x.type()) ? ElementType::kU32 : ElementType::kI32);
  x = x.to(c.element_type("dtype", x.type()));
  return reduce_axes(c, x, [](Expr y, const Dims& axes) { return y.reduce(kKind, axes); });
}

template <OpKind kKind>
Outputs truth(Call& c) {
  return reduce_axes(c, c["x"].to(ElementType::kBool), [](Expr y, const Dims& axes) { return y.reduce(kKind, axes); });
}

// Computes in f32 at least. ONNX gives integers for integers.
template <Expr (*kFormula)(const Call&, Expr, const Dims&)>
Outputs statistic(Call& c) {
  const Expr x = c["x"];
  const Expr wide = c.is_onnx() && is_integer(x.type()) ? x.to(ElementType::kF64) : widen(x);
  const Expr result = reduce_axes(c, wide, [&](Expr y, const Dims& axes) { return kFormula(c, y, axes); });
  return result.to(c.is_onnx() ? x.type() : to_float(x).type());
}

Expr mean(const Call&, Expr x, const Dims& axes) { return x.mean(axes); }
Expr sum_of_squares(const Call&, Expr x, const Dims& axes) { return (x * x).reduce(kAdd, axes); }
Expr norm1(const Call&, Expr x, const Dims& axes) { return abs(x).reduce(kAdd, axes); }
Expr norm2(const Call& c, Expr x, const Dims& axes) { return sqrt(sum_of_squares(c, x, axes)); }
Expr log_sum(const Call&, Expr x, const Dims& axes) { return log(x.reduce(kAdd, axes)); }

Expr log_sum_exp(const Call&, Expr x, const Dims& axes) {
  const Expr top = x.reduce(kMaximum, axes, true), shift = select(top.map(kIsFinite), top, 0.0);
  return log(exp(x - shift).reduce(kAdd, axes, true)) + shift;
}

Expr variance(const Call& c, Expr x, const Dims& axes) {
  const Expr count = c.emitter().scalar(product(pick(x.sizes(), axes))).to(x.type());
  return sum_of_squares(c, x - x.mean(axes, true), axes) / maximum(count - c.real("correction", 0), 0.0);
}

Expr deviation(const Call& c, Expr x, const Dims& axes) { return sqrt(variance(c, x, axes)); }

template <OpKind kKind>
Outputs arg_extreme(Call& c) {
  const bool flat = !c.has("axis") && !c.is_onnx();
  const Expr x = flat ? c["x"].reshape({product(c["x"].sizes())}) : c["x"];
  const int64_t d = x.axis(c.integer("axis", 0));
  if (x.size(d) == 0) refuse("there are no elements to choose from");
  const Expr position = position_of_extreme(x, kKind, d, c.flag("select_last_index")).to(c.element_type("dtype", kI64));
  if (!c.flag("keepdims", c.is_onnx())) return position;
  return position.reshape(flat ? Sizes(c["x"].rank(), 1) : x.sizes_with(d, 1));
}

// Of [before, length, after], along the middle.
Expr running_total(Expr x, OpKind kind, bool reverse) {
  Emitter& emitter = x.emitter();
  const Expr identity = emitter.full({}, identity_of(kind, x.type()));
  if (x.size(1) == 0) return x;
  if (x.size(1).is_static()) {
    const int64_t length = x.size(1).value();
    const Dims before{0, length - 1, 0}, none(3, 0);
    return emitter.make(
        kReduceWindow, Exprs{x, identity}, std::vector{x.form()},
        {{"window_dimensions", emitter.context().dims(Dims{1, length, 1})},
         {"padding", stablehlo::padding_attr(emitter.context(), reverse ? none : before, reverse ? before : none)}},
        {&combiner(emitter.builder(), kind, x.type())})[0];
  }
  // A window cannot have a symbolic size, so each round takes in the total from twice as far away.
  const auto proceed = [&](const Exprs& state) { return state[1] < x.size(1); };
  return emitter.loop({x, emitter.scalar(1)}, proceed, [&](const Exprs& state) {
    const Expr i = emitter.iota({kI64, {x.size(1)}}, 0), source = reverse ? i + state[1] : i - state[1];
    const Expr inside = (source >= 0.0) & (source < x.size(1));
    return Exprs{binary(kind, state[0], select(inside.along(1, 3), state[0].take(1, source), identity)), state[1] * 2};
  })[0];
}

template <OpKind kKind>
Outputs cumulative(Call& c) {
  const Expr x = c.has("axis") ? c["x"] : c["x"].reshape({product(c["x"].sizes())});
  const Sizes axes = c.has("axis") ? c.axes("axis", x.rank()) : Sizes{Size(0)};
  if (axes.size() != 1) refuse("the axis must be one number");
  Expr rows = x.to(is_bool(x.type()) ? ElementType::kI32 : x.type()).reshape(around_axis(x.sizes(), axes[0]));
  const bool reverse = c.flag("reverse");
  if (c.flag("exclusive")) {
    const Size in = reverse ? -1 : 1;
    rows = rows.pad(c.emitter().full({}, identity_of(kKind, rows.type())), Sizes{0, in, 0}, Sizes{0, -in, 0});
  }
  return running_total(rows, kKind, reverse).reshape(x.sizes());
}

// By the first operand.
Exprs sort_rows(const Exprs& operands, bool descending) {
  Emitter& emitter = operands[0].emitter();
  std::vector<Form> pairs;
  for (const Expr x : operands) pairs.insert(pairs.end(), 2, {x.type()});
  stablehlo::Region& order = emitter.make_region(pairs, [&](const Exprs& pair) {
    const Expr high = pair[!descending], low = pair[descending];
    return Exprs{is_float(high.type()) ? (high > low) | (unequal(high, high) & equal(low, low)) : high > low};
  });
  stablehlo::Context& context = emitter.context();
  return emitter.make(kSort, operands, forms_of(operands),
                      {{"dimension", context.integer(operands[0].rank() - 1)}, {"is_stable", context.boolean(true)}},
                      {&order});
}

Outputs top_k(Call& c) {
  const int64_t d = c["x"].axis(c.integer("axis", -1));
  const Expr x = c["x"].move_axis(d, -1);
  const Size k = c.size("k");
  if (is_less(x.size(-1), k) == 1 || is_less(k, 0) == 1) refuse("k does not lie between 0 and the size of the axis");
  Exprs sorted = sort_with_positions(x, c.flag("largest", true));
  for (Expr& result : sorted) result = result.slice(-1, 0, k).move_axis(-1, d);
  return sorted;
}

constexpr std::string_view kAxes = "x axis? * keepdims? noop_with_empty_axes?";
constexpr std::string_view kTyped = "x axis? * keepdims? dtype? noop_with_empty_axes?";
constexpr std::string_view kSpread = "x axis? * keepdims? correction|ddof|unbiased?";
constexpr std::string_view kPosition = "x axis? * keepdims? select_last_index? dtype?";

constexpr Builtin kOps[] = {
    {"sum reduce_sum onnx.ReduceSum", kTyped, reduction<kAdd>},
    {"prod reduce_prod onnx.ReduceProd", kTyped, reduction<kMultiply>},
    {"max amax reduce_max onnx.ReduceMax", kAxes, reduction<kMaximum>},
    {"min amin reduce_min onnx.ReduceMin", kAxes, reduction<kMinimum>},
    {"any", kAxes, truth<kMaximum>},
    {"all", kAxes, truth<kMinimum>},
    {"mean reduce_mean onnx.ReduceMean", kAxes, statistic<mean>},
    {"variance var", kSpread, statistic<variance>},
    {"std", kSpread, statistic<deviation>},
    {"logsumexp onnx.ReduceLogSumExp", kAxes, statistic<log_sum_exp>},
    {"onnx.ReduceLogSum", kAxes, statistic<log_sum>},
    {"onnx.ReduceSumSquare", kAxes, statistic<sum_of_squares>},
    {"onnx.ReduceL1", kAxes, statistic<norm1>},
    {"onnx.ReduceL2", kAxes, statistic<norm2>},
    {"argmax onnx.ArgMax", kPosition, arg_extreme<kMaximum>},
    {"argmin onnx.ArgMin", kPosition, arg_extreme<kMinimum>},
    {"cumsum onnx.CumSum", "x axis? exclusive? reverse?", cumulative<kAdd>},
    {"cumprod onnx.CumProd", "x axis? exclusive? reverse?", cumulative<kMultiply>},
    {"topk onnx.TopK", "x k axis? largest? sorted?", top_k},
};

}  // namespace

Expr position_of_extreme(Expr x, OpKind kind, int64_t d, bool last) {
  Expr is_best = equal(x, x.reduce(kind, Dims{d}, true));
  if (is_float(x.type())) is_best = is_best | unequal(x, x);
  const Expr positions = x.indices(d).to(ElementType::kI32);
  return select(is_best, positions, last ? Size(0) : x.size(d)).reduce(last ? kMaximum : kMinimum, Dims{d}).to(kI64);
}

Expr sort_values(Expr x) { return sort_rows({x}, false)[0]; }

Exprs sort_with_positions(Expr x, bool descending) {
  return sort_rows({x, x.emitter().iota({kI64, x.sizes()}, x.axis(-1))}, descending);
}

std::span<const Builtin> reduction_ops() { return kOps; }

}  // namespace canter::graph
