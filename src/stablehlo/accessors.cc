#include "stablehlo/accessors.h"

#include <algorithm>

#include "stablehlo/devices.h"
namespace canter::stablehlo {
namespace {

// No shape or list of devices is longer; a splat could claim any length.
constexpr int64_t kMaxListLength = 1 << 20;

Dims dims_or(const Op& op, std::string_view attr, size_t count, int64_t fallback) {
  const DimsView given = op.dims(attr);
  return given.empty() ? Dims(count, fallback) : Dims(given.first(count));
}

Window make_window(const Op& op, Dims sizes, std::string_view base_dilations, std::string_view window_dilations) {
  const size_t count = sizes.size();
  Window window{.sizes = std::move(sizes),
                .strides = dims_or(op, "window_strides", count, 1),
                .pad_low = Dims(count),
                .pad_high = Dims(count),
                .base_dilations = dims_or(op, base_dilations, count, 1),
                .window_dilations = dims_or(op, window_dilations, count, 1)};
  const Attr pairs = op.def().attr_index("padding") >= 0 ? op.attr("padding") : Attr();
  for (int64_t d = 0; pairs && d < pairs.type().dim(0); ++d) {
    window.pad_low[d] = pairs.element(2 * d).to_int();
    window.pad_high[d] = pairs.element(2 * d + 1).to_int();
  }
  return window;
}

Dims list_at(Attr structure, size_t field) { return Dims(structure.items()[field].dims()); }
int64_t number_at(Attr structure, size_t field) { return structure.items()[field].integer(); }

Attr indexing_attr(Context& context, const StructDef& def, const IndexingDims& dims) {
  const Attr fields[] = {context.dims(dims.window_dims),
                         context.dims(dims.collapsed_dims),
                         context.dims(dims.operand_batching_dims),
                         context.dims(dims.indices_batching_dims),
                         context.dims(dims.index_map),
                         context.integer(dims.index_vector_dim)};
  return context.structure(def, fields);
}

// Devices that differ only along the named axes form a group. A sub-axis is a factor of its axis.
Result<std::vector<Dims>> mesh_groups(const Op& op, Attr attr) {
  const Attr mesh = mesh_of(op, attr);
  if (!mesh.is(AttrKind::kStruct)) return error("the devices of mesh @{} are not known", attr.get("mesh").text());
  const auto axes = mesh.get("axes").items();
  Dims sizes;
  int64_t devices = 1;
  for (const Attr axis : axes) {
    sizes.push_back(axis.get("size").integer());
    if (sizes.back() < 1 || sizes.back() > kMaxListLength / devices) {
      return error("a mesh must have from 1 to {} devices", kMaxListLength);
    }
    devices *= sizes.back();
  }
  const Dims strides = row_major_strides(sizes);
  std::vector<int64_t> offsets{0};  // Of a group's members from its first.
  for (const Attr ref : attr.get("axes").items()) {
    const size_t a = std::ranges::find(axes, ref.get("name"), [](Attr x) { return x.get("name"); }) - axes.begin();
    if (a == axes.size()) return error("the mesh has no axis '{}'", ref.get("name").text());
    const Attr part = ref.get("sub_axis_info");
    const int64_t major = part ? part.get("pre_size").integer() : 1,
                  size = part ? part.get("size").integer() : sizes[a];
    if (major < 1 || size < 1 || sizes[a] % major != 0 || sizes[a] / major % size != 0 ||
        size * std::ssize(offsets) > devices) {
      return error("axis '{}' does not divide the mesh", ref.get("name").text());
    }
    std::vector<int64_t> grown;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < size; ++i) grown.push_back(offset + i * strides[a] * (sizes[a] / major / size));
    }
    offsets = std::move(grown);
  }
  // Shardy's mesh has a list of them, and StableHLO's a tensor.
  const Attr listed = mesh.get("device_ids");
  Dims ids(listed.dims());
  const int64_t count = listed.is(AttrKind::kElements) ? product(listed.type().dims()) : std::ssize(ids);
  const bool is_tensor = count > 0 && listed.is(AttrKind::kElements);
  if ((count != 0 && count != devices) ||
      (is_tensor && (listed.is_elided() || !is_integer(listed.type().element_type())))) {
    return error("device_ids must list the mesh's {} devices", devices);
  }
  if (is_tensor) ids.clear();
  for (int64_t i = 0; is_tensor && i < count; ++i) ids.push_back(listed.element(i).to_int());
  std::vector<Dims> groups;
  std::vector<bool> taken(devices);
  for (int64_t first = 0; first < devices; ++first) {
    if (taken[first]) continue;
    Dims& group = groups.emplace_back();
    for (const int64_t offset : offsets) {
      const int64_t device = first + offset;
      if (device >= devices || taken[device]) return error("the axes of the replica groups overlap");
      taken[device] = true;
      group.push_back(ids.empty() ? device : ids[device]);
    }
  }
  return groups;
}

}  // namespace

Comparison comparison(const Op& op) {
  return {static_cast<Direction>(op.integer("comparison_direction")), op.text("compare_type") == "TOTALORDER"};
}

bool is_weak_order(const Op& op) { return op.text("compare_type") == "WEAKORDER"; }

Attr block_scaling(const Op& op, size_t side) { return op.attr("block_scaling_config").get(side ? "rhs" : "lhs"); }

Attr sparsity(const Op& op, size_t side) { return op.attr("sparsity_config").get(side ? "rhs" : "lhs"); }

SliceBounds slice_bounds(const Op& op) {
  return {Dims(op.dims("start_indices")), Dims(op.dims("limit_indices")), Dims(op.dims("strides"))};
}

Padding padding(const Op& op) {
  return {Dims(op.dims("edge_padding_low")), Dims(op.dims("edge_padding_high")), Dims(op.dims("interior_padding"))};
}

Window window(const Op& op) {
  const bool dilates = op.kind() == OpKind::kReduceWindow;
  return make_window(op, Dims(op.dims("window_dimensions")), dilates ? "base_dilations" : "",
                     dilates ? "window_dilations" : "");
}

DotDims dot_dims(const Op& op) {
  if (op.kind() == OpKind::kDot) return {.lhs_contracting = {op.operand(0).type().rank() - 1}, .rhs_contracting = {0}};
  const Attr numbers =
      op.attr(op.kind() == OpKind::kDotGeneral ? "dot_dimension_numbers" : "ragged_dot_dimension_numbers");
  return {list_at(numbers, 0), list_at(numbers, 1), list_at(numbers, 2), list_at(numbers, 3)};
}

ConvDims conv_dims(Attr numbers) {
  return {number_at(numbers, 0), number_at(numbers, 1), list_at(numbers, 2),
          number_at(numbers, 3), number_at(numbers, 4), list_at(numbers, 5),
          number_at(numbers, 6), number_at(numbers, 7), list_at(numbers, 8)};
}

Convolution convolution(const Op& op) {
  const ConvDims dims = conv_dims(op.attr("dimension_numbers"));
  return {dims, make_window(op, pick(op.operand(1).type().dims(), dims.kernel_spatial), "lhs_dilation", "rhs_dilation"),
          op.integer("feature_group_count"), op.integer("batch_group_count")};
}

Dims reversed_kernel_dims(const Op& op) {
  const DimsView spatial = op.attr("dimension_numbers").get("kernel_spatial_dimensions").dims();
  const DimsView flags = op.dims("window_reversal");
  Dims reversed;
  for (size_t d = 0; d < std::min(flags.size(), spatial.size()); ++d) {
    if (flags[d] != 0) reversed.push_back(spatial[d]);
  }
  return reversed;
}

IndexingDims indexing_dims(const Op& op) {
  const Attr numbers = op.attr(op.kind() == OpKind::kScatter ? "scatter_dimension_numbers" : "dimension_numbers");
  return {list_at(numbers, 0), list_at(numbers, 1), list_at(numbers, 2),
          list_at(numbers, 3), list_at(numbers, 4), number_at(numbers, 5)};
}

FftType fft_type(const Op& op) { return static_cast<FftType>(op.integer("fft_type")); }

TriangularSolve triangular_solve(const Op& op) {
  return {op.flag("left_side"), op.flag("lower"), op.flag("unit_diagonal"),
          static_cast<TriangularSolve::Transpose>(op.integer("transpose_a") - 1)};
}

int64_t sort_dimension(const Op& op) {
  const int64_t dimension = op.integer("dimension");
  return dimension < 0 ? dimension + op.operand(0).type().rank() : dimension;
}

int64_t channel_id(const Op& op) { return op.attr("channel_handle").get("handle").integer(); }

Result<std::vector<Dims>> id_groups(const Op& op, std::string_view attr) {
  const Attr matrix = op.attr(attr);
  if (matrix.is(AttrKind::kStruct)) return mesh_groups(op, matrix);
  if (!matrix || product(matrix.type().dims()) == 0) return std::vector<Dims>();
  if (product(matrix.type().dims()) > kMaxListLength) return error("{} has more than {} ids", attr, kMaxListLength);
  std::vector<Dims> groups(matrix.type().dim(0));
  int64_t next = 0;
  for (Dims& group : groups) {
    for (int64_t i = 0; i < matrix.type().dim(1); ++i) {
      if (const int64_t id = matrix.element(next++).to_int(); id != -1) group.push_back(id);
    }
  }
  return groups;
}

Attr constant_of(Value value) {
  const Op* op = value.producer();
  if (!op || (op->kind() != OpKind::kConstant && op->kind() != OpKind::kChloConstant)) return {};
  const Attr elements = op->attr("value");
  return elements.is(AttrKind::kElements) && !elements.is_elided() ? elements : Attr();
}

std::optional<Dims> constant_dims(Value value) {
  const Attr elements = constant_of(value);
  if (!elements || elements.type() != value.type() || !is_integer(value.type().element_type())) return std::nullopt;
  const int64_t count = product(elements.type().dims());
  if (count > kMaxListLength) return std::nullopt;
  Dims values;
  for (int64_t i = 0; i < count; ++i) values.push_back(elements.element(i).to_int());
  return values;
}

Attr to_attr(Context& context, Direction direction) {
  return context.enum_case(kComparisonDirection, static_cast<int64_t>(direction));
}

Attr to_attr(Context& context, const DotDims& dims) {
  const Attr fields[] = {context.dims(dims.lhs_batch), context.dims(dims.rhs_batch), context.dims(dims.lhs_contracting),
                         context.dims(dims.rhs_contracting)};
  return context.structure(kDotDimensions, fields);
}

Attr to_attr(Context& context, const ConvDims& dims) {
  const Attr fields[] = {context.integer(dims.input_batch),
                         context.integer(dims.input_feature),
                         context.dims(dims.input_spatial),
                         context.integer(dims.kernel_input_feature),
                         context.integer(dims.kernel_output_feature),
                         context.dims(dims.kernel_spatial),
                         context.integer(dims.output_batch),
                         context.integer(dims.output_feature),
                         context.dims(dims.output_spatial)};
  return context.structure(kConvDimensions, fields);
}

Attr gather_attr(Context& context, const IndexingDims& dims) { return indexing_attr(context, kGatherDimensions, dims); }

Attr scatter_attr(Context& context, const IndexingDims& dims) {
  return indexing_attr(context, kScatterDimensions, dims);
}

Attr padding_attr(Context& context, DimsView low, DimsView high) {
  Tensor pairs(Shape{ElementType::kI64, {std::ssize(low), 2}});
  for (int64_t d = 0; d < std::ssize(low); ++d) {
    pairs.set(2 * d, Scalar::from_int(ElementType::kI64, low[d]));
    pairs.set(2 * d + 1, Scalar::from_int(ElementType::kI64, high[d]));
  }
  return context.elements(std::move(pairs));
}

}  // namespace canter::stablehlo
