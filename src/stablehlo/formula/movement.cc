// The formulas of expr.h that describe or move elements.
#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/evaluate.h"
#include "stablehlo/formula/emitter.h"
#include "stablehlo/formula/refusal.h"

namespace canter::formula {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;

Expr gather(Expr x, Expr indices, const IndexingDims& indexing, Sizes result) {
  Sizes window = x.sizes();
  // A symbolic size may be 0 in a call that has no indices.
  for (const int64_t d : indexing.collapsed_dims)
    window[d] = is_static(indices.sizes()) ? Size(window[d] != 0) : min(window[d], 1);
  const stablehlo::NamedAttr numbers{"dimension_numbers", stablehlo::gather_attr(x.context(), indexing)};
  const Form form{x.type(), std::move(result)};
  if (!is_static(window)) return emit(kDynamicGather, {x, indices, x.emitter().vector(window)}, form, {numbers});
  return emit(kGather, {x, indices}, form, {numbers, {"slice_sizes", x.context().dims(to_dims(window))}});
}

// How the last dimension of `points` addresses the first dimensions of `x`.
IndexingDims point_indexing(Expr x, Expr points) {
  const Size count = points.size(-1);
  if (!count.is_static() || count.value() > x.rank()) {
    refuse("indices of the shape {} cannot address a tensor of rank {}", to_string(points.sizes()), x.rank());
  }
  return {.window_dims = axis_range(points.rank() - 1, points.rank() - 1 + x.rank() - count.value()),
          .collapsed_dims = iota_dims(count.value()),
          .index_map = iota_dims(count.value()),
          .index_vector_dim = points.rank() - 1};
}

Form padded_form(Expr x, SizesView low, SizesView high, DimsView interior) {
  Form padded = x.form();
  for (int64_t d = 0; d < x.rank(); ++d) {
    Size& size = padded.dims[d];
    if (interior[d] != 0) size = size + max(size - 1, 0) * interior[d];
    size = low[d] + size + high[d];
  }
  return padded;
}

// The starts of a block that begins at `start` along `d`.
Exprs starts_along(int64_t rank, int64_t d, Expr start) {
  Exprs starts(rank, start.like(0));
  starts[d] = start;
  return starts;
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

Sizes Expr::sizes() const { return emitter_ ? emitter_->facts(value_).dims : to_sizes(value_.type().dims()); }

Dims Expr::dims_with(int64_t d, int64_t size) const {
  Dims result = dims();
  result[axis(d)] = size;
  return result;
}

int64_t Expr::axis(int64_t d) const { return normalize_axis(d, rank()); }

Sizes Expr::sizes_with(int64_t d, Size size) const {
  Sizes result = sizes();
  result[axis(d)] = size;
  return result;
}

const Tensor* Expr::contents() const {
  if (!emitter_) return nullptr;
  const std::optional<Tensor>& known = emitter_->facts(value_).contents;
  return known ? &*known : nullptr;
}

Sizes Expr::items() const {
  const bool is_list = is_static(sizes()) && (contents() || product(sizes()).value() <= kMaxItems);
  if (!is_list || (!is_integer(type()) && !is_bool(type()))) {
    refuse("expected a fixed number of integers, at most {}, not a {}", kMaxItems, value_.type().text());
  }
  Sizes list = emitter_->facts(value_).items;
  for (int64_t i = std::ssize(list), count = product(sizes()).value(); i < count; ++i) {
    list.push_back(contents() ? Size(contents()->get(i).to_int()) : emitter_->size_table().element(value_, i));
  }
  return list;
}

Expr Expr::indices(int64_t d) const { return emitter_->iota({kI64, {size(d)}}, 0).along(axis(d), rank()); }

Expr Expr::reshape(SizesView to) const {
  const Form form{type(), Sizes(to)};
  if (form.dims == sizes()) return *this;
  if (!is_static(to) || !is_static(sizes())) return emit(kDynamicReshape, {*this, emitter_->vector(to)}, form);
  if (product(to) != product(sizes())) refuse("the shape {} cannot become {}", to_string(sizes()), to_string(to));
  return emit(kReshape, {*this}, form);
}

Expr Expr::unsqueeze(int64_t d) const {
  Sizes result = sizes();
  result.insert(result.begin() + normalize_axis(d, rank() + 1), 1);
  return reshape(result);
}

Expr Expr::squeeze(int64_t d) const { return reshape(join(part(sizes(), 0, axis(d)), part(sizes(), axis(d) + 1))); }

Expr Expr::along(int64_t d, int64_t rank) const {
  if (this->rank() == 0) return *this;
  return reshape(join(Sizes{product(sizes())}, Sizes(rank - 1 - normalize_axis(d, rank), 1)));
}

Expr Expr::broadcast(SizesView to) const {
  const Form form{type(), Sizes(to)};
  if (form.dims == sizes()) return *this;
  const int64_t lead = std::ssize(to) - rank();
  Dims expanding, kept;
  for (int64_t d = 0; d < rank(); ++d) {
    if (lead < 0 || (size(d).is_static() && size(d) != 1 && to[lead + d].is_static() && size(d) != to[lead + d])) {
      refuse("the shape {} cannot be broadcast to {}", to_string(sizes()), to_string(to));
    }
    if (size(d) == to[lead + d]) {
      kept.push_back(d);
    } else if (size(d) == 1) {
      expanding.push_back(d);
    }
  }
  stablehlo::Context& context = this->context();
  const stablehlo::NamedAttr places{"broadcast_dimensions", context.dims(axis_range(lead, std::ssize(to)))};
  if (is_static(to) && is_static(sizes())) return emit(kBroadcastInDim, {*this}, form, {places});
  const auto unless_empty = [&](const Dims& list) { return list.empty() ? stablehlo::Attr() : context.dims(list); };
  return emit(kDynamicBroadcastInDim, {*this, emitter_->vector(to)}, form,
              {places,
               {"known_expanding_dimensions", unless_empty(expanding)},
               {"known_nonexpanding_dimensions", unless_empty(kept)}});
}

Expr Expr::broadcast(const Dims& to, const Dims& places) const {
  if (to == dims() && is_iota(places)) return *this;
  return emit(kBroadcastInDim, {*this}, {type(), to_sizes(to)}, {{"broadcast_dimensions", context().dims(places)}});
}

Expr Expr::transpose(DimsView permutation) const {
  if (std::ssize(permutation) != rank()) {
    refuse("the permutation {} does not name each of {} dimensions", canter::to_string(permutation), rank());
  }
  const Dims order = normalize_axes(permutation, rank());
  if (is_iota(order)) return *this;
  return emit(kTranspose, {*this}, {type(), pick(sizes(), order)}, {{"permutation", context().dims(order)}});
}

Expr Expr::move_axis(int64_t from, int64_t to) const {
  Dims order = complement(rank(), Dims{axis(from)});
  order.insert(order.begin() + axis(to), axis(from));
  return transpose(order);
}

Expr Expr::reverse(DimsView axes) const {
  if (axes.empty()) return *this;
  return emit(kReverse, {*this}, form(), {{"dimensions", context().dims(normalize_axes(axes, rank()))}});
}

Expr Expr::repeat(int64_t d, Size count) const {
  if (count == 1) return *this;
  const Expr spread = unsqueeze(axis(d) + 1);
  return spread.broadcast(spread.sizes_with(axis(d) + 1, count)).reshape(sizes_with(d, size(d) * count));
}

Expr Expr::slice(int64_t d, Size start, Size limit, Size stride) const {
  if (start == 0 && limit == size(d) && stride == 1) return *this;
  d = axis(d);
  const Form form{type(), sizes_with(d, divide_up(limit - start, stride))};
  if (!start.is_static() && stride == 1 && is_static(form.dims)) {
    return dynamic_slice(starts_along(rank(), d, emitter_->scalar(start)), to_dims(form.dims));
  }
  Sizes starts(rank(), 0), strides(rank(), 1);
  starts[d] = start;
  strides[d] = stride;
  const Sizes limits = sizes_with(d, limit);
  if (!is_static(join(starts, limits, strides)) || !is_static(sizes())) {
    return emit(kRealDynamicSlice,
                {*this, emitter_->vector(starts), emitter_->vector(limits), emitter_->vector(strides)}, form);
  }
  return slice({to_dims(starts), to_dims(limits), to_dims(strides)});
}

Expr Expr::slice(const SliceBounds& bounds) const {
  if (bounds == SliceBounds{Dims(rank(), 0), dims(), Dims(rank(), 1)}) return *this;
  Form sliced = form();
  for (int64_t d = 0; emitter_ && d < rank(); ++d)
    sliced.dims[d] = divide_up(Size(bounds.limits[d]) - bounds.starts[d], bounds.strides[d]);
  return emit(kSlice, {*this}, sliced,
              {{"start_indices", context().dims(bounds.starts)},
               {"limit_indices", context().dims(bounds.limits)},
               {"strides", context().dims(bounds.strides)}});
}

Expr Expr::pad(Expr filler, SizesView low, SizesView high) const {
  const Sizes none(rank(), 0);
  if (Sizes(low) == none && Sizes(high) == none) return *this;
  filler = filler.to(type()).reshape({});
  if (is_static(low) && is_static(high)) return pad(filler, {to_dims(low), to_dims(high), to_dims(none)});
  return emit(kDynamicPad, {*this, filler, emitter_->vector(low), emitter_->vector(high), emitter_->vector(none)},
              padded_form(*this, low, high, Dims(rank(), 0)));
}

Expr Expr::pad(Expr filler, const Padding& padding) const {
  const Dims none(rank(), 0);
  if (padding == Padding{none, none, none}) return *this;
  return emit(kPad, {*this, filler},
              emitter_ ? padded_form(*this, to_sizes(padding.low), to_sizes(padding.high), padding.interior) : form(),
              {{"edge_padding_low", context().dims(padding.low)},
               {"edge_padding_high", context().dims(padding.high)},
               {"interior_padding", context().dims(padding.interior)}});
}

Expr Expr::take(int64_t d, Expr positions) const {
  d = axis(d);
  const Sizes result = join(part(sizes(), 0, d), positions.sizes(), part(sizes(), d + 1));
  // Known picks from a list are slices, through which what is known of its items passes.
  const Tensor* picks = positions.contents();
  const bool is_list = rank() == 1 && size(0).is_static() && (contents() || is_integer(type()));
  if (picks && picks->count() > 0 && picks->count() <= (is_list ? kMaxItems : 1) && size(d).is_static() &&
      size(d) != 0) {
    Exprs parts;
    for (int64_t i = 0; i < picks->count(); ++i) {
      const int64_t position = std::clamp<int64_t>(stablehlo::as_index(picks->get(i)), 0, size(d).value() - 1);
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
                join(part(points.sizes(), 0, points.rank() - 1), part(sizes(), std::ssize(indexing.index_map))));
}

Expr Expr::update_points(Expr points, Expr updates, std::optional<OpKind> kind) const {
  const IndexingDims indexing = point_indexing(*this, points);
  const auto overwrite = [](const Exprs& x) { return Exprs{x[1]}; };
  const Exprs operands{*this, points, updates.to(type())};
  stablehlo::Region& body =
      kind ? combiner(builder(), *kind, type()) : emitter_->make_region(std::vector<Form>(2, {type()}), overwrite);
  return emit(kScatter, operands, form(), {{"scatter_dimension_numbers", stablehlo::scatter_attr(context(), indexing)}},
              {&body});
}

Expr Expr::update(int64_t d, Expr start, Expr block) const {
  return dynamic_update(block, starts_along(rank(), axis(d), start));
}

Expr Expr::dynamic_slice(std::span<const Expr> starts, const Dims& sizes) const {
  SmallVector<Expr, 4> operands{*this};
  operands.append(starts);
  return emit(kDynamicSlice, operands, {type(), to_sizes(sizes)}, {{"slice_sizes", context().dims(sizes)}});
}

Expr Expr::dynamic_update(Expr block, std::span<const Expr> starts) const {
  SmallVector<Expr, 4> operands{*this, block};
  operands.append(starts);
  return emit(kDynamicUpdateSlice, operands, form());
}

Expr concatenate(Exprs parts, int64_t d) {
  d = parts[0].axis(d);
  if (parts.size() == 1) return parts[0];
  const Exprs operands = promote(std::move(parts));
  Form form{operands[0].type(), operands[0].sizes_with(d, 0)};
  // Without an emitter, the op's own inference checks the sizes and adds them up.
  for (const Expr part : operands) {
    for (int64_t i = 0; part.has_emitter() && i < operands[0].rank(); ++i) {
      Size& size = form.dims[i];
      if (part.rank() != operands[0].rank() || (i != d && size.is_static() && is_equal(size, part.size(i)) == 0)) {
        refuse("the shapes {} and {} cannot be joined along axis {}", to_string(operands[0].sizes()),
               to_string(part.sizes()), d);
      }
      size = i == d ? size + part.size(i) : part.size(i).is_static() ? part.size(i) : size;
    }
  }
  return emit(kConcatenate, operands, form, {{"dimension", operands[0].context().integer(d)}});
}

Expr stack(Exprs parts, int64_t d) {
  Sizes dims;
  for (const Expr part : parts) dims = broadcast(dims, part.sizes());
  for (Expr& part : parts) part = part.broadcast(dims).unsqueeze(d);
  return concatenate(parts, d);
}

}  // namespace canter::formula
