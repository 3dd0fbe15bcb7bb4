#include "stablehlo/attr_def.h"

#include <algorithm>

namespace canter::stablehlo {
namespace {

using enum AttrForm;

constexpr std::string_view kDirections[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
constexpr std::string_view kComparisonTypes[] = {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", "WEAKORDER"};
constexpr std::string_view kPrecisions[] = {"DEFAULT", "HIGH", "HIGHEST"};
constexpr std::string_view kFftTypes[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
constexpr std::string_view kTransposes[] = {"TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};
constexpr std::string_view kAlgorithms[] = {"DEFAULT", "THREE_FRY", "PHILOX"};
constexpr std::string_view kDistributions[] = {"", "UNIFORM", "NORMAL"};
constexpr std::string_view kAccuracyModes[] = {"DEFAULT", "HIGHEST", "TOLERANCE"};

constexpr AttrDef list(std::string_view name) { return AttrDef{name, kDims}.defaulted(); }
constexpr AttrDef axis(std::string_view name) { return AttrDef{name, kI64}.defaulted(); }

constexpr AttrDef kChannelFields[] = {{"handle", kI64}, {"type", kI64}};
constexpr AttrDef kConvFields[] = {
    axis("input_batch_dimension"),          axis("input_feature_dimension"),         list("input_spatial_dimensions"),
    axis("kernel_input_feature_dimension"), axis("kernel_output_feature_dimension"), list("kernel_spatial_dimensions"),
    axis("output_batch_dimension"),         axis("output_feature_dimension"),        list("output_spatial_dimensions")};
constexpr AttrDef kAlgorithmFields[] = {{"lhs_precision_type", kType},          {"rhs_precision_type", kType},
                                        {"accumulation_type", kType},           {"lhs_component_count", kI64},
                                        {"rhs_component_count", kI64},          {"num_primitive_operations", kI64},
                                        {"allow_imprecise_accumulation", kBool}};
// The first four are dot_general's.
constexpr AttrDef kRaggedDotFields[] = {list("lhs_batching_dimensions"),    list("rhs_batching_dimensions"),
                                        list("lhs_contracting_dimensions"), list("rhs_contracting_dimensions"),
                                        list("lhs_ragged_dimensions"),      list("rhs_group_dimensions")};
constexpr AttrDef kGatherFields[] = {list("offset_dims"),           list("collapsed_slice_dims"),
                                     list("operand_batching_dims"), list("start_indices_batching_dims"),
                                     list("start_index_map"),       axis("index_vector_dim")};
constexpr AttrDef kScatterFields[] = {list("update_window_dims"),           list("inserted_window_dims"),
                                      list("input_batching_dims"),          list("scatter_indices_batching_dims"),
                                      list("scatter_dims_to_operand_dims"), axis("index_vector_dim")};
constexpr AttrDef kAliasFields[] = {
    {"output_tuple_indices", kDims}, {"operand_index", kI64}, {"operand_tuple_indices", kDims}};
constexpr AttrDef kAccuracyFields[] = {AttrDef{"atol", kF64}.defaulted(), AttrDef{"rtol", kF64}.defaulted(),
                                       AttrDef{"ulps", kI64}.defaulted(), enum_attr("mode", kResultAccuracyMode)};
constexpr AttrDef kSubAxisFields[] = {{"pre_size", kI64}, {"size", kI64}};
constexpr AttrDef kAxisRefFields[] = {{"name", kString}, struct_attr("sub_axis_info", kSubAxisInfo).optional()};
constexpr AttrDef kMeshAxisFields[] = {{"name", kString}, {"size", kI64}};
constexpr AttrDef kMeshFields[] = {struct_attr("axes", kMeshAxis).array(), AttrDef{"device_ids", kElements}.optional()};
constexpr AttrDef kMeshAxesFields[] = {{"mesh"}, AttrDef{"axes"}.array()};
constexpr AttrDef kTensorScalingFields[] = {
    {"scale_idx", kI64}, AttrDef{"zero_idx", kI64}.optional(), list("strides"), list("steps"), list("block_sizes")};
constexpr AttrDef kScalingFields[] = {struct_attr("lhs", kTensorBlockScaling).optional(),
                                      struct_attr("rhs", kTensorBlockScaling).optional()};
constexpr AttrDef kTensorSparsityFields[] = {
    {"num_non_zero", kI64}, {"block_size", kI64}, {"dimension", kI64}, {"stride", kI64}, {"idx", kI64}};
constexpr AttrDef kSparsityFields[] = {struct_attr("lhs", kTensorSparsity).optional(),
                                       struct_attr("rhs", kTensorSparsity).optional()};

constexpr StructDef whole(std::string_view name, std::span<const AttrDef> fields) {
  return {.name = name, .fields = fields, .stays_whole = true};
}

bool conforms_at(Attr value, const AttrDef& def, int depth) {
  if (depth > 0) {
    return value.is(AttrKind::kArray) &&
           std::ranges::all_of(value.items(), [&](Attr item) { return conforms_at(item, def, depth - 1); });
  }
  const auto holds = [&](AttrKind kind, ElementType type) {
    return value.is(kind) && value.type().element_type() == type;
  };
  const auto has_elements = [&] { return holds(AttrKind::kElements, ElementType::kI64) && !value.is_elided(); };
  switch (def.form) {
    case kAny: return true;
    case kUnit: return value.is(AttrKind::kUnit);
    case kBool: return holds(AttrKind::kInteger, ElementType::kBool);
    case kI32: return holds(AttrKind::kInteger, ElementType::kI32);
    case kI64: return holds(AttrKind::kInteger, ElementType::kI64);
    case kU32: return holds(AttrKind::kInteger, ElementType::kU32);
    case kU64: return holds(AttrKind::kInteger, ElementType::kU64) || holds(AttrKind::kInteger, ElementType::kI64);
    case kF32: return holds(AttrKind::kFloat, ElementType::kF32);
    case kF64: return holds(AttrKind::kFloat, ElementType::kF64);
    case kNumber:
      return (value.is(AttrKind::kInteger) || value.is(AttrKind::kFloat) || value.is(AttrKind::kComplex)) &&
             value.type().kind() == TypeKind::kScalar;
    case kString: return value.is(AttrKind::kString);
    case kSymbol: return value.is(AttrKind::kSymbol);
    case kType: return value.is(AttrKind::kType);
    case kDims: return holds(AttrKind::kDenseArray, ElementType::kI64);
    case kFlags: return holds(AttrKind::kDenseArray, ElementType::kBool);
    case kSegments: return holds(AttrKind::kDenseArray, ElementType::kI32);
    case kElements: return value.is(AttrKind::kElements);
    case kI64Elements: return has_elements();
    case kIndexVector: return has_elements() && value.type().rank() == 1;
    case kDictionary: return value.is(AttrKind::kDictionary);
    case kEnum: return value.is(AttrKind::kEnum) && &value.enum_def() == def.enum_def;
    case kStruct: return value.is(AttrKind::kStruct) && &value.struct_def() == def.struct_def;
  }
  return false;
}

std::string describe_form(const AttrDef& def) {
  switch (def.form) {
    case kAny: return "attribute";
    case kUnit: return "unit";
    case kBool: return "bool";
    case kI32: return "i32";
    case kI64: return "i64";
    case kU32: return "ui32";
    case kU64: return "ui64";
    case kF32: return "f32";
    case kF64: return "f64";
    case kNumber: return "number";
    case kString: return "string";
    case kSymbol: return "symbol";
    case kType: return "type";
    case kDims: return "array<i64>";
    case kFlags: return "array<i1>";
    case kSegments: return "array<i32>";
    case kElements: return "dense tensor";
    case kI64Elements: return "dense tensor of i64";
    case kIndexVector: return "dense vector of index";
    case kDictionary: return "dictionary";
    case kEnum: return fmt::format("#{}<{}>", def.enum_def->dialect, def.enum_def->name);
    case kStruct: return fmt::format("#{}", def.struct_def->name);
  }
  return {};
}

}  // namespace

constexpr EnumDef kComparisonDirection{"stablehlo", "comparison_direction", kDirections};
constexpr EnumDef kComparisonType{"stablehlo", "comparison_type", kComparisonTypes};
constexpr EnumDef kPrecision{"stablehlo", "precision", kPrecisions};
constexpr EnumDef kFftType{"stablehlo", "fft_type", kFftTypes};
constexpr EnumDef kTransposeKind{"stablehlo", "transpose", kTransposes};
constexpr EnumDef kRngAlgorithm{"stablehlo", "rng_algorithm", kAlgorithms};
constexpr EnumDef kRngDistribution{"stablehlo", "rng_distribution", kDistributions};
constexpr EnumDef kResultAccuracyMode{"stablehlo", "result_accuracy_mode", kAccuracyModes};
constexpr EnumDef kChloComparisonDirection{"chlo", "comparison_direction", kDirections};
constexpr EnumDef kChloComparisonType{"chlo", "comparison_type", kComparisonTypes};
constexpr EnumDef kChloPrecision{"chlo", "precision", kPrecisions};

constexpr StructDef kChannelHandle{"stablehlo.channel_handle", kChannelFields};
constexpr StructDef kConvDimensions{"stablehlo.conv", kConvFields};
constexpr StructDef kDotAlgorithm{"stablehlo.dot_algorithm", kAlgorithmFields};
constexpr StructDef kDotDimensions{"stablehlo.dot", std::span(kRaggedDotFields).first(4)};
constexpr StructDef kGatherDimensions{"stablehlo.gather", kGatherFields};
constexpr StructDef kScatterDimensions{"stablehlo.scatter", kScatterFields};
constexpr StructDef kOutputOperandAlias{"stablehlo.output_operand_alias", kAliasFields};
constexpr StructDef kResultAccuracy = whole("stablehlo.result_accuracy", kAccuracyFields);
constexpr StructDef kRaggedDotDimensions{"chlo.ragged_dot", kRaggedDotFields};
constexpr StructDef kSubAxisInfo{"stablehlo.sub_axis_info", kSubAxisFields};
constexpr StructDef kAxisRef{"stablehlo.axis_ref", kAxisRefFields};
constexpr StructDef kMeshAxis{"stablehlo.mesh_axis", kMeshAxisFields};
constexpr StructDef kMesh{"stablehlo.mesh", kMeshFields};
constexpr StructDef kReplicaGroupMeshAxes{"stablehlo.replica_group_mesh_axes", kMeshAxesFields};
constexpr StructDef kBlockScaling = whole("stablehlo.block_scaling_config", kScalingFields);
constexpr StructDef kTensorBlockScaling = whole("stablehlo.tensor_block_scaling_config", kTensorScalingFields);
constexpr StructDef kSparsity = whole("stablehlo.sparsity_config", kSparsityFields);
constexpr StructDef kTensorSparsity = whole("stablehlo.tensor_sparsity_config", kTensorSparsityFields);

const EnumDef* find_enum(std::string_view dialect, std::string_view name) {
  for (const EnumDef* def :
       {&kComparisonDirection, &kComparisonType, &kPrecision, &kFftType, &kTransposeKind, &kRngAlgorithm,
        &kRngDistribution, &kResultAccuracyMode, &kChloComparisonDirection, &kChloComparisonType, &kChloPrecision}) {
    if (def->name == name && def->dialect == dialect) return def;
  }
  return nullptr;
}

const StructDef* find_struct(std::string_view name) {
  for (const StructDef* def :
       {&kChannelHandle, &kConvDimensions, &kDotAlgorithm, &kDotDimensions, &kGatherDimensions, &kScatterDimensions,
        &kOutputOperandAlias, &kResultAccuracy, &kRaggedDotDimensions, &kSubAxisInfo, &kAxisRef, &kMeshAxis, &kMesh,
        &kReplicaGroupMeshAxes, &kBlockScaling, &kTensorBlockScaling, &kSparsity, &kTensorSparsity}) {
    if (def->name == name) return def;
  }
  return nullptr;
}

std::optional<int64_t> EnumDef::find(std::string_view text) const {
  const auto found = std::ranges::find(cases, text);
  if (text.empty() || found == cases.end()) return std::nullopt;
  return found - cases.begin();
}

bool conforms(Attr value, const AttrDef& def) { return conforms_at(value, def, def.array_depth); }

std::string describe(const AttrDef& def) {
  std::string text = describe_form(def);
  for (int i = 0; i < def.array_depth; ++i) text = fmt::format("[{}, ...]", text);
  return text;
}

}  // namespace canter::stablehlo
