// Resizing, and sampling at a grid. Coordinates are f32, as in PyTorch and onnxruntime.
#include <algorithm>
#include <cmath>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kF32 = ElementType::kF32, kI64 = ElementType::kI64;

// Neighbours on each side: none for the nearest, one for linear, two for cubic.
int radius_of(const Call& c) {
  const std::string_view mode = c.choice(
      "mode", {c.has("grid") ? "linear" : "nearest", "nearest", "linear", "bilinear", "trilinear", "cubic", "bicubic"});
  return mode == "nearest" ? 0 : mode.ends_with("linear") ? 1 : 2;
}

// The weight of a neighbour at a distance. `a` is the parameter of Keys' cubic.
Expr weight_at(Expr distance, int radius, double a) {
  const Expr t = abs(distance);
  if (radius == 1) return maximum(1 - t, 0.0);
  return select(t <= 1, ((t * (a + 2) - (a + 3)) * t) * t + 1, select(t < 2, (((t - 5) * t + 8) * t - 4) * a, 0.0));
}

// How one dimension changes. Its scale is `above / below`, kept apart so that a ratio of sizes is exact.
struct Stretch {
  int64_t d;
  Size size;
  Expr above, below;
  Expr crop_start, crop_end;  // As fractions; may be null.
};

Expr real(const Call& c, Size size) { return c.emitter().scalar(size).to(kF32); }

std::string_view coordinate_mode(const Call& c, int radius) {
  if (c.flag("align_corners")) return "align_corners";
  if (c.is_onnx() ? c.opset() < 11 : radius == 0) return "asymmetric";
  return c.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                   "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

std::string_view nearest_mode(const Call& c) {
  if (!c.is_onnx() || c.opset() < 11) return "floor";
  return c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
}

// Where in the operand each position of the result lies.
Expr source_coordinates(const Call& c, std::string_view mode, Size from, const Stretch& s) {
  const Expr i = c.emitter().iota({kF32, {s.size}}, 0);
  const Expr steps = real(c, max(s.size - 1, 1)), is_single = c.emitter().scalar(is_equal(s.size, 1));
  if (mode == "align_corners") return i * (from - 1) / steps;
  if (mode == "asymmetric") return i * s.below / s.above;
  if (mode == "tf_crop_and_resize") {
    if (!s.crop_start) refuse("tf_crop_and_resize needs a region of interest");
    const Expr extent = (s.crop_end - s.crop_start) * (from - 1);
    return s.crop_start * (from - 1) + select(is_single, extent / 2, i * extent / steps);
  }
  const Expr centre = (i + 0.5) * s.below / s.above;
  if (mode == "tf_half_pixel_for_nn") return centre;
  if (mode == "pytorch_half_pixel") return select(is_single, 0.0, centre - 0.5);
  if (mode == "half_pixel") return centre - 0.5;
  return centre - 0.5 + (real(c, from) - real(c, s.size) * s.below / s.above) / 2;
}

Expr interpolate(const Call& c, Expr x, Expr at, int radius, const Stretch& s) {
  const Size from = x.size(s.d);
  // Antialiasing widens the filter by as much as the image shrinks.
  const bool antialias = c.flag("antialias");
  const Size reach = antialias ? divide_up(from * radius, max(s.size, 1)) + radius : radius;
  const Expr taps = floor(at).unsqueeze(1) + c.emitter().iota({kF32, {reach * 2}}, 0) - (reach - 1);
  Expr distance = taps - at.unsqueeze(1);
  if (antialias) distance = distance * minimum(s.above / s.below, 1);
  Expr weights = weight_at(distance, radius, c.real("cubic_coeff_a", -0.75));
  if (c.flag("exclude_outside")) weights = select((taps >= 0.0) & (taps < from), weights, 0.0);
  if (antialias || c.flag("exclude_outside")) weights = weights / weights.reduce(kAdd, Dims{1}, true);
  weights = weights.to(x.type());
  const Expr places = taps.to(ElementType::kI32);
  if (antialias) {
    const Expr spread = weights.reshape(join(weights.sizes(), Sizes(x.rank() - 1 - s.d, 1)));
    return (x.take(s.d, places) * spread).reduce(kAdd, Dims{s.d + 1});
  }
  Expr total;
  for (int tap = 0; tap < 2 * radius; ++tap) {
    const Expr term = x.take(s.d, places.at(1, tap)) * weights.at(1, tap).along(s.d, x.rank());
    total = total ? total + term : term;
  }
  return total;
}

std::optional<double> known_scale(const Stretch& s) {
  if (!s.above.contents() || !s.below.contents()) return {};
  return s.above.contents()->get(0).to_double() / s.below.contents()->get(0).to_double();
}

Expr stretch(const Call& c, Expr x, int radius, const Stretch& s) {
  const Size from = x.size(s.d);
  const std::string_view mode = coordinate_mode(c, radius), rounding = nearest_mode(c);
  const bool crops = mode == "tf_crop_and_resize";
  if (s.size == from && known_scale(s).value_or(1) == 1 && !crops && (known_scale(s) || c.has("sizes"))) return x;
  const double scale = known_scale(s).value_or(0);
  const bool repeats =
      mode == "asymmetric" ? rounding == "floor" : mode == "half_pixel" && rounding.starts_with("round");
  if (radius == 0 && repeats && scale >= 1 && scale <= INT32_MAX && scale == std::floor(scale)) {
    return x.repeat(s.d, static_cast<int64_t>(scale));
  }
  const Expr at = source_coordinates(c, mode, from, s);
  if (radius > 0) {
    x = interpolate(c, x, at, radius, s);
  } else if (c.is_onnx() && c.opset() < 11) {
    // These opsets have no nearest_mode. They round up along a dimension that shrinks, and else down.
    x = x.take(s.d, select(s.above < s.below, at.map(kCeil), floor(at)).to(ElementType::kI32));
  } else {
    const double shift = rounding == "round_prefer_floor" ? -0.5 : rounding == "round_prefer_ceil" ? 0.5 : 0;
    x = x.take(s.d, (at + shift).map(shift < 0 || rounding == "ceil" ? kCeil : kFloor).to(ElementType::kI32));
  }
  if (!crops) return x;
  return select(((at < 0.0) | (at > from - 1)).along(s.d, x.rank()), c.real("extrapolation_value", 0), x);
}

// floor(size * scale)
Size scaled_size(const Call& c, Size size, Expr scale) {
  if (scale.contents()) {
    const double factor = scale.contents()->get(0).to_double();
    if (!(factor > 0 && factor <= INT32_MAX)) refuse("the scale {} is out of range", factor);
    if (factor == std::floor(factor)) return size * static_cast<int64_t>(factor);
  }
  return (real(c, size) * scale).to(kI64).items()[0];
}

// One scale for all the axes, so that the result fits in the sizes or covers them.
void keep_aspect_ratio(const Call& c, Expr x, bool fits, std::vector<Stretch>& all) {
  Size above = all[0].size, below = x.size(all[0].d);
  for (const Stretch& s : all) {
    const Size lower = is_less(s.size * below, above * x.size(s.d)), taken = fits ? lower : 1 - lower;
    above = choose(taken, s.size, above);
    below = choose(taken, x.size(s.d), below);
  }
  for (Stretch& s : all) {
    s.size = (x.size(s.d) * above * 2 + below) / (below * 2);
    std::tie(s.above, s.below) = std::pair(real(c, above), real(c, below));
  }
}

Outputs resize(Call& c) {
  const Expr given = c["x"];
  const auto is_given = [&](const char* name) { return c.has(name) && product(c[name].sizes()) != 0; };
  // In opset 10 the scales were the second input.
  const char* const scales = c.is_onnx() && c.opset() < 11 && !c.has("scales") ? "roi" : "scales";
  const bool by_size = is_given("sizes");
  if (by_size == is_given(scales)) refuse("give either the scales or the sizes");
  const Expr list = c[by_size ? "sizes" : scales];
  Dims axes = c.has("axis") ? normalize_axes(c.integers("axis"), given.rank()) : iota_dims(given.rank());
  if (!c.is_onnx() && !c.has("axis") && product(list.sizes()) != given.rank()) axes = axis_range(2, given.rank());
  if (axes.empty() || (list.rank() > 0 && list.sizes() != Sizes{std::ssize(axes)})) {
    refuse("expected a scale or a size for each of {} dimensions, not {}", axes.size(), to_string(list.sizes()));
  }
  std::vector<Stretch> all;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const Expr wanted = list.rank() > 0 ? list.at(0, i) : list;
    const Size from = given.size(axes[i]);
    Stretch& s = all.emplace_back(Stretch{axes[i]});
    s.size = by_size ? c.sizes("sizes")[list.rank() > 0 ? i : 0] : scaled_size(c, from, wanted.to(kF32));
    s.above = by_size ? real(c, s.size) : wanted.to(kF32);
    s.below = real(c, by_size ? from : 1);
    if (c.opset() >= 11 && is_given("roi") && c["roi"].sizes() == Sizes{2 * std::ssize(axes)}) {
      std::tie(s.crop_start, s.crop_end) =
          std::pair(c["roi"].at(0, i).to(kF32), c["roi"].at(0, std::ssize(axes) + i).to(kF32));
    }
  }
  const std::string_view policy = c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (by_size && policy != "stretch") keep_aspect_ratio(c, given, policy == "not_larger", all);
  const int radius = radius_of(c);
  Expr x = radius > 0 ? widen(given) : given;
  for (const Stretch& s : all) x = stretch(c, x, radius, s);
  return (is_integer(given.type()) && radius > 0 ? x.map(kRoundEven) : x).to(given.type());
}

// A neighbour along one dimension.
struct Tap {
  Expr place, weight;
};

std::vector<Tap> grid_taps(const Call& c, Expr unit, Size size) {
  const bool corners = c.flag("align_corners");
  const std::string_view padding = c.choice("padding_mode", {"zeros", "border", "reflection"});
  const auto fold_in = [&](Expr at) {
    if (padding == "reflection") at = corners ? reflect(at, size - 1) : reflect(at + 0.5, size) - 0.5;
    return padding == "zeros" ? at : clamp(0.0, at, size - 1);
  };
  const int radius = radius_of(c);
  Expr at = corners ? (unit + 1) / 2 * (size - 1) : ((unit + 1) * size - 1) / 2;
  if (radius < 2) at = fold_in(at);
  std::vector<Tap> taps;
  for (int step = std::min(1 - radius, 0); step <= radius; ++step) {
    const Expr place = radius == 0 ? at.map(kRoundEven) : floor(at) + step;
    Expr weight = radius == 0 ? at.like(1) : weight_at(place - at, radius, -0.75);
    if (padding == "zeros") weight = select((place >= 0.0) & (place < size), weight, 0.0);
    taps.push_back({fold_in(place).to(kI64), weight});
  }
  return taps;
}

Outputs grid_sample(Call& c) {
  const Expr x = widen(c["x"]).move_axis(1, -1), grid = widen(c["grid"]);
  const int64_t rank = x.rank() - 2;
  if (rank < 1 || rank > 3 || grid.rank() != x.rank() || grid.size(-1) != rank) {
    refuse("the grid must be [batch, spatial..., {}] with one to three spatial dimensions", rank);
  }
  std::vector<std::vector<Tap>> taps;
  // The grid names the last dimension first.
  for (int64_t i = 0; i < rank; ++i) taps.push_back(grid_taps(c, grid.at(-1, rank - 1 - i), x.size(i + 1)));
  const Dims counts(rank, std::ssize(taps[0]));
  Dims corner(rank, 0);
  Expr total;
  do {
    Exprs point{taps[0][0].place.indices(0)};
    Expr weight;
    for (int64_t i = 0; i < rank; ++i) {
      const Tap& tap = taps[i][corner[i]];
      point.push_back(tap.place);
      weight = weight ? weight * tap.weight : tap.weight;
    }
    const Expr term = x.at_points(stack(point, -1)) * weight.unsqueeze(-1);
    total = total ? total + term : term;
  } while (next_index(corner, counts));
  return total.move_axis(-1, 1).to(c["x"].type());
}

constexpr Builtin kOps[] = {
    {"upsample upsample2d interpolate resize", "x scales|scale|scale_factor? sizes|size? mode? align_corners? axis?",
     resize},
    {"onnx.Upsample", "x scales mode?", resize},
    {"onnx.Resize",
     "x roi? scales? sizes? mode? coordinate_transformation_mode? nearest_mode? cubic_coeff_a? exclude_outside? "
     "extrapolation_value? antialias? axis? keep_aspect_ratio_policy?",
     resize},
    {"grid_sample onnx.GridSample", "x grid mode? padding_mode? align_corners?", grid_sample},
};

}  // namespace

std::span<const Builtin> sampling_ops() { return kOps; }

}  // namespace canter::graph
