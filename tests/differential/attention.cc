// Attention in every spelling: any layout at each op, any kind of mask, and values that a skipped column could hide.
#include "differential/generator.h"

namespace canter::differential {
namespace {

using enum ElementType;

// An array whose dimensions have letters: batch, group, query, key, and the depths of the two products.
struct Named {
  Var var;
  std::string axes;

  Dims positions(std::string_view letters) const {
    Dims found;
    for (const char letter : letters) found.push_back(axes.find(letter));
    return found;
  }
};

std::string filtered(std::string letters, std::string_view by, bool keeps) {
  std::erase_if(letters, [&](char letter) { return (by.find(letter) != by.npos) != keeps; });
  return letters;
}

class Attention {
 public:
  // A gradient is large enough for its scores never to be stored.
  Attention(uint64_t seed, bool has_gradient)
      : g_(seed), type_(g_.one_in(4) ? kF64 : kF32), has_gradient_(has_gradient) {
    const int64_t batch = has_gradient ? g_.random.among({1, 3, 8}) : g_.random.between(1, 2),
                  group = g_.random.among({1, 1, 2});
    const int64_t keys = g_.random.among({256, 257, 300, 330}) * (has_gradient ? 2 : 1);
    sizes_ = {{'b', batch},
              {'g', group},
              {'q', (has_gradient ? (1 << 20) / keys : g_.random.between(130, 160)) / (batch * group) + 1},
              {'k', keys},
              {'d', g_.random.between(2, 3)},
              {'e', g_.random.among({2, 8, 9})}};
  }

  Program run() && {
    const Named queries = input("bgqd"), keys = input("bkd");
    Named scores = product(queries, keys, "d");
    if (g_.one_in(2)) scores.var = g_.binary("multiply", scores.var, g_.number(0.5, scores.var.shape));
    const Named weights = softmax(masked(scores));
    const double scale = !has_gradient_ && g_.one_in(2) ? extreme_scale(type_, g_.random) : 1;
    const Named values = input("bke", scale),
                mixed = product(g_.one_in(4) ? dropped_out(weights) : weights, values, "k");
    Vars results{shuffled(mixed).var};
    const double error = 500 / whole_limit(type_);
    std::vector<Tolerance> tolerances{{.absolute = error * scale}};
    if (has_gradient_) {
      // Any function of the result will do, and one of the whole makes the backward pass wait.
      Named outer = input("bgqe");
      if (g_.one_in(2)) outer = combine("add", outer, reduce(mixed, "maximum", -INFINITY, "q"));
      const Named inner = product(outer, values, "e");
      const Named change = combine(
          "multiply", combine("subtract", inner, reduce(combine("multiply", inner, weights), "add", 0)), weights);
      results.insert(results.end(), {product(change, keys, "k").var, product(change, queries, "gq").var,
                                     product(weights, outer, "gq").var});
      tolerances.resize(4, {.absolute = error * static_cast<double>(sizes_['q'])});
    } else if (g_.one_in(8)) {
      results.push_back(weights.var);
      tolerances.push_back({.absolute = error});
    }
    Program program = g_.finish(results);
    program.tolerances = tolerances;
    return program;
  }

 private:
  Dims sizes_of(std::string_view axes) const {
    Dims sizes;
    for (const char axis : axes) sizes.push_back(sizes_.at(axis));
    return sizes;
  }

  std::string some_order(const std::string& axes) {
    std::string order;
    for (const int64_t d : g_.random.permutation(axes.size())) order += axes[d];
    return order;
  }

  Named shuffled(const Named& x) {
    if (!g_.one_in(5)) return x;
    const std::string order = some_order(x.axes);
    return {g_.move("transpose", {x.var}, 1, sizes_of(order), "permutation = " + index_array(x.positions(order))),
            order};
  }

  Named input(const std::string& axes, double scale = 1) {
    const std::string order = g_.one_in(2) ? axes : some_order(axes);
    Tensor value = whole_data({type_, sizes_of(order)}, scale == 1 ? -2 : 0, 2, g_.random);
    for (int64_t i = 0; i < value.count(); ++i)
      value.set(i, Scalar::from_double(type_, value.get(i).to_double() * scale));
    if (g_.one_in(6)) {
      value.set(g_.random.between(0, value.count() - 1),
                Scalar::from_double(type_, g_.random.among<double>({INFINITY, -INFINITY, NAN})));
    }
    return {g_.input(value), order};
  }

  Named product(Named a, Named b, const std::string& summed) {
    if (g_.one_in(2)) std::swap(a, b);
    const std::string axes = "b" + filtered(a.axes, b.axes, false) + filtered(b.axes, a.axes, false);
    const std::string attrs = fmt::format(
        "dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {}, rhs_batching_dimensions = {}, "
        "lhs_contracting_dimensions = {}, rhs_contracting_dimensions = {}>",
        to_string(a.positions("b")), to_string(b.positions("b")), to_string(a.positions(summed)),
        to_string(b.positions(summed)));
    return shuffled({g_.emit("dot_general", {a.var, b.var}, Shape{type_, sizes_of(axes)}, attrs), axes});
  }

  Var spread(const Named& x, const Named& like) { return g_.broadcast(x.var, like.var.dims(), like.positions(x.axes)); }
  Named combine(std::string_view op, const Named& x, const Named& smaller) {
    return {g_.binary(op, x.var, spread(smaller, x)), x.axes};
  }
  Named apply(std::string_view op, const Named& x) { return shuffled({g_.emit(op, {x.var}, x.var.shape), x.axes}); }

  Named reduce(const Named& x, std::string_view op, double init, const std::string& along = "k") {
    const Shape scalar{type_};
    const std::string body = g_.region({scalar, scalar}, Writer::Sees::kNothing,
                                       [&](const Vars& p) { return Vars{g_.binary(op, p[0], p[1])}; });
    const std::string axes = filtered(x.axes, along, false);
    return {g_.emit("reduce", {x.var, g_.number(init, scalar)}, {Shape{type_, sizes_of(axes)}},
                    "dimensions = " + index_array(x.positions(along)), {body})[0],
            axes};
  }

  Named softmax(const Named& scores) {
    const Named shifted = combine("subtract", scores, reduce(scores, "maximum", -INFINITY));
    const Named e = apply("exponential", shifted), sums = reduce(e, "add", 0);
    if (g_.one_in(4)) return apply("exponential", combine("subtract", shifted, apply("log", sums)));
    if (g_.one_in(3))
      return combine("multiply", e, {g_.binary("divide", g_.number(1, sums.var.shape), sums.var), sums.axes});
    return combine("divide", e, sums);
  }

  Named dropped_out(const Named& weights) {
    const Var keeps = g_.convert(g_.input(whole_data(weights.var.shape.with_type(kI8), 0, 3, g_.random)), kBool);
    return {g_.select(keeps, weights.var, g_.number(0, weights.var.shape)), weights.axes};
  }

  // A band of keys around each query, or a length for each batch. Either may leave a row empty.
  Named visible() {
    if (g_.one_in(3)) {
      Tensor shown({kBool, sizes_of("bk")});
      const int64_t keys = sizes_['k'];
      for (int64_t i = 0, length = 0; i < shown.count(); ++i) {
        if (i % keys == 0) length = g_.random.among({0, 1, 63, 64, 65, 128, 200, 256});
        shown.set(i, Scalar::from_bool(i % keys < length));
      }
      return {g_.input(shown), "bk"};
    }
    const Shape places{kI32, sizes_of("qk")};
    const Var ahead = g_.binary("subtract", g_.iota(places, 1), g_.iota(places, 0));
    const auto last = static_cast<double>(g_.random.among({-1, 0, 0, 100, 400}));
    Var shown = g_.compare("LE", ahead, g_.number(last, places));
    if (g_.one_in(2)) shown = g_.binary("and", shown, g_.compare("GT", ahead, g_.number(last / 2 - 5, places)));
    return {shown, "qk"};
  }

  Named masked(const Named& scores) {
    if (g_.one_in(6)) return scores;
    Named shown = visible();
    // A mild fill leaves the hidden keys some weight.
    const auto low = g_.random.among<double>({-INFINITY, -INFINITY, -1e30, -1e30, -1e4, -5});
    if (const Shape shape = shown.var.shape.with_type(type_); g_.one_in(2))
      return combine("add", scores, {g_.select(shown.var, g_.number(0, shape), g_.number(low, shape)), shown.axes});
    const Var fill = g_.number(low, scores.var.shape);
    if (g_.one_in(2)) return shuffled({g_.select(spread(shown, scores), scores.var, fill), scores.axes});
    shown.var = g_.emit("not", {shown.var}, shown.var.shape);
    return shuffled({g_.select(spread(shown, scores), fill, scores.var), scores.axes});
  }

  Generator g_;
  const ElementType type_;
  const bool has_gradient_;
  std::map<char, int64_t> sizes_;
};

}  // namespace

Program generate_attention(uint64_t seed, bool has_gradient) {
  Program program = Attention(seed, has_gradient).run();
  program.name = fmt::format("CANTER_SEEDS={}", seed);
  return program;
}

}  // namespace canter::differential
