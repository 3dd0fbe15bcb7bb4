#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/check.h"
#include "stablehlo/transforms/site.h"

// Ops on tensors whose sizes depend on data. Each runs on the whole padded tensor, after the padding has been made
// harmless where it could reach a real element.
namespace canter::stablehlo {
namespace {

using enum OpKind;
constexpr ElementType kI32 = ElementType::kI32;

Dims all_dims(const Site& s, size_t operand) { return iota_dims(s.data(operand).rank()); }

Values sizes_of(const Padded& x, DimsView dims) {
  Values sizes;
  for (const int64_t d : dims) sizes.push_back(x.size(d));
  return sizes;
}

// The op on its operands' data. Every result gets `sizes`.
Result<Leaves> run(const Site& s, const Values& sizes) {
  Values operands;
  for (const Padded& x : s.in) operands.push_back(x.data);
  CANTER_ASSIGN(const Values results, s.copy(operands, true));
  Leaves made;
  for (const Value result : results) made.emplace_back(Expr(s.b, result), sizes);
  return made;
}

Status settle(Site& s, size_t operand, DimsView dims) {
  Padded& x = s.in[operand];
  Padded part = x.data;
  for (const int64_t d : dims) {
    part.set_size(d, x.size(d));
    x.set_size(d, Value());
  }
  CANTER_ASSIGN(part, s.settle(part));
  x.data = part.data;
  return {};
}

// Gives two dimensions that the op needs to be equal one capacity and one size.
void match(Site& s, size_t i, int64_t di, size_t j, int64_t dj) {
  if (!s.in[i].size(di) && !s.in[j].size(dj)) return;
  const bool same = s.in[i].size(di) == s.in[j].size(dj) && s.data(i).dim(di) == s.data(j).dim(dj);
  if (same) return;
  if (s.has_distinct_sizes) refuse("the operands of {} differ in a size", s.op.name());
  // A constant that was broadcast to the bound stands for any size.
  const Value size = minimum(s.size(s.in[i], di), s.size(s.in[j], dj)).value();
  const int64_t capacity = std::min(s.data(i).dim(di), s.data(j).dim(dj));
  for (const auto& [operand, d] : {std::pair(i, di), std::pair(j, dj)}) {
    s.in[operand] = s.resize(s.in[operand], d, capacity);
    s.in[operand].set_size(d, size);
  }
}

// Matches the first `count` operands, aligned at their last dimensions, and gives the common sizes.
Values match_all(Site& s, size_t count) {
  int rank = 0;
  for (size_t i = 0; i < count; ++i) rank = std::max<int>(rank, s.data(i).rank());
  Values sizes(rank);
  for (int64_t d = 0; d < rank; ++d) {
    std::vector<std::pair<size_t, int64_t>> members;
    for (size_t i = 0; i < count; ++i) {
      const int64_t own = d - rank + s.data(i).rank();
      const bool stretches = own < 0 || (s.op.def().without_broadcast && !s.in[i].size(own) && s.data(i).dim(own) == 1);
      if (!stretches) members.emplace_back(i, own);
    }
    for (int pass = 0; pass < 2; ++pass) {  // The first member learns of all, then all learn from it.
      for (const auto& [i, own] : members) match(s, members[0].first, members[0].second, i, own);
    }
    if (!members.empty()) sizes[d] = s.in[members[0].first].size(members[0].second);
  }
  return sizes;
}

void fill_padding(Site& s, size_t operand, DimsView dims, Expr filler) {
  s.in[operand].data = s.mask(s.in[operand], dims, filler).value();
}

void zero_padding(Site& s, size_t operand, DimsView dims) {
  const Expr zero = Expr::splat(s.b, {}, Scalar::from_int(s.data(operand).type(), 0));
  const Type type = s.op.operand(operand).type();
  if (!type.quantization()) return fill_padding(s, operand, dims, zero);
  const Expr real_zero = zero.to(type.quantization()->expressed).broadcast(s.data(operand).sizes());
  fill_padding(s, operand, dims,
               real_zero.make(kUniformQuantize, {}, {}, s.b.context().tensor_type(type.element(), real_zero.dims())));
}

// Window::positions, for a size that is known at run time; null for a static one.
Value window_positions(const Site& s, const Window& window, int64_t w, Value size) {
  if (!size) return {};
  const Expr dilated = maximum((Expr(s.b, size) - 1) * static_cast<double>(window.base_dilations[w]) + 1, 0);
  const int64_t reach = (window.sizes[w] - 1) * window.window_dilations[w] + 1;
  const Expr room = dilated + static_cast<double>(window.pad_low[w] + window.pad_high[w] - reach);
  return select(room < 0, 0, room / static_cast<double>(window.strides[w]) + 1).value();
}

Result<Leaves> check(Site& s) {
  const bool against_constant = s.in.size() == 1;
  if (against_constant) s.in.emplace_back(Expr::constant(s.b, s.op.attr("value")));
  if (s.data(0).rank() != s.data(1).rank()) return error("the operands of this check differ in rank");
  for (const int64_t d : all_dims(s, 0)) make_op(s.b, kExpectEq, Exprs{s.size(s.in[0], d), s.size(s.in[1], d)});
  match_all(s, 2);
  for (size_t i = 0; i < 2 && !against_constant; ++i) zero_padding(s, i, all_dims(s, i));
  if (!against_constant) return run(s, {});
  s.in.pop_back();
  s.in[0].sizes.clear();
  for (const int64_t d : all_dims(s, 0)) s.in[0] = s.resize(s.in[0], d, s.op.attr("value").type().dim(d));
  return run(s, {});
}

Result<Leaves> reduce(Site& s) {
  const size_t count = s.op.results().size();
  Values sizes = match_all(s, count);
  const Dims over = s.op.kind() == kReduce ? Dims(s.op.dims("dimensions")) : all_dims(s, 0);
  for (size_t i = 0; i < count; ++i) fill_padding(s, i, over, s.data(count + i));
  if (s.op.kind() == kReduce) return run(s, sizes_of(s.in[0], complement(s.data(0).rank(), over)));
  for (const int64_t d : over) sizes[d] = window_positions(s, window(s.op), d, sizes[d]);
  return run(s, sizes);
}

Result<Leaves> dot(Site& s) {
  const DotDims dims = dot_dims(s.op);
  const Dims lhs = concat(dims.lhs_batch, dims.lhs_contracting), rhs = concat(dims.rhs_batch, dims.rhs_contracting);
  for (size_t i = 0; i < lhs.size(); ++i) match(s, 0, lhs[i], 1, rhs[i]);
  zero_padding(s, 0, dims.lhs_contracting);
  zero_padding(s, 1, dims.rhs_contracting);
  Values sizes = sizes_of(s.in[0], concat(dims.lhs_batch, complement(s.data(0).rank(), lhs)));
  sizes.append(sizes_of(s.in[1], complement(s.data(1).rank(), rhs)));
  return run(s, sizes);
}

Result<Leaves> convolve(Site& s) {
  Convolution conv = convolution(s.op);
  const ConvDims& dims = conv.dims;
  CANTER_TRY(settle(s, 1, all_dims(s, 1)));
  CANTER_TRY(
      settle(s, 0, conv.batch_groups == 1 ? Dims{dims.input_feature} : Dims{dims.input_feature, dims.input_batch}));
  zero_padding(s, 0, dims.input_spatial);
  conv.window.sizes = pick(s.data(1).dims(), dims.kernel_spatial);
  Values sizes(s.data(0).rank());
  sizes[dims.output_batch] = s.in[0].size(dims.input_batch);
  for (int64_t w = 0; w < std::ssize(dims.input_spatial); ++w) {
    sizes[dims.output_spatial[w]] = window_positions(s, conv.window, w, s.in[0].size(dims.input_spatial[w]));
  }
  return run(s, sizes);
}

Result<Leaves> concatenate(Site& s) {
  const int64_t axis = s.op.integer("dimension");
  for (const int64_t d : complement(s.data(0).rank(), Dims{axis})) {
    for (size_t i = 0; i < 2 * s.in.size(); ++i) match(s, 0, d, i % s.in.size(), d);
  }
  CANTER_ASSIGN(Leaves results, run(s, s.in[0].sizes));
  if (std::ranges::none_of(s.in, [&](const Padded& x) { return static_cast<bool>(x.size(axis)); })) return results;
  // Each part moves up over the padding of the one before.
  Expr whole(s.b, results[0].data);
  Exprs starts(s.op.result().type().rank(), s.integer(0));
  for (size_t i = 0; i < s.in.size(); ++i) {
    if (i > 0) whole = whole.dynamic_update(s.data(i), starts);
    starts[axis] = starts[axis] + s.size(s.in[i], axis);
  }
  results[0].data = whole.value();
  results[0].set_size(axis, starts[axis].value());
  return results;
}

Result<Leaves> pad(Site& s) {
  const Padding amounts = padding(s.op);
  Padded x = s.in[0];
  for (const int64_t d : all_dims(s, 0)) {
    const int64_t size = s.data(0).dim(d), edges = amounts.low[d] + amounts.high[d];
    if (amounts.low[d] == 0 && amounts.high[d] == 0 && amounts.interior[d] == 0) continue;
    x = pad_padded(s, x, s.data(1), d,
                   std::max<int64_t>(size + std::max<int64_t>(size - 1, 0) * amounts.interior[d] + edges, 0),
                   s.integer(amounts.low[d]), s.integer(amounts.high[d]), s.integer(amounts.interior[d]));
    if (!s.in[0].size(d)) x.set_size(d, Value());
  }
  return Leaves{x};
}

Result<Leaves> reverse(Site& s) {
  CANTER_ASSIGN(Leaves results, run(s, s.in[0].sizes));
  Expr x(s.b, results[0].data);
  for (const int64_t d : s.op.dims("dimensions")) {
    if (!s.in[0].size(d)) continue;
    x = x.take(d, Expr::iota(s.b, {kI32, {x.dim(d)}}, 0) + (static_cast<double>(x.dim(d)) - s.size(s.in[0], d)));
  }
  results[0].data = x.value();
  return results;
}

// One more operand marks the padding, which then sorts last.
Result<Leaves> sort(Site& s) {
  const Values sizes = match_all(s, s.in.size());
  const int64_t d = sort_dimension(s.op);
  if (!sizes[d]) return run(s, sizes);
  Exprs operands;
  for (size_t i = 0; i < s.in.size(); ++i) operands.push_back(s.data(i));
  operands.push_back(s.data(0).positions(d) < s.size(s.in[0], d));
  Types types = types_of(s.op.region().arguments());
  types.append(Types(2, s.b.context().tensor_type({ElementType::kBool})));
  Region& comparator = s.b.make_region(types);
  Builder inner(s.b.module(), comparator);
  const ValuesView arguments = comparator.arguments();
  CANTER_ASSIGN(const Leaves less, s.inline_region(0, inner, Leaves(arguments.begin(), arguments.end() - 2)));
  const Exprs real = to_exprs(inner, arguments.last(2));
  make_op(inner, kReturn, Exprs{real[0] & (~real[1] | Expr(inner, less[0].data))});
  Leaves results;
  for (const Expr sorted :
       make_op(s.b, kSort, operands, {{"dimension", s.op.attr("dimension")}, {"is_stable", s.op.attr("is_stable")}}, {},
               {&comparator})) {
    results.emplace_back(sorted, sizes);
  }
  results.pop_back();
  return results;
}

// Keeps a window of `extent` within the real part of the first operand.
Expr limit_start(const Site& s, Expr start, int64_t d, Expr extent) {
  const Expr wide = start.to(start.type() == ElementType::kU64 ? start.type() : ElementType::kI64);
  return minimum(wide, maximum(s.size(s.in[0], d) - extent, 0).to(wide.type())).to(start.type());
}

Result<Leaves> dynamic_slice(Site& s) {
  const bool updates = s.op.kind() == kDynamicUpdateSlice;
  if (updates) CANTER_TRY(settle(s, 1, all_dims(s, 1)));
  const Dims extents = updates ? s.data(1).dims() : Dims(s.op.dims("slice_sizes"));
  for (const int64_t d : all_dims(s, 0)) {
    const size_t i = d + 1 + updates;
    if (s.in[0].size(d)) s.in[i] = limit_start(s, s.data(i), d, s.integer(extents[d]));
  }
  return run(s, updates ? s.in[0].sizes : Values());
}

// The dimensions of the indices that count windows, and where they are in a gather's result or a scatter's updates.
std::pair<Dims, Dims> window_counters(const Site& s, const IndexingDims& dims, size_t indices, int64_t rank) {
  return {complement(s.data(indices).rank(),
                     Dims{dims.index_vector_dim < s.data(indices).rank() ? dims.index_vector_dim : -1}),
          complement(rank, dims.window_dims)};
}

Result<Leaves> gather(Site& s) {
  const IndexingDims dims = indexing_dims(s.op);
  const DimsView extents = s.op.dims("slice_sizes");
  for (size_t i = 0; i < dims.operand_batching_dims.size(); ++i)
    match(s, 0, dims.operand_batching_dims[i], 1, dims.indices_batching_dims[i]);
  for (size_t k = 0; k < dims.index_map.size(); ++k) {
    const int64_t d = dims.index_map[k];
    if (!s.in[0].size(d)) continue;
    const Expr all = s.data(1), limited = limit_start(s, all, d, s.integer(extents[d]));
    const bool vector = dims.index_vector_dim < all.rank();
    s.in[1].data =
        (vector ? select(equal(all.positions(dims.index_vector_dim), static_cast<double>(k)), limited, all) : limited)
            .value();
  }
  Values sizes(s.op.result().type().rank());
  const auto [counters, places] = window_counters(s, dims, 1, std::ssize(sizes));
  for (size_t i = 0; i < places.size(); ++i) sizes[places[i]] = s.in[1].size(counters[i]);
  const Dims kept = complement(s.data(0).rank(), concat(dims.collapsed_dims, dims.operand_batching_dims));
  for (size_t i = 0; i < kept.size(); ++i) {
    if (extents[kept[i]] == s.data(0).dim(kept[i])) sizes[dims.window_dims[i]] = s.in[0].size(kept[i]);
  }
  return run(s, sizes);
}

// Windows in the padding are sent out of bounds, where a scatter drops them.
Result<Leaves> scatter(Site& s) {
  const size_t count = s.op.results().size();
  const IndexingDims dims = indexing_dims(s.op);
  const Values sizes = match_all(s, count);
  const auto [counters, places] = window_counters(s, dims, count, s.data(count + 1).rank());
  for (size_t i = 0; i < 2 * count; ++i) {
    const size_t updates = count + 1 + i % count;
    CANTER_TRY(settle(s, updates, dims.window_dims));
    for (size_t k = 0; k < places.size(); ++k) match(s, count, counters[k], updates, places[k]);
  }
  if (dims.index_map.empty()) CANTER_TRY(settle(s, count, counters));
  s.in[count].data = s.data(count).to(ElementType::kI64).value();
  fill_padding(s, count, counters, s.integer(INT32_MAX).to(ElementType::kI64));
  return run(s, sizes);
}

// For ops that treat the dimensions before the last `core` independently.
Result<Leaves> batched(Site& s, int64_t core) {
  const int64_t batch = s.data(0).rank() - core;
  for (size_t i = 0; i < s.in.size(); ++i) {
    CANTER_TRY(settle(s, i, complement(s.data(i).rank(), iota_dims(batch))));
    for (int64_t d = 0; d < batch; ++d) match(s, 0, d, i, d);
  }
  return run(s, s.in[0].sizes);
}

}  // namespace

Padded reshape_padded(const Site& s, const Padded& x, const Dims& dims, const Values& sizes) {
  const Padded target(Expr::splat(s.b, dims, Scalar{kI32}), sizes);
  const Expr data(s.b, x.data), zero(s.b, target.data);
  Expr rank = zero;  // Among the real elements, in row-major order.
  for (int64_t d = 0; d < zero.rank(); ++d) rank = rank * s.size(target, d) + zero.positions(d);
  Expr position = zero;
  const Dims strides = row_major_strides(data.dims());
  for (int64_t d = data.rank(); d-- > 0;) {
    position = position + rank % s.size(x, d) * static_cast<double>(strides[d]);
    rank = rank / s.size(x, d);
  }
  return {data.reshape({product(data.dims())}).take(0, position), sizes};
}

Padded pad_padded(const Site& s, Padded x, Expr filler, int64_t d, int64_t capacity, Expr low, Expr high,
                  Expr interior) {
  constexpr ElementType kI64 = ElementType::kI64;
  const Expr had = s.size(x, d).to(kI64);
  const Value padded = s.within(low.to(kI64) + had + maximum(had - 1, 0) * interior.to(kI64) + high.to(kI64), capacity);
  low = low.to(kI32);
  interior = interior.to(kI32);
  const Expr size = s.size(x, d), offset = Expr::iota(s.b, {kI32, {capacity}}, 0) - low,
             source = offset / (interior + 1);
  const Expr real = (offset >= 0) & equal(offset % (interior + 1), 0) & (source < size);
  x = s.resize(x, d, std::max<int64_t>(Expr(s.b, x.data).dim(d), 1));
  const Expr taken = Expr(s.b, x.data).take(d, source);
  x.data = select(real.broadcast(taken.dims(), {d}), taken, filler).value();
  x.set_size(d, padded);
  return x;
}

Result<Leaves> refine_padded_op(Site& s) {
  if (check_of(s.op)) return check(s);
  if (s.op.def().has(kOnMatrices)) return batched(s, 2);
  switch (s.op.kind()) {
    case kBatchNormInference:
      CANTER_TRY(settle(s, 0, Dims{s.op.integer("feature_index")}));
      return run(s, s.in[0].sizes);
    case kBitcastConvert: return run(s, sizes_of(s.in[0], iota_dims(s.op.result().type().rank())));
    case kBroadcast: {
      Values sizes(s.op.dims("broadcast_sizes").size());
      sizes.append(s.in[0].sizes);
      return run(s, sizes);
    }
    case kChloTopK:
      fill_padding(s, 0, Dims{s.data(0).rank() - 1}, Expr::splat(s.b, {}, Scalar::lowest(s.data(0).type())));
      return run(s, sizes_of(s.in[0], iota_dims(s.data(0).rank() - 1)));
    case kFft: return batched(s, std::ssize(s.op.dims("fft_length")));
    case kConcatenate: return concatenate(s);
    case kConvolution: return convolve(s);
    case kDot:
    case kDotGeneral:
      if (s.in.size() > 2) break;  // Blocks and groups need sizes that are known.
      return dot(s);
    case kDynamicSlice:
    case kDynamicUpdateSlice: return dynamic_slice(s);
    case kGather: return gather(s);
    case kPad: return pad(s);
    case kReduce:
    case kReduceWindow: return reduce(s);
    case kReverse: return reverse(s);
    case kScatter: return scatter(s);
    case kSlice: return run(s, {});
    case kSort: return sort(s);
    case kTranspose: return run(s, sizes_of(s.in[0], s.op.dims("permutation")));
    default: break;
  }
  const bool broadcasts = s.op.def().without_broadcast && !s.op.attr("broadcast_dimensions");
  const bool pointwise = s.op.def().has(kElementwise) && !s.op.def().without_broadcast;
  if (pointwise || broadcasts || s.op.kind() == kMap || s.op.kind() == kChloConstantLike)
    return run(s, match_all(s, s.in.size()));
  for (size_t i = 0; i < s.in.size(); ++i) CANTER_TRY(settle(s, i, all_dims(s, i)));
  return run(s, {});
}

}  // namespace canter::stablehlo
