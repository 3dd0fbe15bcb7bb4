#include "differential/generator.h"

namespace canter::differential {
namespace {

Vars reshape(Generator& g, const Var& x) {
  Dims sizes = x.dims();
  if (g.one_in(4)) {
    sizes.insert(sizes.begin() + g.random.between(0, x.rank()), 1);
  } else if (x.rank() > 1 && g.one_in(2)) {
    const int64_t d = g.random.between(1, x.rank() - 1);
    sizes[d - 1] *= sizes[d];
    sizes.erase(sizes.begin() + d);
  } else if (x.count() > 0) {
    sizes = Dims(g.random.between(x.count() > 1, 4), 1);
    for (int64_t rest = x.count(), factor = 2; rest > 1; ++factor) {
      for (; rest % factor == 0; rest /= factor) sizes[g.random.between(0, sizes.size() - 1)] *= factor;
    }
  }
  return sizes.size() > 6 ? Vars{} : Vars{g.reshape(x, sizes)};
}

Vars transpose(Generator& g, const Var& x) {
  if (x.rank() < 2) return {};
  const Dims order = g.random.permutation(x.rank());
  const Var y = g.move("transpose", {x}, 1, pick(x.dims(), order), "permutation = " + index_array(order));
  return g.one_in(2) ? transpose(g, g.convert(y, g.some_type())) : Vars{y};
}

Vars broadcast(Generator& g, const Var& x) {
  const int64_t rank = x.rank() + g.random.between(0, 2);
  Dims places(DimsView(g.random.permutation(rank)).first(x.rank())), sizes(rank, 1);
  if (!g.one_in(3)) std::ranges::sort(places);
  for (int d = 0; d < x.rank(); ++d) sizes[places[d]] = x.dims()[d];
  for (int64_t& size : sizes) {
    if (size == 1) size = g.some_size(g.max_count() / 2 / std::max<int64_t>(product(sizes), 1));
  }
  return rank > 6 ? Vars{} : Vars{g.broadcast(x, sizes, places)};
}

Vars reverse(Generator& g, const Var& x) {
  return {g.move("reverse", {x}, 1, x.dims(), "dimensions = " + index_array(g.some_of(x.rank())))};
}

// Often all of a size, or nearly.
int64_t part_of(Generator& g, int64_t size) {
  if (size == 0 || g.some_size(1) == 0) return 0;
  return g.one_in(2)   ? size
         : g.one_in(3) ? std::max<int64_t>(1, size - g.random.between(1, 2))
         : g.one_in(3) ? 1
                       : g.random.between(1, size);
}

Dims part_of(Generator& g, Dims sizes) {
  for (int64_t& size : sizes) size = part_of(g, size);
  return sizes;
}

Vars slice(Generator& g, const Var& x) {
  Dims sizes = part_of(g, x.dims()), starts, limits, strides;
  for (int d = 0; d < x.rank(); ++d) {
    starts.push_back(g.random.between(0, x.dims()[d] - sizes[d]));
    limits.push_back(starts[d] + sizes[d]);
    strides.push_back(g.one_in(4) ? g.random.between(2, 5) : 1);
    sizes[d] = ceil_div(sizes[d], strides[d]);
  }
  return {g.move("slice", {x}, 1, sizes,
                 fmt::format("start_indices = {}, limit_indices = {}, strides = {}", index_array(starts),
                             index_array(limits), index_array(strides)))};
}

Vars pad(Generator& g, const Var& x) {
  Dims low(x.rank()), high(x.rank()), interior(x.rank()), sizes = x.dims();
  for (const int64_t d : g.some_of(x.rank())) {
    low[d] = g.random.between(-2, 4);
    high[d] = g.random.between(-2, 4);
    interior[d] = g.one_in(3) ? g.random.between(1, 3) : 0;
    sizes[d] += low[d] + high[d] + std::max<int64_t>(sizes[d] - 1, 0) * interior[d];
    if (sizes[d] < g.some_size(1)) return {};
  }
  return product(sizes) > g.max_count() ? Vars{} : Vars{g.pad(x, low, high, interior)};
}

Vars concatenate(Generator& g, const Var& x) {
  if (x.rank() == 0 || 2 * x.count() > g.max_count()) return {};
  const int64_t d = g.random.between(0, x.rank() - 1);
  Vars parts{x};
  Dims sizes = x.dims();
  for (int64_t i = g.random.among({0, 1, 1, 1, 2, 5}); i > 0 && product(sizes) + x.count() <= g.max_count(); --i) {
    Shape shape = x.shape;
    shape.dims[d] = x.dims()[d] == 0 ? 1 : part_of(g, x.dims()[d]);
    sizes[d] += shape.dims[d];
    const Var part = g.any(shape);
    parts.insert(g.one_in(2) ? parts.begin() : parts.end(), part);
  }
  const Var whole = g.move("concatenate", parts, parts.size(), sizes, fmt::format("dimension = {} : i64", d));
  if (g.one_in(6)) {
    sizes[d] += parts[0].dims()[d];
    return {g.move("concatenate", {whole, parts[0]}, 2, sizes, fmt::format("dimension = {} : i64", d))};
  }
  if (!g.one_in(4)) return {whole};
  // The first part again, which needs no concatenation.
  return {whole, g.move("slice", {whole}, 1, parts[0].dims(),
                        fmt::format("start_indices = {}, limit_indices = {}, strides = {}", index_array(Dims(x.rank())),
                                    index_array(parts[0].dims()), index_array(Dims(x.rank(), 1))))};
}

// Arrays side by side along a new dimension, which is at times moved afterwards.
Vars stack(Generator& g, const Var& x) {
  const int64_t count = g.random.between(2, 4), d = g.random.between(0, x.rank());
  if (x.rank() == 0 || x.rank() > 3 || count * x.count() > g.max_count()) return {};
  Dims sizes = x.dims();
  sizes.insert(sizes.begin() + d, 1);
  Vars parts{g.reshape(x, sizes)};
  while (parts.size() < count) parts.push_back(g.reshape(g.any(x.shape), sizes));
  sizes[d] = count;
  const Var whole = g.move("concatenate", parts, parts.size(), sizes, fmt::format("dimension = {} : i64", d));
  if (g.one_in(2)) return {whole};
  const Dims order = concat(complement(sizes.size(), Dims{d}), Dims{d});
  return {g.move("transpose", {whole}, 1, pick(sizes, order), "permutation = " + index_array(order))};
}

Vars with_starts(Generator& g, Vars operands, const Dims& sizes) {
  const ElementType type = g.index_type();
  for (size_t d = 0; d < sizes.size(); ++d) operands.push_back(g.indices({type}, operands[0].dims()[d] - sizes[d]));
  return operands;
}

Var dynamic_slice(Generator& g, const Var& x, const Dims& sizes) {
  return g.move("dynamic_slice", with_starts(g, {x}, sizes), 1, sizes, "slice_sizes = " + index_array(sizes));
}

Vars dynamic_slice(Generator& g, const Var& x) { return {dynamic_slice(g, x, part_of(g, x.dims()))}; }

Vars dynamic_update_slice(Generator& g, const Var& x) { return {update_slice(g, x)}; }

// Two or three views in a row, which rules merge and index arithmetic composes.
Vars chain_of_views(Generator& g, const Var& x) {
  Var y = x;
  auto* view = g.random.among({reshape, transpose, broadcast, slice, concatenate});
  for (int64_t i = g.random.between(2, 3); i > 0; --i) {
    if (const Vars next = view(g, y); !next.empty()) y = next[0];
    if (!g.one_in(3)) view = g.random.among({reshape, transpose, broadcast, reverse, slice, slice, pad});
  }
  return {y};
}

// How a gather or a scatter addresses an operand.
struct Indexing {
  Indexing(Generator& g, const Var& x) : slice_sizes(part_of(g, x.dims())) {
    Dims window, batch;
    for (const int64_t d : iota_dims(x.rank())) {
      if (slice_sizes[d] == 0 || g.one_in(2)) {
        window.push_back(slice_sizes[d]);
        continue;
      }
      slice_sizes[d] = 1;
      (g.one_in(3) ? dims.operand_batching_dims : dims.collapsed_dims).push_back(d);
    }
    for (const int64_t d : g.random.permutation(x.rank())) {
      if (dims.operand_batching_dims.contains(d) || g.one_in(4)) continue;
      dims.index_map.push_back(d);
      last = std::max(last, x.dims()[d] - slice_sizes[d]);
    }
    batch = pick(x.dims(), dims.operand_batching_dims);
    for (int64_t i = g.random.between(0, 2); i > 0; --i) {
      const int64_t room = g.max_count() / 4 / std::max<int64_t>(product(batch) * product(window), 1);
      batch.push_back(g.is_large() && room > 0 && g.one_in(2) ? room : g.some_size(room));
    }
    const Dims order = g.random.permutation(batch.size());
    index_sizes = batch = pick(batch, order);
    const bool is_implicit = dims.index_map.size() == 1 && g.one_in(2);
    dims.index_vector_dim = is_implicit ? batch.size() : g.random.between(0, batch.size());
    if (!is_implicit) index_sizes.insert(index_sizes.begin() + dims.index_vector_dim, dims.index_map.size());
    for (size_t i = 0; i < dims.operand_batching_dims.size(); ++i) {
      const int64_t place = inverse_permutation(order)[i];
      dims.indices_batching_dims.push_back(place + (place >= dims.index_vector_dim));
    }
    const int64_t rank = batch.size() + window.size();
    dims.window_dims = Dims(DimsView(g.one_in(2) ? iota_dims(rank) : g.random.permutation(rank)).last(window.size()));
    std::ranges::sort(dims.window_dims);
    windows_come_last = window.empty() || dims.window_dims[0] == batch.size();
    sizes =
        pick(concat(batch, window), inverse_permutation(concat(complement(rank, dims.window_dims), dims.window_dims)));
    slices = product(batch);
  }

  std::string fields(std::initializer_list<std::string_view> names) const {
    const Dims* lists[] = {&dims.window_dims, &dims.collapsed_dims, &dims.operand_batching_dims,
                           &dims.indices_batching_dims, &dims.index_map};
    std::string text;
    for (size_t i = 0; const std::string_view name : names)
      text += fmt::format("{} = {}, ", name, to_string(*lists[i++]));
    return fmt::format("{}index_vector_dim = {}", text, dims.index_vector_dim);
  }

  IndexingDims dims;
  Dims slice_sizes, index_sizes;
  Dims sizes;  // Of the result or the updates.
  int64_t last = 0, slices = 0;
  bool windows_come_last = false;
};

Vars gather(Generator& g, const Var& x) {
  const Indexing how(g, x);
  if (how.sizes.size() > 6) return {};
  const std::string fields = how.fields({"offset_dims", "collapsed_slice_dims", "operand_batching_dims",
                                         "start_indices_batching_dims", "start_index_map"});
  return {g.move("gather", {x, g.indices({g.index_type(), how.index_sizes}, how.last)}, 1, how.sizes,
                 fmt::format("dimension_numbers = #stablehlo.gather<{}>, slice_sizes = {}", fields,
                             index_array(how.slice_sizes)))};
}

Vars scatter(Generator& g, const Var& x) {
  const Indexing how(g, x);
  if (how.sizes.size() > 6) return {};
  const Combiner combiner(g, x.type(), how.slices,
                          how.windows_come_last ? Combiner::Freedom::kNone : Combiner::Freedom::kAnyOrder);
  Vars operands = combiner.inputs(g, x);
  operands.push_back(g.indices({g.index_type(), how.index_sizes}, how.last));
  std::ranges::move(combiner.inputs(g, g.any({x.type(), how.sizes})), std::back_inserter(operands));
  const std::string fields = how.fields({"update_window_dims", "inserted_window_dims", "input_batching_dims",
                                         "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"});
  return combiner.emit(g, "scatter", operands, x.dims(),
                       fmt::format("scatter_dimension_numbers = #stablehlo.scatter<{}>", fields));
}

constexpr Step kSteps[] = {{reshape, 4, 4},        {transpose, 4, 2},
                           {broadcast, 4, 1},      {reverse, 2, 1},
                           {slice, 3, 2},          {pad, 4, 2},
                           {concatenate, 4, 2},    {stack, 2, 2},
                           {dynamic_slice, 3, 1},  {dynamic_update_slice, 4, 4},
                           {chain_of_views, 8, 2}, {gather, 5, 2},
                           {scatter, 5, 2}};

}  // namespace

Var update_slice(Generator& g, const Var& x) {
  Shape part{x.type(), part_of(g, x.dims())};
  if (g.one_in(3)) std::ranges::for_each(part.dims, [](int64_t& size) { size = std::min<int64_t>(size, 2); });
  const Var update = g.one_in(3) ? g.binary("maximum", dynamic_slice(g, x, part.dims), g.any(part)) : g.any(part);
  return g.move("dynamic_update_slice", with_starts(g, {x, update}, part.dims), 2, x.dims());
}

std::span<const Step> movement_steps() { return kSteps; }

}  // namespace canter::differential
