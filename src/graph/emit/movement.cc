// The formulas of expr.h that describe or move elements.
#include <algorithm>

#include "graph/emit/emitter.h"
#include "graph/refuse.h"
#include "stablehlo/accessors.h"
#include "stablehlo/evaluate.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;

Expr gather(Expr x, Expr indices, const IndexingDims& indexing, Sizes result) {
  Emitter& emitter = x.emitter();
  Sizes window = x.dims();
  // A symbolic size may be 0 in a call that has no indices.
  for (const int64_t d : indexing.collapsed_dims)
    window[d] = is_static(indices.dims()) ? Size(window[d] != 0) : min(window[d], 1);
  const stablehlo::NamedAttr numbers{"dimension_numbers", stablehlo::gather_attr(emitter.context(), indexing)};
  const Form form{x.type(), std::move(result)};
  if (!is_static(window)) return emitter.make(kDynamicGather, {x, indices, emitter.vector(window)}, form, {numbers});
  return emitter.make(kGather, {x, indices}, form, {numbers, {"slice_sizes", emitter.context().dims(to_dims(window))}});
}

// How the last dimension of `points` addresses the first dimensions of `x`.
IndexingDims point_indexing(Expr x, Expr points) {
  const Size count = points.dim(-1);
  if (!count.is_static() || count.value() > x.rank()) {
    refuse("indices of the shape {} cannot address a tensor of rank {}", to_string(points.dims()), x.rank());
  }
  return {.window_dims = axis_range(points.rank() - 1, points.rank() - 1 + x.rank() - count.value()),
          .collapsed_dims = iota_dims(count.value()),
          .index_map = iota_dims(count.value()),
          .index_vector_dim = points.rank() - 1};
}

// The operands that place a block at `start` along `d`.
void append_starts(Exprs& operands, int64_t d, Expr start) {
  const int64_t rank = operands[0].rank();
  const Expr zero = start.like(0);
  for (int64_t i = 0; i < rank; ++i) operands.push_back(i == d ? start : zero);
}

}  // namespace

std::vector<Form> forms_of(std::span<const Expr> exprs) {
  std::vector<Form> forms;
  for (const Expr x : exprs) forms.push_back(x.form());
  return forms;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) refuse("the axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Dims normalize_axes(DimsView axes, int64_t rank) {
  Dims normal;
  for (const int64_t axis : axes) {
    if (normal.contains(normalize_axis(axis, rank))) refuse("the axes {} repeat a dimension", canter::to_string(axes));
    normal.push_back(normalize_axis(axis, rank));
  }
  return normal;
}

Dims axis_range(int64_t begin, int64_t end) {
  Dims axes;
  for (int64_t d = begin; d < end; ++d) axes.push_back(d);
  return axes;
}

const Sizes& Expr::dims() const { return emitter_->facts(value_).dims; }

int64_t Expr::axis(int64_t d) const { return normalize_axis(d, rank()); }

Sizes Expr::dims_with(int64_t d, Size size) const {
  Sizes sizes = dims();
  sizes[axis(d)] = size;
  return sizes;
}

const Tensor* Expr::contents() const {
  const std::optional<Tensor>& known = emitter_->facts(value_).contents;
  return known ? &*known : nullptr;
}

Sizes Expr::items() const {
  const bool is_list = is_static(dims()) && (contents() || product(dims()).value() <= kMaxItems);
  if (!is_list || (!is_integer(type()) && !is_bool(type()))) {
    refuse("expected a fixed number of integers, at most {}, not a {}", kMaxItems, value_.type().text());
  }
  Sizes list = emitter_->facts(value_).items;
  for (int64_t i = std::ssize(list), count = product(dims()).value(); i < count; ++i) {
    list.push_back(contents() ? Size(contents()->get(i).to_int()) : emitter_->sizes().element(value_, i));
  }
  return list;
}

Expr Expr::indices(int64_t d) const { return emitter_->iota({kI64, {dim(d)}}, 0).along(axis(d), rank()); }

Expr Expr::reshape(SizesView to) const {
  const Form form{type(), Sizes(to)};
  if (form.dims == dims()) return *this;
  if (!is_static(to) || !is_static(dims())) return emitter_->make(kDynamicReshape, {*this, emitter_->vector(to)}, form);
  if (product(to) != product(dims())) refuse("the shape {} cannot become {}", to_string(dims()), to_string(to));
  return emitter_->make(kReshape, {*this}, form);
}

Expr Expr::unsqueeze(int64_t d) const {
  Sizes sizes = dims();
  sizes.insert(sizes.begin() + normalize_axis(d, rank() + 1), 1);
  return reshape(sizes);
}

Expr Expr::squeeze(int64_t d) const { return reshape(join(part(dims(), 0, axis(d)), part(dims(), axis(d) + 1))); }

Expr Expr::along(int64_t d, int64_t rank) const {
  if (this->rank() == 0) return *this;
  return reshape(join(Sizes{product(dims())}, Sizes(rank - 1 - normalize_axis(d, rank), 1)));
}

Expr Expr::broadcast(SizesView to) const {
  const Form form{type(), Sizes(to)};
  if (form.dims == dims()) return *this;
  const int64_t lead = std::ssize(to) - rank();
  Dims expanding, kept;
  for (int64_t d = 0; d < rank(); ++d) {
    if (lead < 0 || (dim(d).is_static() && dim(d) != 1 && to[lead + d].is_static() && dim(d) != to[lead + d])) {
      refuse("the shape {} cannot be broadcast to {}", to_string(dims()), to_string(to));
    }
    if (dim(d) == to[lead + d]) {
      kept.push_back(d);
    } else if (dim(d) == 1) {
      expanding.push_back(d);
    }
  }
  stablehlo::Context& context = emitter_->context();
  const stablehlo::NamedAttr places{"broadcast_dimensions", context.dims(axis_range(lead, std::ssize(to)))};
  if (is_static(to) && is_static(dims())) return emitter_->make(kBroadcastInDim, {*this}, form, {places});
  const auto unless_empty = [&](const Dims& list) { return list.empty() ? stablehlo::Attr() : context.dims(list); };
  return emitter_->make(kDynamicBroadcastInDim, {*this, emitter_->vector(to)}, form,
                        {places,
                         {"known_expanding_dimensions", unless_empty(expanding)},
                         {"known_nonexpanding_dimensions", unless_empty(kept)}});
}

Expr Expr::transpose(DimsView permutation) const {
  if (std::ssize(permutation) != rank()) {
    refuse("the permutation {} does not name each of {} dimensions", canter::to_string(permutation), rank());
  }
  const Dims order = normalize_axes(permutation, rank());
  if (is_iota(order)) return *this;
  return emitter_->make(kTranspose, {*this}, {type(), pick(dims(), order)},
                        {{"permutation", emitter_->context().dims(order)}});
}

Expr Expr::move_axis(int64_t from, int64_t to) const {
  Dims order = complement(rank(), Dims{axis(from)});
  order.insert(order.begin() + axis(to), axis(from));
  return transpose(order);
}

Expr Expr::reverse(DimsView axes) const {
  if (axes.empty()) return *this;
  return emitter_->make(kReverse, {*this}, form(),
                        {{"dimensions", emitter_->context().dims(normalize_axes(axes, rank()))}});
}

Expr Expr::repeat(int64_t d, Size count) const {
  if (count == 1) return *this;
  const Expr spread = unsqueeze(axis(d) + 1);
  return spread.broadcast(spread.dims_with(axis(d) + 1, count)).reshape(dims_with(d, dim(d) * count));
}

Expr Expr::slice(int64_t d, Size start, Size limit, Size stride) const {
  if (start == 0 && limit == dim(d) && stride == 1) return *this;
  d = axis(d);
  const Form form{type(), dims_with(d, divide_up(limit - start, stride))};
  stablehlo::Context& context = emitter_->context();
  if (!start.is_static() && stride == 1 && is_static(form.dims)) {
    Exprs operands{*this};
    append_starts(operands, d, emitter_->scalar(start));
    return emitter_->make(kDynamicSlice, operands, {&form, 1}, {{"slice_sizes", context.dims(to_dims(form.dims))}})[0];
  }
  Sizes starts(rank(), 0), strides(rank(), 1);
  starts[d] = start;
  strides[d] = stride;
  const Sizes limits = dims_with(d, limit);
  if (!is_static(join(starts, limits, strides)) || !is_static(dims())) {
    return emitter_->make(kRealDynamicSlice,
                          {*this, emitter_->vector(starts), emitter_->vector(limits), emitter_->vector(strides)}, form);
  }
  return emitter_->make(kSlice, {*this}, form,
                        {{"start_indices", context.dims(to_dims(starts))},
                         {"limit_indices", context.dims(to_dims(limits))},
                         {"strides", context.dims(to_dims(strides))}});
}

Expr Expr::pad(Expr filler, SizesView low, SizesView high) const {
  const Sizes none(rank(), 0);
  if (Sizes(low) == none && Sizes(high) == none) return *this;
  Form padded = form();
  for (int64_t d = 0; d < rank(); ++d) padded.dims[d] = low[d] + dim(d) + high[d];
  filler = filler.to(type()).reshape({});
  if (!is_static(low) || !is_static(high)) {
    return emitter_->make(
        kDynamicPad, {*this, filler, emitter_->vector(low), emitter_->vector(high), emitter_->vector(none)}, padded);
  }
  stablehlo::Context& context = emitter_->context();
  return emitter_->make(kPad, {*this, filler}, padded,
                        {{"edge_padding_low", context.dims(to_dims(low))},
                         {"edge_padding_high", context.dims(to_dims(high))},
                         {"interior_padding", context.dims(to_dims(none))}});
}

Expr Expr::take(int64_t d, Expr positions) const {
  d = axis(d);
  const Sizes result = join(part(dims(), 0, d), positions.dims(), part(dims(), d + 1));
  // Known picks from a list are slices, through which what is known of its items passes.
  const Tensor* picks = positions.contents();
  const bool is_list = rank() == 1 && dim(0).is_static() && (contents() || is_integer(type()));
  if (picks && picks->count() > 0 && picks->count() <= (is_list ? kMaxItems : 1) && dim(d).is_static() && dim(d) != 0) {
    Exprs parts;
    for (int64_t i = 0; i < picks->count(); ++i) {
      const int64_t position = std::clamp<int64_t>(stablehlo::as_index(picks->get(i)), 0, dim(d).value() - 1);
      parts.push_back(slice(d, position, position + 1));
    }
    return concatenate(parts, d).reshape(result);
  }
  return gather(*this, positions,
                {.window_dims = complement(std::ssize(result), axis_range(d, d + positions.rank())),
                 .collapsed_dims = {d},
                 .index_map = {d},
                 .index_vector_dim = positions.rank()},
                result);
}

Expr Expr::at_points(Expr points) const {
  const IndexingDims indexing = point_indexing(*this, points);
  return gather(*this, points, indexing,
                join(part(points.dims(), 0, points.rank() - 1), part(dims(), std::ssize(indexing.index_map))));
}

Expr Expr::update_points(Expr points, Expr updates, std::optional<OpKind> kind) const {
  const IndexingDims indexing = point_indexing(*this, points);
  const auto overwrite = [](const Exprs& x) { return Exprs{x[1]}; };
  const Exprs operands{*this, points, updates.to(type())};
  stablehlo::Region& body =
      kind ? combiner(*emitter_, *kind, type()) : emitter_->make_region(std::vector<Form>(2, {type()}), overwrite);
  return emitter_->make(kScatter, operands, std::vector{form()},
                        {{"scatter_dimension_numbers", stablehlo::scatter_attr(emitter_->context(), indexing)}},
                        {&body})[0];
}

Expr Expr::update(int64_t d, Expr start, Expr block) const {
  Exprs operands{*this, block};
  append_starts(operands, axis(d), start);
  return emitter_->make(kDynamicUpdateSlice, operands, std::vector{form()})[0];
}

Expr concatenate(const Exprs& parts, int64_t d) {
  d = parts[0].axis(d);
  if (parts.size() == 1) return parts[0];
  const Exprs operands = promote(parts);
  Form form{operands[0].type(), operands[0].dims_with(d, 0)};
  for (const Expr part : operands) {
    for (int64_t i = 0; i < operands[0].rank(); ++i) {
      Size& size = form.dims[i];
      if (part.rank() != operands[0].rank() || (i != d && size.is_static() && is_equal(size, part.dim(i)) == 0)) {
        refuse("the shapes {} and {} cannot be joined along axis {}", to_string(parts[0].dims()),
               to_string(part.dims()), d);
      }
      size = i == d ? size + part.dim(i) : part.dim(i).is_static() ? part.dim(i) : size;
    }
  }
  Emitter& emitter = parts[0].emitter();
  return emitter.make(kConcatenate, operands, {&form, 1}, {{"dimension", emitter.context().integer(d)}})[0];
}

Expr stack(Exprs parts, int64_t d) {
  Sizes dims;
  for (const Expr part : parts) dims = broadcast(dims, part.dims());
  for (Expr& part : parts) part = part.broadcast(dims).unsqueeze(d);
  return concatenate(parts, d);
}

}  // namespace canter::graph
