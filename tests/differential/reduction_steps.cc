#include "base/accumulation.h"
#include "differential/generator.h"

namespace canter::differential {
namespace {

using enum ElementType;
using Freedom = Combiner::Freedom;
using Sees = Writer::Sees;

std::vector<Shape> scalars(const Vars& vars, int copies_of_each) {
  std::vector<Shape> shapes;
  for (const Var& x : vars) shapes.insert(shapes.end(), copies_of_each, Shape{x.type()});
  return shapes;
}

Vars followed_by(Vars first, const Vars& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A barrier is more than a kernel can inline, so a body with one has to run as a loop.
Var now_and_then_hidden(Generator& g, const Var& x, int one_in) {
  return !g.is_large() && g.one_in(one_in) ? g.move("optimization_barrier", {x}, 1, x.dims()) : x;
}

Combiner::Part some_part(Generator& g, ElementType type, int64_t terms, Freedom freedom) {
  const Scalar zero = Scalar::from_int(type, 0);
  if (freedom != Freedom::kAnyOrder && !is_inexact(type) && g.one_in(6)) return {type, zero, INFINITY, "last nonzero"};
  const double room = is_inexact(type) ? std::floor(whole_limit(type) / static_cast<double>(terms + 1)) : INFINITY;
  if (g.rounds && freedom == Freedom::kNone && g.one_in(2)) return {type, zero, INFINITY, "add"};
  if (is_complex(type) || (room >= 1 && g.one_in(2))) return {type, zero, room, "add"};
  if (room >= 1 && g.one_in(6)) return {type, Scalar::from_int(type, 1), 1, "multiply"};
  if (!is_float(type) && g.one_in(2)) {
    return g.one_in(3) ? Combiner::Part{type, Scalar::from_int(type, -1), INFINITY, "and"}
                       : Combiner::Part{type, zero, INFINITY, g.random.among({"or", "xor"})};
  }
  return g.one_in(2) ? Combiner::Part{type, Scalar::lowest(type), INFINITY, "maximum"}
                     : Combiner::Part{type, Scalar::highest(type), INFINITY, "minimum"};
}

Vars reduce_over(Generator& g, const Var& x, const Dims& dims, size_t most_inputs) {
  const Combiner combiner(g, x.type(), product(pick(x.dims(), dims)), Freedom::kNone, most_inputs);
  const Vars inputs = combiner.inputs(g, x);
  return combiner.emit(g, "reduce", followed_by(inputs, combiner.initial_values(g, false)),
                       pick(x.dims(), complement(x.rank(), dims)), "dimensions = " + index_array(dims));
}

Vars reduce(Generator& g, const Var& x) {
  const Dims dims = g.one_in(4) ? iota_dims(x.rank()) : g.some_of(x.rank());
  if (product(pick(x.dims(), complement(x.rank(), dims))) > g.max_count()) return {};
  return reduce_over(g, x, pick(dims, g.random.permutation(dims.size())), 3);
}

// A matrix of over a megabyte, down its columns. Half the heights have no factor to make bands of.
Vars column_reduce(Generator& g, const Var& /*x*/) {
  const Dims sizes{g.random.among({1024, 1031, 1050, 1061}), g.random.between(256, 270)};
  return reduce_over(g, g.new_value({g.random.among({kF32, kI32}), sizes}), {0}, 1);
}

// Many elements to few results, which threads can share only by splitting the reduction.
Vars long_reduce(Generator& g, const Var& x) {
  if (x.rank() == 0 || x.count() < 16'000) return {};
  Dims sizes = x.dims(), kept = g.some_of(x.rank());
  if (product(pick(sizes, kept)) > 256) kept.clear();
  const Vars copies(ceil_div(1 << 17, x.count()), x);
  sizes[0] *= static_cast<int64_t>(copies.size());
  return reduce_over(g, g.move("concatenate", copies, 1, sizes, "dimension = 0 : i64"), complement(x.rank(), kept), 1);
}

// A reduction over every pair of two sets of points, as in distances.
Vars pairwise(Generator& g, const Var& x) {
  if (x.count() < 16'000 || is_bool(x.type()) || (is_float(x.type()) && whole_limit(x.type()) < 10)) return {};
  const int64_t coordinates = g.random.between(2, 9), points = g.random.between(30, 100);
  const Dims sizes{ceil_div(1 << 17, points * coordinates), points, coordinates};
  const auto spread = [&](const Dims& dims) {
    return g.broadcast(g.bounded(g.fitted(x, {x.type(), pick(sizes, dims)}), 5), sizes, dims);
  };
  const Var a = spread({0, 2}), b = spread({1, 2});
  Var difference = g.binary("subtract", a, b);
  difference.bound = a.bound + b.bound;
  return reduce_over(g, difference, {g.random.among({1, 2, 2})}, 1);
}

// Combines each element with a reduction of its row, as softmax does.
Vars normalize(Generator& g, const Var& x) {
  if (x.rank() == 0 || x.count() == 0) return {};
  const Dims dims{g.one_in(4) ? g.random.between(0, x.rank() - 1) : x.rank() - 1};
  const Var total = g.broadcast(reduce_over(g, x, dims, 1)[0], x.dims(), complement(x.rank(), dims));
  Var y = g.binary(is_bool(x.type()) ? "xor" : "subtract", x, total);
  if (x.bound + total.bound <= whole_limit(x.type())) y.bound = x.bound + total.bound;
  return {y};
}

// As JAX writes it, and with near misses that a rule must tell apart.
Vars arg_extreme(Generator& g, const Var& x) {
  if (x.rank() == 0 || x.count() == 0 || is_complex(x.type())) return {};
  const int64_t d = g.random.between(0, x.rank() - 1);
  const Vars inputs{x, g.iota(x.shape.with_type(g.random.among({kI32, kI32, kI64, kU32})), g.one_in(8) ? 0 : d)};
  const bool largest = g.one_in(2);
  const std::string body = g.region(scalars(followed_by(inputs, inputs), 1), Sees::kNothing, [&](const Vars& p) {
    Var wins = g.compare(largest ? (g.one_in(8) ? "GE" : "GT") : "LT", p[0], p[2]);
    if (!g.one_in(8)) wins = g.binary("or", wins, g.compare("NE", p[0], p[0]));
    const Var tie = g.compare("EQ", p[0], p[2]);
    const Var first = g.binary("or", wins, g.binary("and", tie, g.compare(g.one_in(8) ? "GT" : "LT", p[1], p[3])));
    return Vars{g.select(wins, p[0], p[2]), g.select(first, p[1], p[3])};
  });
  const Vars inits{g.splat(largest != g.one_in(8) ? Scalar::lowest(x.type()) : Scalar::highest(x.type())),
                   g.number(g.one_in(8), {inputs[1].type()})};
  const Dims sizes = pick(x.dims(), complement(x.rank(), Dims{d}));
  const Vars results = g.emit("reduce", followed_by(inputs, inits), {{x.type(), sizes}, {inputs[1].type(), sizes}},
                              "dimensions = " + index_array(Dims{d}), {body});
  return g.one_in(3) ? results : Vars{results[1]};
}

std::string window_attrs(const Window& window) {
  return fmt::format("window_dimensions = {}, window_strides = {}, {}", index_array(window.sizes),
                     index_array(window.strides), padding_attr(window));
}

Vars reduce_windows(Generator& g, const Var& x, const Window& window) {
  const Dims sizes = window_positions(window, x.dims());
  if (x.rank() == 0 || product(sizes) > g.max_count() || product(sizes) * product(window.sizes) > g.max_work())
    return {};
  // A running total is grouped from whichever end makes it linear, and takes its initial value once.
  const bool may_run = std::ranges::any_of(
      iota_dims(x.rank()), [&](int64_t d) { return window.sizes[d] >= std::max<int64_t>(x.dims()[d], 2); });
  const Combiner combiner(g, x.type(), product(window.sizes), may_run ? Freedom::kGrouping : Freedom::kNone);
  const Vars inputs = combiner.inputs(g, x);
  return combiner.emit(g, "reduce_window", followed_by(inputs, combiner.initial_values(g, may_run)), sizes,
                       fmt::format("{}, base_dilations = {}, window_dilations = {}", window_attrs(window),
                                   index_array(window.base_dilations), index_array(window.window_dilations)));
}

Vars reduce_window(Generator& g, const Var& x) { return reduce_windows(g, x, some_window(g, x.dims(), true)); }

// It reaches back or forward along dimension `d`.
Window running_window(Generator& g, int rank, int64_t d, int64_t size) {
  const Dims ones(rank, 1), zeros(rank);
  Window window{ones, ones, zeros, zeros, ones, ones};
  window.sizes[d] = size;
  (g.one_in(2) ? window.pad_low : window.pad_high)[d] = size - 1;
  return window;
}

Vars running_total(Generator& g, const Var& x) {
  if (x.rank() == 0 || x.count() == 0) return {};
  const int64_t d = g.random.between(0, x.rank() - 1);
  Window window =
      running_window(g, x.rank(), d, std::max<int64_t>(1, x.dims()[d] + g.random.among({0, 0, 0, 0, 1, -1})));
  if (const int64_t other = g.random.between(0, x.rank() - 1); other != d && g.one_in(2)) {
    window.sizes[other] = g.random.between(8, 10);
    window.pad_low[other] = window.sizes[other] - 1;
  }
  return reduce_windows(g, x, window);
}

// A wide box filter.
Vars box_window(Generator& g, const Var& x) {
  const Dims sizes{g.random.between(10, 14), g.random.between(10, 14)}, ones(2, 1), zeros(2);
  return reduce_windows(g, g.fitted(x, {x.type(), sizes}),
                        {{g.random.between(8, 9), g.random.between(2, 9)}, ones, zeros, zeros, ones, ones});
}

// A long window that slides far over itself, along one dimension.
Vars moving_window(Generator& g, const Var& x) {
  const bool has_blocks = g.one_in(3);
  const Dims sizes = has_blocks ? Dims{g.random.between(60, 90), g.random.between(16, 18)}
                                : Dims{g.random.between(1, 3), g.random.between(40, 150), g.random.between(1, 2)};
  const int64_t d = has_blocks ? 0 : 1;
  const Dims ones(sizes.size(), 1), zeros(sizes.size());
  Window window{ones, ones, zeros, zeros, ones, ones};
  window.sizes[d] = has_blocks ? g.random.between(64, 80) : g.random.between(12, 70);
  for (Dims* field : {&window.strides, &window.base_dilations, &window.window_dilations}) (*field)[d] += g.one_in(5);
  window.pad_low[d] = g.random.between(-2, window.sizes[d] + 2);
  window.pad_high[d] = window.sizes[d] - window.pad_low[d] + g.random.between(-3, 3);
  const Combiner combiner(g, x.type(), window.sizes[d], Freedom::kGrouping, 1);
  const Vars inputs = combiner.inputs(g, g.fitted(x, {x.type(), sizes}));
  return combiner.emit(g, "reduce_window", followed_by(inputs, combiner.initial_values(g, true)),
                       window_positions(window, sizes),
                       fmt::format("{}, base_dilations = {}, window_dilations = {}", window_attrs(window),
                                   index_array(window.base_dilations), index_array(window.window_dilations)));
}

// An op whose body looks into a table from outside it.
Vars with_table(Generator& g, const Var& any) {
  if (any.rank() == 0) return {};
  const Var x = g.convert(any, kI32), table = g.any({kI32, {g.random.between(1, 40)}}), init = g.any({kI32});
  const auto look_up = [&](const Var& at) {
    return g.reshape(g.move("dynamic_slice", {table, at}, 1, {1}, "slice_sizes = " + index_array(Dims{1})), {});
  };
  const std::string combine = g.region(scalars({x}, 2), Sees::kNothing,
                                       [&](const Vars& p) { return Vars{g.binary("add", p[0], look_up(p[1]))}; });
  const std::string less = g.region(scalars({x}, 2), Sees::kNothing,
                                    [&](const Vars& p) { return Vars{g.compare("LT", look_up(p[0]), look_up(p[1]))}; });
  const Window window = some_window(g, x.dims(), false);
  const Shape pooled{kI32, window_positions(window, x.dims())};
  const Dims dims = g.some_of(x.rank());
  const Shape reduced{kI32, pick(x.dims(), complement(x.rank(), dims))};
  if (pooled.count() * product(window.sizes) > g.max_work() / 4 || reduced.count() > g.max_count()) return {};
  switch (g.random.between(0, 4)) {
    case 0:
      return g.emit("map", {x, g.any(x.shape)}, {x.shape}, "dimensions = " + index_array(iota_dims(x.rank())),
                    {combine});
    case 1: return g.emit("reduce", {x, init}, {reduced}, "dimensions = " + index_array(dims), {combine});
    case 2: return g.emit("reduce_window", {x, init}, {pooled}, window_attrs(window), {combine});
    case 3:
      return g.emit("select_and_scatter", {x, g.any(pooled), init}, {x.shape}, window_attrs(window), {less, combine});
    default:
      return g.emit("sort", {x}, {x.shape},
                    fmt::format("dimension = {} : i64, is_stable = true", g.random.between(0, x.rank() - 1)), {less});
  }
}

// A long sum of f64 that is not spelled as one. Both engines must take it in the same groups.
Vars disguised_sum(Generator& g, const Var& given) {
  const Var x = g.one_in(8) && !g.is_large() ? g.fitted(given, {given.type(), {2, 70}}) : given;
  if (x.rank() == 0 || x.count() > g.max_work() / 16) return {};
  const int64_t d = g.random.between(0, x.rank() - 1), length = x.dims()[d];
  if (length <= kMaxShortAccumulation) return {};
  const Vars operands{g.convert(x, kF64), g.number(0, {kF64})};
  const std::string body = g.region(scalars({operands[0]}, 2), Sees::kNothing, [&](const Vars& p) {
    return Vars{g.binary("subtract", p[0], g.emit("negate", {p[1]}, p[1].shape))};
  });
  if (g.one_in(2)) {
    return g.emit("reduce", operands, {Shape{kF64, pick(x.dims(), complement(x.rank(), Dims{d}))}},
                  "dimensions = " + index_array(Dims{d}), {body});
  }
  return g.emit("reduce_window", operands, {operands[0].shape}, window_attrs(running_window(g, x.rank(), d, length)),
                {body});
}

Vars select_and_scatter(Generator& g, const Var& x) {
  const Window window = some_window(g, x.dims(), false);
  const Dims sizes = window_positions(window, x.dims());
  if (x.rank() == 0 || is_complex(x.type()) || product(sizes) * product(window.sizes) > g.max_work() / 2) return {};
  const Combiner combiner(g, x.type(), product(window.sizes), Freedom::kAnyOrder, 1);
  const Var source = combiner.inputs(g, g.any({x.type(), sizes}))[0], init = combiner.initial_values(g, false)[0];
  const std::string select = g.region(scalars({x}, 2), Sees::kNothing, [&](const Vars& p) {
    return Vars{g.compare(g.random.among({"GE", "GT", "LE"}), p[0], p[1])};
  });
  return g.emit("select_and_scatter", {x, source, init}, {x.shape}, window_attrs(window), {select, combiner.body});
}

Vars sort(Generator& g, const Var& x) {
  if (x.rank() == 0 || is_complex(x.type()) || x.count() > g.max_work() / 16) return {};
  const bool total_order = g.one_in(2), by_two = g.one_in(4);
  const auto ordered = [&](const Var& key) { return total_order ? g.with_fixed_nans(key) : g.without_nans(key); };
  Vars inputs{ordered(x)};
  if (by_two) inputs.push_back(g.any(x.shape.with_type(kI8)));
  size_t key = 0;
  while (inputs.size() < 3 && g.one_in(2)) {
    const Var payload = g.any(x.shape.with_type(g.some_type()));
    const bool goes_first = g.one_in(3);
    inputs.insert(goes_first ? inputs.begin() : inputs.end(), payload);
    key += goes_first;
  }
  const std::string less = g.region(scalars(inputs, 2), Sees::kNothing, [&](const Vars& p) {
    Var a = p[2 * key], b = p[2 * key + 1];
    if (g.one_in(4)) {
      a = g.convert(a, kI16);
      b = g.convert(b, kI16);
    }
    if (g.one_in(4)) std::swap(a, b);
    const Var first = g.compare(g.random.among({"LT", "GT"}), a, b, total_order);
    if (!by_two) return Vars{now_and_then_hidden(g, first, 8)};
    const Var tie = g.compare("EQ", a, b, total_order), second = g.compare("LT", p[2 * key + 2], p[2 * key + 3]);
    // The last spelling is not known as one of two keys.
    return Vars{g.one_in(3) ? g.select(tie, second, first)
                            : g.binary(g.random.among({"or", "xor"}), first, g.binary("and", tie, second))};
  });
  Vars sorted =
      g.emit("sort", inputs, shapes_of(inputs),
             fmt::format("dimension = {} : i64, is_stable = true", g.random.between(-1, x.rank() - 1)), {less});
  if (sorted.size() > 1 && g.one_in(3)) sorted.erase(sorted.begin());
  return sorted;
}

// A few of the least or greatest elements, or their indices.
Vars end_of_sort(Generator& g, const Var& given) {
  if (is_complex(given.type()) || given.count() == 0) return {};
  const int64_t d = g.random.between(0, 1), length = g.random.between(32, 70), k = g.random.between(1, 2);
  Dims sizes{2, 2}, starts{0, 0};
  sizes[d] = length;
  const Var x = g.with_fixed_nans(g.fitted(given, {given.type(), sizes}));
  const Vars inputs{x, g.iota(x.shape.with_type(kI32), d)};
  const std::string less = g.region(scalars(inputs, 2), Sees::kNothing, [&](const Vars& p) {
    return Vars{g.compare(g.random.among({"LT", "GT"}), p[0], p[1], true)};
  });
  Var y = g.emit("sort", inputs, shapes_of(inputs), fmt::format("dimension = {} : i64, is_stable = true", d),
                 {less})[g.one_in(2)];
  if (g.one_in(3)) y = g.move("reverse", {y}, 1, sizes, "dimensions = " + index_array(Dims{d}));
  starts[d] = g.one_in(2) ? 0 : length - k;
  Dims limits = sizes;
  limits[d] = starts[d] + k;
  sizes[d] = k;
  return {g.move("slice", {y}, 1, sizes,
                 fmt::format("start_indices = {}, limit_indices = {}, strides = array<i64: 1, 1>", index_array(starts),
                             index_array(limits)))};
}

Vars top_k(Generator& g, const Var& x) {
  if (x.rank() == 0 || is_complex(x.type())) return {};
  Shape shape = x.shape;
  shape.dims.back() = std::min(x.dims().back(), g.some_size(x.dims().back()));
  return g.emit("chlo.top_k", {g.with_fixed_nans(x)}, {shape, shape.with_type(kI32)},
                fmt::format("k = {} : i64", shape.dims.back()));
}

Vars map(Generator& g, const Var& x) {
  const Vars inputs{x, g.any(x.shape.with_type(g.some_type()))};
  const ElementType type = g.some_type();
  const std::string body = g.region(scalars(inputs, 1), Sees::kScalars, [&](const Vars&) {
    g.add_elementwise_steps(g.random.between(0, 3));
    return Vars{now_and_then_hidden(g, g.convert(g.recent(), type), 6)};
  });
  return g.emit("map", inputs, {x.shape.with_type(type)}, "dimensions = " + index_array(iota_dims(x.rank())), {body});
}

constexpr Step kSteps[] = {{pairwise, 0, 6},      {long_reduce, 0, 6},   {column_reduce, 0, 2},
                           {reduce, 9, 8},        {normalize, 3, 12},    {arg_extreme, 3, 2},
                           {reduce_window, 5, 2}, {running_total, 3, 1}, {select_and_scatter, 3, 1},
                           {sort, 4, 1},          {top_k, 1, 1},         {map, 2, 0},
                           {disguised_sum, 8, 2}, {moving_window, 2, 0}, {with_table, 3, 0},
                           {end_of_sort, 2, 0},   {box_window, 2, 0}};

}  // namespace

Combiner::Combiner(Generator& g, ElementType first, int64_t terms, Freedom freedom, size_t most_inputs) : terms(terms) {
  parts.push_back(some_part(g, first, terms, freedom));
  while (parts.size() < most_inputs && g.one_in(5)) parts.push_back(some_part(g, g.some_type(), terms, freedom));
  const size_t count = parts.size();
  std::vector<Shape> shapes;
  for (size_t i = 0; i < 2 * count; ++i) shapes.push_back({parts[i % count].type});
  // The fast engine simplifies a body before it widens it, which for an arbitrary one can change the rounding.
  const auto is_widened = [&](const Part& part) {
    return accumulator_type(part.type, terms) != part.type || is_compensated(ScalarOp::kAdd, part.type, terms);
  };
  const bool is_arbitrary =
      freedom == Freedom::kNone && !g.is_large() && g.one_in(5) && std::ranges::none_of(parts, is_widened);
  body = g.region(shapes, Sees::kScalars, [&](const Vars& p) {
    if (is_arbitrary) g.add_elementwise_steps(g.random.between(0, 3));
    Vars results;
    for (size_t i = 0; i < count; ++i) {
      const Var& a = p[i];
      const Var b = now_and_then_hidden(g, p[count + i], 12);
      // Whatever a float body is, it might simplify to a sum, which may be reordered.
      if (is_arbitrary && (g.rounds || !is_inexact(a.type()))) {
        parts[i].op = "";
        results.push_back(g.one_in(3) ? b : g.convert(g.recent(), a.type()));
      } else if (parts[i].op == "last nonzero") {
        results.push_back(g.select(g.compare("EQ", b, g.number(0, b.shape)), a, b));
      } else {
        results.push_back(g.one_in(3) ? g.binary(parts[i].op, b, a) : g.binary(parts[i].op, a, b));
      }
    }
    return results;
  });
}

Vars Combiner::inputs(Generator& g, const Var& x) const {
  Vars all;
  for (const Part& part : parts)
    all.push_back(g.bounded(all.empty() ? x : g.any(x.shape.with_type(part.type)), part.bound));
  return all;
}

Vars Combiner::initial_values(Generator& g, bool identities_only) const {
  Vars all;
  for (const Part& part : parts) {
    all.push_back(identities_only || !g.one_in(3) ? g.splat(part.identity) : g.bounded(g.any({part.type}), part.bound));
  }
  return all;
}

Vars Combiner::emit(Generator& g, std::string_view op, const Vars& operands, const Dims& sizes,
                    std::string_view attrs) const {
  std::vector<Shape> shapes;
  for (const Part& part : parts) shapes.push_back({part.type, sizes});
  Vars results = g.emit(op, operands, shapes, attrs, {body});
  for (size_t i = 0; i < parts.size(); ++i) {
    double bound = std::max(operands[i].bound, operands[operands.size() - parts.size() + i].bound);
    if (parts[i].op == "add") bound *= static_cast<double>(terms + 1);
    if (!parts[i].op.empty() && bound <= whole_limit(parts[i].type)) results[i].bound = bound;
  }
  return results;
}

Window some_window(Generator& g, const Dims& sizes, bool dilates) {
  const Dims ones(sizes.size(), 1), zeros(sizes.size());
  Window window{ones, ones, zeros, zeros, ones, ones};
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (g.one_in(3)) continue;
    window.sizes[d] = std::min<int64_t>(g.random.among({1, 2, 2, 3, 3, 5, 19}), sizes[d] + 1);
    window.strides[d] = g.random.among<int64_t>({1, 1, 2, 3, window.sizes[d]});
    if (g.one_in(2) || window.sizes[d] > sizes[d]) {
      window.pad_low[d] = g.random.between(-1, 3);
      window.pad_high[d] = g.random.between(-1, 3);
    }
    if (dilates && g.one_in(5)) window.base_dilations[d] = g.random.between(2, 3);
    if (dilates && g.one_in(5)) window.window_dilations[d] = g.random.between(2, 3);
  }
  return window;
}

Dims window_positions(const Window& window, const Dims& sizes) {
  Dims positions;
  for (int d = 0; d < sizes.size(); ++d) positions.push_back(window.positions(d, sizes[d]));
  return positions;
}

std::string padding_attr(const Window& window) {
  const std::string pairs = joined(iota_dims(window.sizes.size()), [&](int64_t d) {
    return fmt::format("[{}, {}]", window.pad_low[d], window.pad_high[d]);
  });
  return fmt::format("padding = dense<{}> : tensor<{}x2xi64>", pairs.empty() ? "" : "[" + pairs + "]",
                     window.sizes.size());
}

std::span<const Step> reduction_steps() { return kSteps; }

}  // namespace canter::differential
