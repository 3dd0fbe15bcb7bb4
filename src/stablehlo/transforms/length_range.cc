#include "stablehlo/transforms/length_range.h"

#include <algorithm>

#include "stablehlo/accessors.h"

namespace canter::stablehlo {
namespace {

using enum OpKind;
constexpr ElementType kI32 = ElementType::kI32;

// Work is counted in FLOPs of a matmul. On two cores MiniLM takes 0.06 ms for each token, or 21 MFLOP, and 2.3 ms to
// stream its 42 MB of weights.
constexpr double kWorkOfByte = 18, kWorkOfElement = 8;
// Of an element that a reshape must move, since its place depends on the length. That takes several divisions.
constexpr double kWorkOfRepacking = 1000;

// Unlike or_throw's, this failure ends only the attempt at a range.
template <typename T>
T or_refuse(Result<T> result) {
  if (!result.ok()) throw formula::Refusal(result.status());
  return *std::move(result);
}

[[noreturn]] void give_up(const Op& op) { refuse("this {} does not suit every length of the range", op.name()); }

bool is_constant(const Dims& table) { return std::ranges::count(table, table[0]) == std::ssize(table); }

template <typename Combine>
Dims combined(Dims a, const Dims& b, Combine combine) {
  std::ranges::transform(a, b, a.begin(), combine);
  return a;
}

Dims capacity_of(const std::vector<Dims>& sizes) {
  Dims capacity;
  for (const Dims& size : sizes) capacity.push_back(std::ranges::max(size));
  return capacity;
}

// From each dimension that varies, and from the first, to the end: the number of real elements, and then that of all.
// Two tensors that agree on these have their real elements in the same places.
std::vector<Dims> layout_of(const std::vector<Dims>& sizes, int64_t count) {
  std::vector<Dims> spans;
  Dims span(count + 1, 1);
  for (size_t d = sizes.size(); d-- > 0;) {
    span = combined(span, concat(sizes[d], Dims{std::ranges::max(sizes[d])}), std::multiplies());
    if (!is_constant(sizes[d])) spans.push_back(span);
  }
  spans.push_back(span);
  return spans;
}

}  // namespace

RangeRefiner::RangeRefiner(const LengthRange& range, Builder& top, Value slack, Folder& folder)
    : range_(range), top_(top), slack_(slack), folder_(folder), folders_(range.count) {
  for (int64_t k = 0; k < range.count; ++k)
    folders_[k].bind(slack, 0, Tensor::filled({}, Scalar::from_int(kI32, k)), Folder::Reach::kConstants);
}

void RangeRefiner::pad_arguments(Leaves& arguments) {
  for (const auto [argument, d] : range_.dimensions) {
    Padded& x = arguments[argument];
    x.set_size(d, look_up(combined(constant(x.data.type().dim(d)), iota_dims(range_.count), std::minus())));
  }
}

const std::optional<RangeRefiner::Tables>& RangeRefiner::fold(Value value) {
  const auto [entry, is_new] = folded_.try_emplace(value.id());
  if (!is_new) return entry->second;
  const std::optional<Dims> fixed = folder_.integers(value, Folder::Reach::kConstants);
  Tables tables;
  for (Folder& folder : folders_) {
    const std::optional<Dims> list = fixed ? fixed : folder.integers(value, Folder::Reach::kConstants);
    if (!list) return entry->second;
    tables.resize(list->size());
    for (size_t i = 0; i < tables.size(); ++i) tables[i].push_back((*list)[i]);
  }
  return entry->second = std::move(tables);
}

RangeRefiner::Tables RangeRefiner::integers(Value value) {
  if (!fold(value)) refuse("a size depends on data");
  return *fold(value);
}

void RangeRefiner::settle_operand(Site& s, size_t operand) {
  const Type type = s.in[operand].data.type();
  const bool is_short = may_hold_sizes(type) || (type.is_tensor() && type.rank() == 0 && is_bool(type.element_type()));
  if (!is_short || !s.in[operand].is_static() || folder_.fold(s.in[operand].data, Folder::Reach::kConstants)) return;
  const std::optional<Tables>& tables = fold(s.in[operand].data);
  if (tables && std::ranges::all_of(*tables, is_constant))
    s.in[operand] = Expr::constant(s.b, *folders_[0].fold(s.in[operand].data, Folder::Reach::kConstants));
}

RangeRefiner::Table RangeRefiner::size_of(const Padded& x, int64_t d) const {
  if (!x.size(d)) return constant(x.data.type().dim(d));
  const auto known = tables_.find(x.size(d).id());
  if (known == tables_.end()) refuse("a size depends on data");
  return known->second;
}

RangeRefiner::Tables RangeRefiner::sizes_of(const Padded& x) const {
  Tables sizes;
  for (int64_t d = 0; d < x.data.type().rank(); ++d) sizes.push_back(size_of(x, d));
  return sizes;
}

Value RangeRefiner::look_up(const Table& size) {
  if (is_constant(size)) return {};
  if (std::ranges::min(size) < 1 || std::ranges::max(size) > INT32_MAX) refuse("a size is out of range for a length");
  Value& value = values_[{size.begin(), size.end()}];
  if (value) return value;
  Tensor table(Shape{kI32, {range_.count}});
  for (int64_t k = 0; k < range_.count; ++k) table.set(k, Scalar::from_int(kI32, size[k]));
  value = Expr::constant(top_, table).dynamic_slice(Exprs{{top_, slack_}}, {1}).reshape(Dims()).value();
  tables_.emplace(value.id(), size);
  return value;
}

Padded RangeRefiner::with_sizes(Expr data, const Tables& sizes) {
  if (data.dims() != capacity_of(sizes)) refuse("a tensor has more room than any length needs");
  Padded x = data;
  for (int64_t d = 0; d < data.rank(); ++d) x.set_size(d, look_up(sizes[d]));
  return x;
}

Type RangeRefiner::type_for(const Site& s, const Tables& sizes) const {
  const Type written = s.op.result().type();
  if (std::ssize(sizes) != written.rank() || !checked_bytes({written.element_type(), capacity_of(sizes)}))
    give_up(s.op);
  return s.b.context().tensor_type(written.element(), capacity_of(sizes));
}

void RangeRefiner::require_room(const Padded& x, DimsView extents) const {
  for (int64_t d = 0; d < std::ssize(extents); ++d) {
    if (extents[d] > std::ranges::min(size_of(x, d))) refuse("a window does not fit in every length");
  }
}

Padded RangeRefiner::broadcast(const Site& s) {
  const Tables sizes = integers(s.in[1].data);
  const Type type = type_for(s, sizes);
  const DimsView places = s.op.dims("broadcast_dimensions");
  for (int64_t d = 0; d < std::ssize(places); ++d) {
    if (const Table own = size_of(s.in[0], d); own != sizes[places[d]] && own != constant(1)) give_up(s.op);
  }
  return with_sizes(
      s.data(0).make(kBroadcastInDim, {}, {{"broadcast_dimensions", s.op.attr("broadcast_dimensions")}}, type), sizes);
}

Padded RangeRefiner::reshape(const Site& s) {
  const Tables sizes = integers(s.in[1].data);
  const Type type = type_for(s, sizes);
  const Tables from = layout_of(sizes_of(s.in[0]), range_.count), to = layout_of(sizes, range_.count);
  if (from == to) return with_sizes(s.data(0).make(kReshape, {}, {}, type), sizes);
  if (from.back() != to.back() || to.back().back() > INT32_MAX) give_up(s.op);
  work_[1] += kWorkOfRepacking * static_cast<double>(to.back().back());
  Values values;
  for (const Table& size : sizes) values.push_back(look_up(size));
  return reshape_padded(s, s.in[0], capacity_of(sizes), values);
}

Padded RangeRefiner::slice(const Site& s) {
  const Tables starts = integers(s.in[1].data), limits = integers(s.in[2].data), strides = integers(s.in[3].data);
  Expr x = s.data(0);
  Tables sizes(x.rank());
  for (int64_t d = 0; d < x.rank(); ++d) {
    const Table own = size_of(s.in[0], d);
    const int64_t stride = strides[d][0];
    for (int64_t k = 0; k < range_.count; ++k) {
      const bool fits = 0 <= starts[d][k] && starts[d][k] <= limits[d][k] && limits[d][k] <= own[k];
      if (!fits || strides[d][k] != stride || stride < 1) give_up(s.op);
      sizes[d].push_back((limits[d][k] - starts[d][k] + stride - 1) / stride);
    }
    if (is_constant(starts[d])) {
      x = x.slice(d, starts[d][0], std::ranges::max(limits[d]), stride);
    } else {
      const Expr steps = Expr::iota(s.b, {ElementType::kI64, {std::ranges::max(sizes[d])}}, 0);
      x = x.take(d, steps * formula::Size(stride) + s.data(1).at(d).to(steps.type()));
    }
  }
  return with_sizes(x, sizes);
}

// Only the amounts at the end may vary.
Padded RangeRefiner::pad(const Site& s) {
  const Tables low = integers(s.in[2].data), high = integers(s.in[3].data), interior = integers(s.in[4].data);
  const Dims all = iota_dims(s.data(0).rank());
  Padding padding{.interior = Dims(all.size(), 0)};
  Tables sizes = sizes_of(s.in[0]);
  for (const int64_t d : all) {
    if (!is_constant(low[d]) || interior[d] != constant(0)) give_up(s.op);
    sizes[d] = combined(combined(sizes[d], low[d], std::plus()), high[d], std::plus());
    padding.low.push_back(low[d][0]);
    padding.high.push_back(std::ranges::max(sizes[d]) - low[d][0] - s.data(0).dim(d));
  }
  type_for(s, sizes);
  return with_sizes(s.mask(s.in[0], all, s.data(1)).pad(s.data(1), padding), sizes);
}

// Along a dimension that varies, a window must be all of it or have a fixed size.
Padded RangeRefiner::gather(Site& s) {
  const IndexingDims dims = indexing_dims(s.op);
  Tables window;
  if (s.op.kind() == kDynamicGather) window = integers(s.in[2].data);
  for (const int64_t extent : s.op.dims("slice_sizes")) window.push_back(constant(extent));
  Dims fixed = capacity_of(window);
  for (int64_t d = 0; d < std::ssize(window); ++d) {
    if (is_constant(window[d])) continue;
    if (window[d] != size_of(s.in[0], d) || dims.index_map.contains(d)) give_up(s.op);
    fixed[d] = 0;
  }
  require_room(s.in[0], fixed);
  // The static op, outside the program, to be refined as if the source had it.
  Builder aside(s.b.module(), s.b.make_region({}));
  aside.set_origin(s.op);
  const Op& op =
      *or_refuse(aside.create(kGather, Values{s.in[0].data, s.in[1].data},
                              std::array{NamedAttr{"dimension_numbers", s.op.attr("dimension_numbers")},
                                         NamedAttr{"slice_sizes", s.b.context().dims(capacity_of(window))}}));
  Site padded{op, s.b, s.folder, {s.in[0], s.in[1]}, {}, true};
  return refine_padded(padded)[0];
}

Padded RangeRefiner::refine_shape_op(Site& s) {
  switch (s.op.kind()) {
    case kDynamicBroadcastInDim: return broadcast(s);
    case kDynamicReshape: return reshape(s);
    case kRealDynamicSlice: return slice(s);
    case kDynamicPad: return pad(s);
    case kDynamicGather:
    case kGather: return gather(s);
    case kDynamicIota: break;
    default: give_up(s.op);
  }
  const Tables sizes = integers(s.in[0].data);
  const Type type = type_for(s, sizes);
  return with_sizes(make_op(s.b, kIota, {}, {{"iota_dimension", s.op.attr("iota_dimension")}}, {&type, 1})[0], sizes);
}

Leaves RangeRefiner::refine_padded(Site& s) {
  switch (s.op.kind()) {
    case kSlice: require_room(s.in[0], s.op.dims("limit_indices")); break;
    case kDynamicSlice: require_room(s.in[0], s.op.dims("slice_sizes")); break;
    case kDynamicUpdateSlice: require_room(s.in[0], s.data(1).dims()); break;
    case kConcatenate:
    case kDotGeneral:
    case kGather:
    case kPad:
    case kReduce:
    case kReverse:
    case kTranspose: break;
    default:
      if (!s.op.def().has(kElementwise) || s.op.def().without_broadcast) give_up(s.op);
  }
  Leaves results = or_refuse(refine_padded_op(s));
  for (Padded& x : results) {
    Tables sizes;
    for (int64_t d = 0; d < x.data.type().rank(); ++d) {
      const bool is_new = x.size(d) && !tables_.contains(x.size(d).id());
      sizes.push_back(is_new ? integers(x.size(d))[0] : size_of(x, d));
    }
    x = with_sizes({s.b, x.data}, sizes);
  }
  return results;
}

std::optional<Leaves> RangeRefiner::refine(Site& s) {
  const bool has_padding = !std::ranges::all_of(s.in, &Padded::is_static);
  if (s.op.kind() == kGetDimensionSize) return {};
  if (!has_shape_rule(s.op)) {
    if (!has_padding) return {};
    return s.op.kind() == kGather ? Leaves{gather(s)} : refine_padded(s);
  }
  bool is_fixed = true;
  for (size_t i = first_shape_operand(s.op); i < s.in.size(); ++i) {
    settle_operand(s, i);
    is_fixed = is_fixed && folder_.fold(s.in[i].data, Folder::Reach::kConstants);
  }
  if (!has_padding && (is_fixed || is_shape_call(s.op))) return {};
  return Leaves{refine_shape_op(s)};
}

double RangeRefiner::elements(const Padded& x, bool is_padded) const {
  double count = 1;
  for (int64_t d = 0; d < x.data.type().rank(); ++d)
    count *= static_cast<double>(is_padded || !x.size(d) ? x.data.type().dim(d) : size_of(x, d).back());
  return count;
}

void RangeRefiner::count(const Site& s, const Leaves& results) {
  const OpKind kind = s.op.kind();
  const bool is_product = kind == kDotGeneral || kind == kConvolution;
  const bool moves = kind == kConcatenate || kind == kGather || kind == kDynamicGather;
  if (results.empty() || !results[0].data.type().is_tensor()) return;
  for (const bool is_padded : {false, true}) {
    double& work = work_[is_padded];
    const auto bytes = [&](const Padded& x) {
      return elements(x, is_padded) * byte_width(x.data.type().element_type());
    };
    if (is_product) work += kWorkOfByte * (bytes(s.in[0]) + bytes(s.in[1]));
    if (moves) work += kWorkOfByte * bytes(results[0]);
    if (kind == kReduce || (s.op.def().has(kElementwise) && !s.in.empty()))
      work += kWorkOfElement * elements(s.in[0], is_padded);
    if (kind != kDotGeneral) continue;
    double terms = 2 * elements(results[0], is_padded);
    for (const int64_t d : dot_dims(s.op).lhs_contracting)
      terms *= static_cast<double>(is_padded ? s.data(0).dim(d) : size_of(s.in[0], d).back());
    work += terms;
  }
}

double RangeRefiner::slowdown(const Leaves& arguments, const Leaves& results) const {
  double copied = 0;
  for (const Leaves* leaves : {&arguments, &results}) {
    for (const Padded& x : *leaves)
      copied += x.is_static() ? 0 : elements(x, true) * byte_width(x.data.type().element_type());
  }
  return (work_[1] + kWorkOfByte * copied) / std::max(work_[0], 1.0);
}

}  // namespace canter::stablehlo
