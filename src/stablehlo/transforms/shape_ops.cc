#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/transforms/shape_operands.h"

// The ops that take a shape as an operand become their static kin, or work within the bounds of their result.
namespace canter::stablehlo {
namespace {

using enum OpKind;
using enum Folder::Reach;
constexpr ElementType kI32 = ElementType::kI32, kI64 = ElementType::kI64;

// Each static size or bound of the op's result; nothing if a dimension has neither.
std::optional<Dims> written_capacity(const Site& s) {
  const Type type = s.op.result().type();
  Dims capacity(type.dims());
  for (int64_t d = 0; d < type.rank(); ++d) capacity[d] = capacity[d] == kDynamic ? type.bound(d) : capacity[d];
  return capacity.contains(kDynamic) ? std::nullopt : std::optional(capacity);
}

// Whether operands from `first` on are better left to run time than read from the arguments.
bool stays_dynamic(const Site& s, size_t first) {
  return written_capacity(s) && std::any_of(s.in.begin() + first, s.in.end(), [&](const Padded& operand) {
           return !s.folder.fold(operand.data, kConstants);
         });
}

struct Extent {
  Dims capacity;
  Values sizes;
};

// Of the result, from the last operand.
Result<Extent> extent(const Site& s) {
  const size_t last = s.in.size() - 1;
  const Type written = s.op.result().type();
  if (!stays_dynamic(s, last)) {
    CANTER_ASSIGN(const Type type, static_type(s, last, written));
    return Extent{Dims(type.dims())};
  }
  Extent made{*written_capacity(s), Values(written.rank())};
  for (int64_t d = 0; d < written.rank(); ++d) {
    if (written.dim(d) != kDynamic) continue;
    made.sizes[d] = s.within(s.data(last).at(d), made.capacity[d]);
  }
  return made;
}

Type result_type(const Site& s, const Dims& dims) {
  return s.b.context().tensor_type(s.op.result().type().element(), dims);
}

Padded broadcast(const Site& s, const Extent& to) {
  Expr x = s.data(0);
  const DimsView places = s.op.dims("broadcast_dimensions");
  for (int64_t d = 0; d < std::ssize(places); ++d) {
    const int64_t capacity = to.capacity[places[d]];
    if (s.in[0].size(d) && s.op.kind() == kDynamicBroadcastInDim) {  // The size may turn out to be 1.
      x = x.take(d, minimum(Expr::iota(s.b, {kI32, {capacity}}, 0), s.size(s.in[0], d) - 1));
    } else if (x.dim(d) != 1 && (s.in[0].size(d) || (!to.sizes.empty() && to.sizes[places[d]]))) {
      x = {s.b, s.resize(x, d, capacity).data};
    }
  }
  return {x.make(kBroadcastInDim, {}, {{"broadcast_dimensions", s.op.attr("broadcast_dimensions")}},
                 result_type(s, to.capacity)),
          to.sizes};
}

// broadcast_in_dim, whose dynamic sizes are its operand's. One that the operand does not decide fills its bound.
Extent broadcast_extent(const Site& s) {
  Extent to{Dims(s.op.result().type().dims()), Values(s.op.result().type().rank())};
  const DimsView places = s.op.dims("broadcast_dimensions");
  for (int64_t d = 0; d < std::ssize(places); ++d) {
    const bool stretches = s.op.operand(0).type().dim(d) == 1;
    if (to.capacity[places[d]] != kDynamic || stretches) continue;
    to.capacity[places[d]] = s.data(0).dim(d);
    to.sizes[places[d]] = s.in[0].size(d);
  }
  for (int64_t d = 0; d < std::ssize(to.capacity); ++d) {
    if (to.capacity[d] != kDynamic) continue;
    to.capacity[d] = s.op.result().type().bound(d);
    to.sizes[d] = s.integer(to.capacity[d]).value();
  }
  return to;
}

// reshape, whose one dynamic size takes up the rest of the elements.
Extent reshape_extent(const Site& s) {
  Extent to{Dims(s.op.result().type().dims()), Values(s.op.result().type().rank())};
  int64_t* open = std::ranges::find(to.capacity, kDynamic);
  if (open == to.capacity.end()) return to;
  *open = 1;
  const int64_t rest = std::max<int64_t>(product(to.capacity), 1);
  *open = product(s.data(0).dims()) / rest;
  if (s.in[0].is_static()) return to;
  Expr count = s.integer(1);
  for (int64_t d = 0; d < s.data(0).rank(); ++d) count = count * s.size(s.in[0], d);
  to.sizes[open - to.capacity.begin()] = (count / static_cast<double>(rest)).value();
  return to;
}

Padded reshape(const Site& s, const Extent& to) {
  const bool is_static = s.in[0].is_static() && std::ranges::count(to.sizes, Value()) == std::ssize(to.sizes);
  if (is_static) return s.data(0).make(kReshape, {}, {}, result_type(s, to.capacity));
  return reshape_padded(s, s.in[0], to.capacity, to.sizes);
}

Result<Padded> dynamic_pad(const Site& s) {
  if (!stays_dynamic(s, 2) && s.in[0].is_static()) {
    Padding padding;
    CANTER_ASSIGN(padding.low, s.known(2));
    CANTER_ASSIGN(padding.high, s.known(3));
    CANTER_ASSIGN(padding.interior, s.known(4));
    return s.data(0).pad(s.data(1), padding);
  }
  const std::optional<Dims> capacity = written_capacity(s);
  if (!capacity)
    return error("the size of this dynamic_pad depends on data, and the result has no bound").coded(kNeedsData);
  Padded x = s.in[0];
  for (int64_t d = 0; d < std::ssize(*capacity); ++d) {
    const auto amount = [&](size_t i) { return s.data(i).at(d).to(kI64); };
    x = pad_padded(s, x, s.data(1), d, (*capacity)[d], amount(2), amount(3), amount(4));
  }
  return x;
}

// JAX writes a dynamic_slice of polymorphic sizes as limits that are the starts plus the sizes.
std::optional<Dims> sizes_added_to_starts(const Site& s) {
  const Op* sum = s.in[2].data.producer();
  if (!sum || sum->kind() != kAdd) return {};
  if (s.folder.integers(s.in[3].data, kConstants) != Dims(s.data(0).rank(), 1)) return {};
  for (const size_t i : {0, 1}) {
    if (!computed_alike(sum->operand(i), s.in[1].data)) continue;
    return s.folder.integers(sum->operand(1 - i), written_capacity(s) ? kConstants : kArguments);
  }
  return {};
}

Result<Padded> real_dynamic_slice(const Site& s) {
  Expr x = s.data(0);
  if (const std::optional<Dims> sizes = sizes_added_to_starts(s)) {
    Exprs starts;
    for (int64_t d = 0; d < x.rank(); ++d) starts.push_back(s.data(1).at(d));
    return x.dynamic_slice(starts, *sizes);
  }
  if (!stays_dynamic(s, 1)) {
    SliceBounds bounds;
    CANTER_ASSIGN(bounds.starts, s.known(1));
    CANTER_ASSIGN(bounds.limits, s.known(2));
    CANTER_ASSIGN(bounds.strides, s.known(3));
    return x.slice(bounds);
  }
  const Dims capacity = *written_capacity(s);
  Values sizes;
  for (int64_t d = 0; d < std::ssize(capacity); ++d) {
    const Expr start = s.data(1).at(d).to(kI64), limit = s.data(2).at(d).to(kI64), stride = s.data(3).at(d).to(kI64);
    x = x.take(d, start.to(kI32) + stride.to(kI32) * Expr::iota(s.b, {kI32, {capacity[d]}}, 0));
    sizes.push_back(s.within((limit - start + stride - 1) / stride, capacity[d]));
  }
  return Padded(x, sizes);
}

Result<Padded> set_dimension_size(const Site& s) {
  const int64_t d = s.op.integer("dimension"), bound = s.op.result().type().bound(d);
  Padded x = s.resize(s.in[0], d, std::max(bound, s.data(0).dim(d)));
  const int64_t capacity = Expr(s.b, x.data).dim(d);
  const std::optional<Dims> size = s.folder.integers(s.in[1].data, kConstants);
  if (size && ((*size)[0] < 0 || (*size)[0] > capacity)) {
    return error("the size {} is not between 0 and the bound {} of dimension {}", (*size)[0], capacity, d);
  }
  const bool full = size && (*size)[0] == capacity;
  x.set_size(d, full ? Value() : size ? s.in[1].data : s.within(s.data(1), capacity));
  return x;
}

Result<Dims> gather_slice_sizes(const Site& s) {
  const Type result = s.op.result().type();
  if (!result.is_static() || s.folder.fold(s.in[2].data, kConstants)) return s.known(2);
  const IndexingDims indexing = indexing_dims(s.op);
  Dims sizes(s.data(0).rank(), 1);
  const Dims kept = complement(s.data(0).rank(), concat(indexing.collapsed_dims, indexing.operand_batching_dims));
  for (size_t i = 0; i < kept.size(); ++i) sizes[kept[i]] = result.dim(indexing.window_dims[i]);
  return sizes;
}

Result<Padded> refine_single_result(Site& s) {
  switch (s.op.kind()) {
    case kBroadcastInDim: return broadcast(s, broadcast_extent(s));
    case kReshape: return reshape(s, reshape_extent(s));
    case kDynamicPad: return dynamic_pad(s);
    case kRealDynamicSlice: return real_dynamic_slice(s);
    case kGetDimensionSize: return s.size(s.in[0], s.op.integer("dimension"));
    case kSetDimensionSize: return set_dimension_size(s);
    default: break;
  }
  CANTER_ASSIGN(const Extent to, extent(s));
  if (s.op.kind() == kDynamicBroadcastInDim) return broadcast(s, to);
  if (s.op.kind() == kDynamicReshape) return reshape(s, to);
  const Type type = result_type(s, to.capacity);
  if (s.op.kind() == kDynamicIota) {
    return Padded(make_op(s.b, kIota, {}, {{"iota_dimension", s.op.attr("iota_dimension")}}, {&type, 1})[0], to.sizes);
  }
  Tensor shape(Shape{ElementType::kI64, {type.rank()}});
  for (int64_t d = 0; d < type.rank(); ++d) shape.set(d, Scalar::from_int(shape.type(), type.dim(d)));
  const Expr random = s.data(0).make(kRng, {s.data(1), Expr::constant(s.b, shape)},
                                     {{"rng_distribution", s.op.attr("rng_distribution")}}, type);
  return Padded(random, to.sizes);
}

}  // namespace

bool has_shape_rule(const Op& op) {
  switch (op.kind()) {
    case kDynamicBroadcastInDim:
    case kDynamicConv:
    case kDynamicGather:
    case kDynamicIota:
    case kDynamicPad:
    case kDynamicReshape:
    case kGetDimensionSize:
    case kRealDynamicSlice:
    case kSetDimensionSize: return true;
    case kBroadcastInDim:
    case kReshape:
    case kRng: return !op.result().type().is_static() || !op.operand(0).type().is_static();
    default: return is_shape_call(op);
  }
}

size_t first_shape_operand(const Op& op) {
  switch (op.kind()) {
    case kCustomCall:
    case kDynamicIota: return 0;
    case kDynamicConv:
    case kDynamicGather:
    case kDynamicPad:
    case kRng: return 2;
    default: return 1;
  }
}

Result<Leaves> refine_shape_op(Site& s) {
  if (is_shape_call(s.op)) return refine_shape_call(s);
  if (s.op.kind() == kDynamicConv) {
    CANTER_ASSIGN(const Values operands, settled(s, 2));
    CANTER_ASSIGN(const Attr padding, known_padding(s, 2));
    return leaves(s.copy_as(kConvolution, operands, {{"padding", padding}}));
  }
  if (s.op.kind() == kDynamicGather) {
    CANTER_ASSIGN(const Values operands, settled(s, 2));
    CANTER_ASSIGN(const Dims sizes, gather_slice_sizes(s));
    return leaves(s.copy_as(kGather, operands, {{"slice_sizes", s.b.context().dims(sizes)}}));
  }
  CANTER_ASSIGN(const Padded result, refine_single_result(s));
  return Leaves{result};
}

}  // namespace canter::stablehlo
