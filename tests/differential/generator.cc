#include "differential/generator.h"

namespace canter::differential {

using enum ElementType;

namespace {

// Arrays up to this size may be written out in the text.
constexpr int64_t kMaxConstant = 300;

void take_step(Generator& g, std::span<const Step> steps) {
  std::vector<const Step*> lots;
  for (const Step& step : steps) lots.insert(lots.end(), g.is_large() ? step.large_weight : step.small_weight, &step);
  for (int attempt = 0; attempt < 8; ++attempt) {
    const Var x = g.recent();
    const Vars results = g.random.one_of(lots)->add(g, x);
    for (const Var& result : results) g.offer(result);
    if (!results.empty()) return;
  }
}

}  // namespace

Generator::Generator(uint64_t seed)
    : random(seed), scale(scale_of(seed)), rounds(one_in(5)), has_empty_arrays_(!is_large() && one_in(8)) {
  for (int64_t i = random.between(1, 3); i > 0; --i) {
    palette_.push_back(one_in(is_large() ? 8 : 2)
                           ? random.one_of(array_types())
                           : random.among({kF32, kF32, kF32, kF32, kF64, kI32, kI32, kBF16, kI64, kU8}));
  }
}

ElementType Generator::some_type() { return one_in(12) ? random.one_of(array_types()) : random.one_of(palette_); }

ElementType Generator::index_type() {
  return one_in(3) ? random.among({kI8, kI16, kI64, kU8, kU16, kU32, kU64}) : kI32;
}

int64_t Generator::some_size(int64_t most) {
  if (has_empty_arrays_ && one_in(6)) return 0;
  const int64_t size =
      one_in(3) ? random.among({8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, 100, 130}) : random.between(1, 7);
  return size <= most ? size : random.between(1, std::max<int64_t>(most, 1));
}

Dims Generator::some_sizes() {
  Dims sizes;
  const int64_t rank = is_large() ? random.among({1, 2, 2, 2, 3, 3, 4}) : random.among({0, 1, 1, 2, 2, 2, 3, 3, 4, 5});
  const int64_t count =
      is_large() ? random.among({33'000, 33'000, 40'000, 66'000, 132'000}) : random.among({16, 128, 600});
  while (sizes.size() + is_large() < rank) sizes.push_back(some_size(count / std::max<int64_t>(product(sizes), 1)));
  if (!is_large()) return pick(sizes, random.permutation(rank));
  const int64_t rest = round_up(ceil_div(count, product(sizes)), random.among({1, 1, 2, 8}));
  sizes.insert(sizes.begin() + (one_in(3) ? random.between(0, rank - 1) : 0), rest);
  return sizes;
}

Dims Generator::some_of(int64_t count) {
  Dims chosen;
  for (int64_t i = 0; i < count; ++i) {
    if (one_in(2)) chosen.push_back(i);
  }
  return chosen;
}

Var Generator::recent() {
  Vars vars = visible();
  if (is_large() && !one_in(6)) {
    const auto is_small = [](const Var& x) { return x.count() < 16'000; };
    if (!std::ranges::all_of(vars, is_small)) std::erase_if(vars, is_small);
  }
  while (vars.size() > 1 && one_in(3)) vars.pop_back();
  return one_in(6) ? random.one_of(vars) : vars.back();
}

Var Generator::any(const Shape& shape) {
  Vars vars = visible();
  std::erase_if(vars, [&](const Var& x) { return x.dims() != shape.dims; });
  if (!vars.empty() && !one_in(3)) return convert(random.one_of(vars), shape.type);
  return one_in(4) ? fitted(recent(), shape) : new_value(shape);
}

Var Generator::new_value(const Shape& shape) {
  if (one_in(8)) return splat(random.one_of(edge_values(shape.type)), shape.dims);
  if (shape.rank() > 0 && one_in(4)) {
    const Dims kept = some_of(shape.rank());
    if (kept.size() < shape.rank()) return broadcast(any({shape.type, pick(shape.dims, kept)}), shape.dims, kept);
  }
  const bool is_unwieldy = sees() == Sees::kNothing && shape.count() > kMaxConstant;
  if (shape.rank() > 0 && (is_unwieldy || one_in(12))) return iota(shape, random.between(0, shape.rank() - 1));
  const bool is_whole = is_inexact(shape.type) && (is_large() ? !one_in(4) : one_in(3));
  const Tensor value = is_whole ? whole_data(shape, -3, 3, random) : wild_data(shape, random);
  return shape.count() <= kMaxConstant && one_in(8) ? constant(value) : input(value);
}

Var Generator::indices(const Shape& shape, int64_t last) {
  if (shape.rank() == 0 && !counters.empty() && one_in(2)) return convert(random.one_of(counters), shape.type);
  if (one_in(6) || (sees() == Sees::kNothing && shape.count() > kMaxConstant)) {
    const Var x = any(shape);
    return one_in(3) ? x : binary("remainder", x, number(static_cast<double>(last + 2), shape));
  }
  const int64_t slack = random.among({0, 2});
  Tensor value = whole_data(shape, -slack, last + slack, random);
  if (value.count() > 0 && one_in(3))
    value.set(random.between(0, value.count() - 1), random.one_of(edge_values(shape.type)));
  return shape.count() <= kMaxConstant && one_in(3) ? constant(value) : input(value);
}

Var Generator::convert(const Var& x, ElementType type) {
  if (x.type() == type) return x;
  // A format without NaN may keep its sign.
  Var y =
      emit("convert", {info(type).specials == Specials::kFiniteOnly ? with_fixed_nans(x) : x}, x.shape.with_type(type));
  const double bound = is_inexact(x.type()) ? x.bound : std::ldexp(1, bit_width(x.type()));
  if (bound <= whole_limit(type) && info(type).specials != Specials::kFiniteOnly) y.bound = bound;
  return y;
}

Var Generator::broadcast(const Var& x, const Dims& sizes, DimsView dims) {
  return move("broadcast_in_dim", {x}, 1, sizes, "broadcast_dimensions = " + index_array(dims));
}

Var Generator::iota(const Shape& shape, int64_t dimension) {
  // The spec does not say what counting past the end of a narrow type gives.
  const bool fits = is_inexact(shape.type) ? static_cast<double>(shape.dims[dimension]) <= whole_limit(shape.type)
                                           : bit_width(shape.type) >= 32;
  Var x =
      emit("iota", {}, shape.with_type(fits ? shape.type : kI32), fmt::format("iota_dimension = {} : i64", dimension));
  x.bound = static_cast<double>(shape.dims[dimension]);
  return convert(x, shape.type);
}

Var Generator::pad(const Var& x, const Dims& low, const Dims& high, const Dims& interior) {
  Dims sizes = x.dims();
  for (int d = 0; d < x.rank(); ++d) sizes[d] += low[d] + high[d] + std::max<int64_t>(sizes[d] - 1, 0) * interior[d];
  const Var fill = one_in(2) ? number(0, {x.type()}) : new_value({x.type()});
  return move("pad", {x, fill}, 2, sizes,
              fmt::format("edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}", index_array(low),
                          index_array(high), index_array(interior)));
}

std::string comparison_attrs(std::string_view direction, bool total_order) {
  return fmt::format("comparison_direction = #stablehlo<comparison_direction {}>{}", direction,
                     total_order ? ", compare_type = #stablehlo<comparison_type TOTALORDER>" : "");
}

Var Generator::compare(std::string_view direction, const Var& a, const Var& b, bool total_order) {
  return emit("compare", {a, b}, a.shape.with_type(kBool),
              comparison_attrs(direction, total_order && is_float(a.type())));
}

Var Generator::select(const Var& condition, const Var& a, const Var& b) {
  Var x = emit("select", {condition, a, b}, a.shape);
  x.bound = std::max(a.bound, b.bound);
  x.has_fixed_nans = a.has_fixed_nans && b.has_fixed_nans;
  return x;
}

Var Generator::fitted(Var x, const Shape& shape) {
  x = convert(x, shape.type);
  if (x.dims() == shape.dims) return x;
  if (x.count() == shape.count()) return reshape(x, shape.dims);
  Dims places;
  for (int d = 0; d < shape.rank() && places.size() < x.rank(); ++d) {
    if (shape.dims[d] == x.dims()[places.size()]) places.push_back(d);
  }
  if (places.size() == x.rank()) return broadcast(x, shape.dims, places);
  const bool flattens = x.rank() != shape.rank();
  if (flattens) x = reshape(x, {x.count()});
  const Dims sizes = flattens ? Dims{shape.count()} : shape.dims, zeros(x.rank());
  Dims low(x.rank()), high(x.rank());
  for (int d = 0; d < x.rank(); ++d) {
    const int64_t growth = sizes[d] - x.dims()[d];
    low[d] = growth * random.between(0, 2) / 2;
    high[d] = growth - low[d];
  }
  x = pad(x, low, high, zeros);
  return flattens ? reshape(x, shape.dims) : x;
}

Var Generator::bounded(const Var& x, double bound) {
  if (!is_inexact(x.type()) || x.bound <= bound) return x;
  const auto most = static_cast<int64_t>(std::min({bound, whole_limit(x.type()), 5.0}));
  if (sees() == Sees::kAll && one_in(3)) {
    Tensor value = whole_data(x.shape, -most, most, random);
    if (value.count() > 0 && info(x.type()).specials == Specials::kIeee && one_in(3)) {
      value.set(random.between(0, value.count() - 1),
                Scalar::from_double(x.type(), random.among<double>({INFINITY, -INFINITY, NAN, -0.0})));
    }
    return input(value);
  }
  const Var whole = convert(x, kI32);
  Var y = convert(binary("remainder", whole, number(static_cast<double>(most + 1), whole.shape)), x.type());
  y.bound = static_cast<double>(most);
  return y;
}

Var Generator::with_fixed_nans(const Var& x) {
  if (!is_inexact(x.type()) || x.has_fixed_nans) return x;
  Var y = select(compare("NE", x, x), number(one_in(2) ? NAN : -NAN, x.shape), x);
  y.has_fixed_nans = true;
  return y;
}

Var Generator::without_nans(const Var& x) {
  return is_inexact(x.type()) ? select(compare("NE", x, x), number(1, x.shape), x) : x;
}

void Generator::add_steps(int64_t count) {
  std::vector<Step> steps;
  for (const auto part :
       {elementwise_steps(), movement_steps(), reduction_steps(), product_steps(), control_steps(), update_steps()}) {
    steps.insert(steps.end(), part.begin(), part.end());
  }
  while (count-- > 0) {
    if (!twists.empty()) random = Random(std::exchange(twists, twists.subspan(1))[0]);
    take_step(*this, steps);
  }
}

void Generator::add_elementwise_steps(int64_t count) {
  while (count-- > 0) take_step(*this, elementwise_steps());
}

Program generate(uint64_t seed, std::span<const uint32_t> twists) {
  if (seed % 32 == 16) return generate_attention(seed);
  Generator g(seed);
  g.twists = twists;
  for (int64_t i = g.random.among({1, 1, 2}); i > 0; --i) {
    const Shape shape{g.some_type(), g.some_sizes()};
    g.offer(g.input(is_inexact(shape.type) && g.one_in(2) ? whole_data(shape, -3, 3, g.random)
                                                          : wild_data(shape, g.random)));
  }
  g.add_steps(g.is_large() ? g.random.between(2, 7) : g.random.among({1, 2, 3, 4, 6, 8, 12}));

  const Var last = g.recent();
  const auto approximation =
      g.one_in(4) ? (g.one_in(3) ? fourier_transform : elementary_function)(g, last) : std::nullopt;
  Vars results = g.unused();
  while (results.empty() || g.one_in(3)) results.push_back(g.random.one_of(g.visible()));
  if (approximation) results.insert(results.begin(), approximation->value);
  Program program = g.finish(results);
  if (approximation) program.tolerances = {approximation->tolerance};
  program.name = fmt::format("CANTER_SEEDS={}", seed);
  program.rounds = g.rounds;
  return program;
}

}  // namespace canter::differential
