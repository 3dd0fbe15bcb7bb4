// The ops that combine or order the elements along some dimensions.
#include <cmath>

#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

using enum Factors::Kind;

// The operands are the inputs, and then an initial value for each.
void set_reduced(Node& node, ValuesView x, const Dims& sizes) {
  Shapes shapes;
  for (const Value input : x.first(x.size() / 2)) shapes.push_back({input.type(), sizes});
  set_results(node, std::move(shapes));
}

void infer_reduce(Node& node, ValuesView x) {
  set_reduced(node, x, pick(x[0].sizes(), complement(x[0].rank(), node.dimensions())));
}

void reduce_factors(FactorWriter& w, Value x) {
  const int64_t count = std::ssize(x->results());
  for (int64_t d = 0, kept = 0; d < x.operand(0).rank(); ++d) {
    x->dimensions().contains(d) ? w.add(w.combined(), w.in_each(0, count, d))
                                : w.add(kParallel, w.in_each(2 * count, count, kept++, w.in_each(0, count, d)));
  }
}

void infer_reduce_window(Node& node, ValuesView x) {
  Dims sizes = x[0].sizes();
  for (int d = 0; d < sizes.size(); ++d) sizes[d] = node.as<Window>().positions(d, sizes[d]);
  set_reduced(node, x, sizes);
}

double window_count(Value x) { return static_cast<double>(product(x->as<Window>().sizes)); }

std::string write_own_window(const Node& node) { return write_window(node.as<Window>()); }

void window_factors(FactorWriter& writer, Value x) {
  const auto& w = x->as<Window>();
  writer.aligned([&](int64_t d) {
    return w.sizes[d] != 1 || w.strides[d] != 1 || w.pad_low[d] || w.pad_high[d] || w.base_dilations[d] != 1;
  });
}

Fields raise_window(const Node& node) { return {{.value = node.as<Window>()}}; }

bool select_and_scatter_bodies_fit(Value x) {
  return is_predicate(x->bodies[0], {&x.operand(0).shape(), 1}) && is_combiner(x->bodies[1], x->results());
}

double comparisons_of_sort(Value x) {
  return count_of(x.operand(0).shape()) * std::ceil(std::log2(1.0 + x.operand(0).sizes()[x->dimension()]));
}

void infer_top_k(Node& node, ValuesView x) {
  Shape shape = x[0].shape();
  shape.dims.back() = node.as<TopK>().k;
  set_tuple(node, {shape, shape.with_type(ElementType::kI32)});
}

void top_k_factors(FactorWriter& w, Value x) {
  const Dims& sizes = x.operand(0).sizes();
  const int64_t last = std::ssize(sizes) - 1;
  for (int64_t d = 0; d < last; ++d) w.add(kParallel, w.in_all(d));
  if (sizes[last] == x->as<TopK>().k) w.add(kWhole, w.in_all(last));
}

}  // namespace

// The dimensions ascend.
constexpr OpDef kReduceDef{
    .name = "reduce",
    .family = Family::kCompute,
    .takes = attributes<Dimensions>,
    .infer = infer_reduce,
    .bodies_fit = has_combiner,
    .syntax = write_dimensions,
    .body_calls = [](Value x) { return std::max(0.0, count_of(x.operand(0).shape()) - count_of(x->results()[0])); },
    .factors = reduce_factors,
    .linearity = [](Value x) { return Linearity{combiner_of(x) == Op::kAdd ? Dims{0, 1} : Dims{}}; },
    .stablehlo = {"stablehlo.reduce", [](const Node& node) { return Fields{{"dimensions", node.dimensions()}}; }},
};

constexpr OpDef kReduceWindowDef{
    .name = "reduce-window",
    .family = Family::kCompute,
    .takes = attributes<Window>,
    .infer = infer_reduce_window,
    .bodies_fit = has_combiner,
    .syntax = write_own_window,
    .body_calls = [](Value x) { return count_of(x->results()[0]) * (window_count(x) - 1); },
    .factors = window_factors,
    .stablehlo = {"stablehlo.reduce_window", raise_window},
};

// The bodies are the one that selects, and the one that scatters.
constexpr OpDef kSelectAndScatterDef{
    .name = "select-and-scatter",
    .family = Family::kCompute,
    .takes = attributes<Window>,
    .infer = [](Node& node, ValuesView x) { node.shape = x[0].shape().with_type(x[1].type()); },
    .bodies_fit = select_and_scatter_bodies_fit,
    .syntax = write_own_window,
    .body_calls = [](Value x) { return count_of(x.operand(1).shape()) * window_count(x); },
    .factors = window_factors,
    .stablehlo = {"stablehlo.select_and_scatter", raise_window},
};

// It is always stable.
constexpr OpDef kSortDef{
    .name = "sort",
    .family = Family::kCompute,
    .takes = attributes<Along>,
    .infer = [](Node& node, ValuesView x) { set_results(node, shapes_of(x)); },
    .bodies_fit = [](Value x) { return is_predicate(x->bodies[0], x->results()); },
    .syntax = [](const Node& node) { return fmt::format(", dimensions={{{}}}, is_stable=true", node.dimension()); },
    .body_calls = comparisons_of_sort,
    .factors = [](FactorWriter& w, Value x) { w.aligned([&](int64_t d) { return d == x->dimension(); }); },
    .stablehlo = {"stablehlo.sort",
                  [](const Node& node) { return Fields{{"dimension", node.dimension()}, {"is_stable", true}}; }},
};

// The largest elements along the last dimension, and their indices. StableHLO has it as a composite.
constexpr OpDef kTopKDef{
    .name = "topk",
    .family = Family::kCompute,
    .takes = attributes<TopK>,
    .infer = infer_top_k,
    .syntax = [](const Node& node) { return fmt::format(", k={}, largest=true", node.as<TopK>().k); },
    .factors = top_k_factors,
};

}  // namespace canter::hlo
