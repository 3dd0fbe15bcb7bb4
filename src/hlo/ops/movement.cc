// The ops that make an array from nothing, or that pick elements of others by their positions.
#include <numeric>

#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

using enum Factors::Kind;

// The sizes of the result are given.
void infer_type(Node& node, ValuesView x) { node.shape.type = x[0].type(); }

bool broadcast_fits(Value x) {
  return std::ranges::is_sorted(x->dimensions()) && pick(x.sizes(), x->dimensions()) == x.operand(0).sizes();
}

void broadcast_factors(FactorWriter& w, Value x) {
  const Dims& places = x->dimensions();
  for (int64_t d = 0; d < x.rank(); ++d) {
    const int64_t from = std::ranges::find(places, d) - places.begin();
    w.add(kParallel, from < places.size() ? ArrayDims{{0, from}, {1, d}} : ArrayDims{{1, d}});
  }
}

void infer_concatenate(Node& node, ValuesView x) {
  node.shape = x[0].shape();
  for (const Value part : x.subspan(1)) node.shape.dims[node.dimension()] += part.sizes()[node.dimension()];
}

// The device that has the one element of a thin slice can give it to the others.
void slice_factors(FactorWriter& w, Value x) {
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (x.sizes()[d] == 1) w.add(w.combined(), {{0, d}});
    if (x.is(Op::kSlice) || x.operand(0).sizes()[d] == x.sizes()[d]) w.add(kParallel, w.in_all(d));
  }
}

// The device that has the one element under a thin update can overwrite it.
void update_factors(FactorWriter& w, Value x) {
  for (int64_t d = 0; d < x.rank(); ++d) {
    const int64_t updated = x.operand(1).sizes()[d];
    ArrayDims places = w.in_all(d);
    if (updated != x.sizes()[d]) places.erase(places.begin() + 1);
    w.add(updated == x.sizes()[d] || updated == 1 ? kParallel : kWhole, places);
  }
}

void infer_pad(Node& node, ValuesView x) {
  const auto& [low, high, interior] = node.as<Padding>();
  node.shape = x[0].shape();
  for (int d = 0; int64_t& size : node.shape.dims) {
    size += low[d] + high[d] + (size - 1) * interior[d];
    ++d;
  }
}

std::string write_pad(const Node& node) {
  const auto& p = node.as<Padding>();
  const auto edges = [&](int64_t d) { return fmt::format("{}_{}_{}", p.low[d], p.high[d], p.interior[d]); };
  return ", padding=" + text::joined(iota_dims(node.shape.rank()), "x", edges);
}

void pad_factors(FactorWriter& w, Value x) {
  const auto& p = x->as<Padding>();
  w.aligned([&](int64_t d) { return p.low[d] || p.high[d] || p.interior[d]; });
}

Fields raise_pad(const Node& node) {
  const auto& [low, high, interior] = node.as<Padding>();
  return {{"edge_padding_low", low}, {"edge_padding_high", high}, {"interior_padding", interior}};
}

// Walks both shapes, and takes off the factors that they have in common. Where they have none, it skips to the next
// point at which they have covered equally many elements.
void reshape_factors(FactorWriter& w, Value x) {
  if (x.shape().count() == 0) return;
  Dims from = x.operand(0).sizes(), to = x.sizes();
  for (int64_t i = 0, j = 0; i < from.size() && j < to.size();) {
    if (from[i] == 1 || to[j] == 1) {
      ++(from[i] == 1 ? i : j);
    } else if (const int64_t shared = std::gcd(from[i], to[j]); shared > 1) {
      w.add(kParallel, {{0, i}, {1, j}}, shared);
      from[i] /= shared;
      to[j] /= shared;
    } else {
      for (int64_t left = from[i++], right = to[j++]; left != right;)
        left < right ? left *= from[i++] : right *= to[j++];
    }
  }
}

void infer_slice(Node& node, ValuesView x) {
  const auto& [starts, limits, strides] = node.as<SliceBounds>();
  node.shape = x[0].shape();
  for (int d = 0; d < x[0].rank(); ++d) node.shape.dims[d] = slice_size(starts[d], limits[d], strides[d]);
}

std::string write_slice(const Node& node) {
  const auto& s = node.as<SliceBounds>();
  const auto range = [&](int64_t d) { return fmt::format("[{}:{}:{}]", s.starts[d], s.limits[d], s.strides[d]); };
  return ", slice={" + text::joined(iota_dims(node.shape.rank()), ", ", range) + "}";
}

Fields raise_slice(const Node& node) {
  const auto& [starts, limits, strides] = node.as<SliceBounds>();
  return {{"start_indices", starts}, {"limit_indices", limits}, {"strides", strides}};
}

void infer_transpose(Node& node, ValuesView x) { node.shape = {x[0].type(), pick(x[0].sizes(), node.dimensions())}; }

void transpose_factors(FactorWriter& w, Value x) {
  for (int64_t d = 0; d < x.rank(); ++d) w.add(kParallel, {{0, x->dimensions()[d]}, {1, d}});
}

}  // namespace

// The dimensions say where each of the operand's goes. They ascend, and keep their sizes.
constexpr OpDef kBroadcastDef{
    .name = "broadcast",
    .family = Family::kView,
    .takes = attributes<Dimensions>,
    .infer = infer_type,
    .fits = broadcast_fits,
    .syntax = write_dimensions,
    .factors = broadcast_factors,
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.broadcast_in_dim",
                  [](const Node& node) { return Fields{{"broadcast_dimensions", node.dimensions()}}; }},
};

constexpr OpDef kConcatenateDef{
    .name = "concatenate",
    .family = Family::kMove,
    .takes = attributes<Along>,
    .infer = infer_concatenate,
    .syntax = [](const Node& node) { return fmt::format(", dimensions={{{}}}", node.dimension()); },
    .factors = [](FactorWriter& w, Value x) { w.aligned([&](int64_t d) { return d == x->dimension(); }); },
    .linearity = linear_in_all,
    .stablehlo = {"stablehlo.concatenate", [](const Node& node) { return Fields{{"dimension", node.dimension()}}; }},
};

// A splat is not one of these, but a broadcast of a scalar.
constexpr OpDef kConstantDef{
    .name = "constant",
    .family = Family::kLeaf,
    .takes = attributes<Tensor>,
    .infer = [](Node& node, ValuesView) { node.shape = node.as<Tensor>().shape(); },
    .stablehlo = {"stablehlo.constant", [](const Node& node) { return Fields{{"value", node.as<Tensor>()}}; }},
};

constexpr OpDef kDynamicSliceDef{
    .name = "dynamic-slice",
    .family = Family::kMove,
    .work = Work::kSimple,
    .infer = infer_type,
    .syntax = [](const Node& node) { return ", dynamic_slice_sizes=" + text::braced(node.shape.dims); },
    .factors = slice_factors,
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.dynamic_slice", [](const Node& node) { return Fields{{"slice_sizes", node.shape.dims}}; }},
};

constexpr OpDef kDynamicUpdateSliceDef{
    .name = "dynamic-update-slice",
    .family = Family::kMove,
    .infer = like_first_operand,
    .factors = update_factors,
    .linearity = [](Value) { return Linearity{{0, 1}}; },
    .stablehlo = {"stablehlo.dynamic_update_slice"},
};

constexpr OpDef kIotaDef{
    .name = "iota",
    .family = Family::kLeaf,
    .takes = attributes<Along>,
    .syntax = [](const Node& node) { return fmt::format(", iota_dimension={}", node.dimension()); },
    .stablehlo = {"stablehlo.iota", [](const Node& node) { return Fields{{"iota_dimension", node.dimension()}}; }},
};

constexpr OpDef kPadDef{
    .name = "pad",
    .family = Family::kMove,
    .takes = attributes<Padding>,
    .infer = infer_pad,
    .syntax = write_pad,
    .factors = pad_factors,
    .linearity = linear_in_all,
    .stablehlo = {"stablehlo.pad", raise_pad},
};

constexpr OpDef kReshapeDef{
    .name = "reshape",
    .family = Family::kView,
    .infer = infer_type,
    .fits = [](Value x) { return x.operand(0).shape().count() == x.shape().count(); },
    .factors = reshape_factors,
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.reshape"},
};

constexpr OpDef kReverseDef{
    .name = "reverse",
    .family = Family::kView,
    .takes = attributes<Dimensions>,
    .infer = like_first_operand,
    .syntax = write_dimensions,
    .factors = [](FactorWriter& w, Value x) { w.aligned([&](int64_t d) { return x->dimensions().contains(d); }); },
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.reverse", [](const Node& node) { return Fields{{"dimensions", node.dimensions()}}; }},
};

constexpr OpDef kSliceDef{
    .name = "slice",
    .family = Family::kView,
    .takes = attributes<SliceBounds>,
    .infer = infer_slice,
    .syntax = write_slice,
    .factors = slice_factors,
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.slice", raise_slice},
};

constexpr OpDef kTransposeDef{
    .name = "transpose",
    .family = Family::kView,
    .takes = attributes<Dimensions>,
    .infer = infer_transpose,
    .syntax = write_dimensions,
    .factors = transpose_factors,
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.transpose", [](const Node& node) { return Fields{{"permutation", node.dimensions()}}; }},
};

}  // namespace canter::hlo
