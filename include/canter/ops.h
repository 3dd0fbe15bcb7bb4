#pragma once

// Written by scripts/write_bindings.py from the op records.
//
// A function for each op of StableHLO and CHLO, with the spec's argument names. Each adds the op, infers its result
// types, and throws Error if a constraint is broken. Enums are strings, and a function may be given by its name.
// What may be left out comes last, or else lies in a struct of options; an empty list leaves it out too.
// `constant` and `return_` are in builder.h.
// clang-format off

#include "canter/builder.h"

namespace canter::builder {

namespace detail {
template <typename List>
Argument unless_empty(const List& list) {
  return list.empty() ? Argument() : Argument(list);
}
}  // namespace detail

inline Value abs(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.abs", {{"operand", operand}}, at);
}

inline Value add(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.add", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value after_all(const Operands& inputs, Location at = Location::here()) {
  return op("stablehlo.after_all", {{"inputs", inputs}}, at);
}

struct AllGatherOptions {
  Argument replica_groups{};  // By default one group of all.
  std::optional<int64_t> channel_id{};
  std::optional<bool> use_global_device_ids{};  // By default false.
  Argument channel_handle{};
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
};
inline Values all_gather(const Operands& operands, int64_t all_gather_dim, const AllGatherOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.all_gather", {{"operands", operands}, {"all_gather_dim", all_gather_dim},
      {"replica_groups", options.replica_groups}, {"channel_id", options.channel_id},
      {"use_global_device_ids", options.use_global_device_ids}, {"channel_handle", options.channel_handle},
      {"channel_type", options.channel_type}}, at);
}

struct AllReduceOptions {
  Argument replica_groups{};  // By default one group of all.
  std::optional<int64_t> channel_id{};
  std::optional<bool> use_global_device_ids{};  // By default false.
  Argument channel_handle{};
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
};
inline Values all_reduce(const Operands& operands, const Body& computation, const AllReduceOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.all_reduce", {{"operands", operands}, {"computation", computation},
      {"replica_groups", options.replica_groups}, {"channel_id", options.channel_id},
      {"use_global_device_ids", options.use_global_device_ids}, {"channel_handle", options.channel_handle},
      {"channel_type", options.channel_type}}, at);
}

struct AllToAllOptions {
  Argument replica_groups{};  // By default one group of all.
  std::optional<int64_t> channel_id{};
  Argument channel_handle{};
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
};
inline Values all_to_all(const Operands& operands, int64_t split_dimension, int64_t concat_dimension,
    int64_t split_count, const AllToAllOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.all_to_all", {{"operands", operands}, {"split_dimension", split_dimension},
      {"concat_dimension", concat_dimension}, {"split_count", split_count}, {"replica_groups", options.replica_groups},
      {"channel_id", options.channel_id}, {"channel_handle", options.channel_handle},
      {"channel_type", options.channel_type}}, at);
}

inline Value and_(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.and", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value async_done(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.async_done", {{"operand", operand}}, at);
}

inline Value async_start(const Operands& operands, const Body& body, Location at = Location::here()) {
  return op("stablehlo.async_start", {{"operands", operands}, {"body", body}}, at);
}

inline Value atan2(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.atan2", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

// Returns grad_operand, grad_scale, grad_offset.
inline Values batch_norm_grad(const Operand& operand, const Operand& scale, const Operand& mean,
    const Operand& variance, const Operand& grad_output, double epsilon, int64_t feature_index,
    Location at = Location::here()) {
  return op("stablehlo.batch_norm_grad", {{"operand", operand}, {"scale", scale}, {"mean", mean},
      {"variance", variance}, {"grad_output", grad_output}, {"epsilon", epsilon},
      {"feature_index", feature_index}}, at);
}

inline Value batch_norm_inference(const Operand& operand, const Operand& scale, const Operand& offset,
    const Operand& mean, const Operand& variance, double epsilon, int64_t feature_index,
    Location at = Location::here()) {
  return op("stablehlo.batch_norm_inference", {{"operand", operand}, {"scale", scale}, {"offset", offset},
      {"mean", mean}, {"variance", variance}, {"epsilon", epsilon}, {"feature_index", feature_index}}, at);
}

// Returns output, batch_mean, batch_var.
inline Values batch_norm_training(const Operand& operand, const Operand& scale, const Operand& offset, double epsilon,
    int64_t feature_index, Location at = Location::here()) {
  return op("stablehlo.batch_norm_training", {{"operand", operand}, {"scale", scale}, {"offset", offset},
      {"epsilon", epsilon}, {"feature_index", feature_index}}, at);
}

inline Value bitcast_convert(const Operand& operand, const Type& dtype, Location at = Location::here()) {
  return op("stablehlo.bitcast_convert", {{"operand", operand}, {"dtype", dtype}}, at);
}

inline Value broadcast(const Operand& operand, const std::vector<int64_t>& broadcast_sizes,
    Location at = Location::here()) {
  return op("stablehlo.broadcast", {{"operand", operand}, {"broadcast_sizes", broadcast_sizes}}, at);
}

inline Value broadcast_in_dim(const Operand& operand, const std::vector<int64_t>& broadcast_dimensions,
    const std::vector<int64_t>& shape, Location at = Location::here()) {
  return op("stablehlo.broadcast_in_dim", {{"operand", operand}, {"broadcast_dimensions", broadcast_dimensions},
      {"shape", shape}}, at);
}

inline Values call(const Argument& callee, const Operands& operands, Location at = Location::here()) {
  return op("func.call", {{"callee", callee}, {"operands", operands}}, at);
}

inline Values case_(const Operand& index, const std::vector<Body>& branches, Location at = Location::here()) {
  return op("stablehlo.case", {{"index", index}, {"branches", branches}}, at);
}

inline Value cbrt(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.cbrt", {{"operand", operand}}, at);
}

inline Value ceil(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.ceil", {{"operand", operand}}, at);
}

// lower: by default false.
inline Value cholesky(const Operand& a, const std::optional<bool>& lower = {}, Location at = Location::here()) {
  return op("stablehlo.cholesky", {{"a", a}, {"lower", lower}}, at);
}

inline Value clamp(const Operand& min, const Operand& operand, const Operand& max, Location at = Location::here()) {
  return op("stablehlo.clamp", {{"min", min}, {"operand", operand}, {"max", max}}, at);
}

struct CollectiveBroadcastOptions {
  Argument replica_groups{};  // By default one group of all.
  std::optional<int64_t> channel_id{};
  std::optional<bool> has_dynamic_root{};  // By default false.
  Argument channel_handle{};
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
};
inline Values collective_broadcast(const Operands& operands, const CollectiveBroadcastOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.collective_broadcast", {{"operands", operands}, {"replica_groups", options.replica_groups},
      {"channel_id", options.channel_id}, {"has_dynamic_root", options.has_dynamic_root},
      {"channel_handle", options.channel_handle}, {"channel_type", options.channel_type}}, at);
}

struct CollectivePermuteOptions {
  std::optional<int64_t> channel_id{};
  Argument channel_handle{};
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
};
inline Value collective_permute(const Operand& operand, const Argument& source_target_pairs,
    const CollectivePermuteOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.collective_permute", {{"operand", operand}, {"source_target_pairs", source_target_pairs},
      {"channel_id", options.channel_id}, {"channel_handle", options.channel_handle},
      {"channel_type", options.channel_type}}, at);
}

struct CollectiveReduceOptions {
  Argument replica_groups{};  // By default one group of all.
  std::optional<int64_t> channel_id{};
  std::optional<bool> use_global_device_ids{};  // By default false.
  std::optional<bool> has_dynamic_root{};  // By default false.
  Argument channel_handle{};
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
};
inline Values collective_reduce(const Operands& operands, const Body& computation,
    const CollectiveReduceOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.collective_reduce", {{"operands", operands}, {"computation", computation},
      {"replica_groups", options.replica_groups}, {"channel_id", options.channel_id},
      {"use_global_device_ids", options.use_global_device_ids}, {"has_dynamic_root", options.has_dynamic_root},
      {"channel_handle", options.channel_handle}, {"channel_type", options.channel_type}}, at);
}

// comparison_direction: one of EQ, NE, GE, GT, LE, LT.
// compare_type: one of NOTYPE, FLOAT, TOTALORDER, SIGNED, UNSIGNED, WEAKORDER.
inline Value compare(const Operand& lhs, const Operand& rhs, const std::string& comparison_direction,
    const std::optional<std::string>& compare_type = {}, Location at = Location::here()) {
  return op("stablehlo.compare", {{"lhs", lhs}, {"rhs", rhs}, {"comparison_direction", comparison_direction},
      {"compare_type", compare_type}}, at);
}

inline Value complex(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.complex", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

struct CompositeOptions {
  Argument::Dictionary composite_attributes{};
  std::optional<int64_t> version{};  // By default 0.
  std::vector<Body> composite_regions{};  // By default none.
};
inline Values composite(const Operands& inputs, const std::string& name, const Argument& decomposition,
    const CompositeOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.composite", {{"inputs", inputs}, {"name", name}, {"decomposition", decomposition},
      {"composite_attributes", detail::unless_empty(options.composite_attributes)}, {"version", options.version},
      {"composite_regions", detail::unless_empty(options.composite_regions)}}, at);
}

// dimension: by default 0.
inline Value concatenate(const Operands& inputs, const std::optional<int64_t>& dimension = {},
    Location at = Location::here()) {
  return op("stablehlo.concatenate", {{"inputs", inputs}, {"dimension", dimension}}, at);
}

inline Value convert(const Operand& operand, const Type& dtype, Location at = Location::here()) {
  return op("stablehlo.convert", {{"operand", operand}, {"dtype", dtype}}, at);
}

struct ConvolutionOptions {
  std::vector<int64_t> window_strides{};
  Argument padding{};
  std::vector<int64_t> lhs_dilation{};
  std::vector<int64_t> rhs_dilation{};
  std::vector<bool> window_reversal{};
  std::optional<int64_t> input_batch_dimension{};
  std::optional<int64_t> input_feature_dimension{};
  std::vector<int64_t> input_spatial_dimensions{};
  std::optional<int64_t> kernel_input_feature_dimension{};
  std::optional<int64_t> kernel_output_feature_dimension{};
  std::vector<int64_t> kernel_spatial_dimensions{};
  std::optional<int64_t> output_batch_dimension{};
  std::optional<int64_t> output_feature_dimension{};
  std::vector<int64_t> output_spatial_dimensions{};
  std::optional<int64_t> feature_group_count{};  // By default 1.
  std::optional<int64_t> batch_group_count{};  // By default 1.
  std::vector<std::string> precision_config{};
  std::optional<Type> dtype{};
  Argument dimension_numbers{};
};
inline Value convolution(const Operand& lhs, const Operand& rhs, const ConvolutionOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.convolution", {{"lhs", lhs}, {"rhs", rhs},
      {"window_strides", detail::unless_empty(options.window_strides)}, {"padding", options.padding},
      {"lhs_dilation", detail::unless_empty(options.lhs_dilation)},
      {"rhs_dilation", detail::unless_empty(options.rhs_dilation)},
      {"window_reversal", detail::unless_empty(options.window_reversal)},
      {"input_batch_dimension", options.input_batch_dimension},
      {"input_feature_dimension", options.input_feature_dimension},
      {"input_spatial_dimensions", detail::unless_empty(options.input_spatial_dimensions)},
      {"kernel_input_feature_dimension", options.kernel_input_feature_dimension},
      {"kernel_output_feature_dimension", options.kernel_output_feature_dimension},
      {"kernel_spatial_dimensions", detail::unless_empty(options.kernel_spatial_dimensions)},
      {"output_batch_dimension", options.output_batch_dimension},
      {"output_feature_dimension", options.output_feature_dimension},
      {"output_spatial_dimensions", detail::unless_empty(options.output_spatial_dimensions)},
      {"feature_group_count", options.feature_group_count}, {"batch_group_count", options.batch_group_count},
      {"precision_config", detail::unless_empty(options.precision_config)}, {"dtype", options.dtype},
      {"dimension_numbers", options.dimension_numbers}}, at);
}

inline Value cosine(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.cosine", {{"operand", operand}}, at);
}

inline Value count_leading_zeros(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.count_leading_zeros", {{"operand", operand}}, at);
}

inline Value create_token(Location at = Location::here()) {
  return op("stablehlo.create_token", std::span<NamedArgument>(), at);
}

// replica_groups: by default one group of all.
inline Value cross_replica_sum(const Operand& operand, const Argument& replica_groups = {},
    Location at = Location::here()) {
  return op("stablehlo.cross-replica-sum", {{"operand", operand}, {"replica_groups", replica_groups}}, at);
}

struct CustomCallOptions {
  std::optional<bool> has_side_effect{};  // By default false.
  Argument backend_config{};
  std::optional<int64_t> api_version{};  // By default 1.
  Argument called_computations{};
  std::vector<std::vector<int64_t>> operand_layouts{};
  std::vector<std::vector<int64_t>> result_layouts{};
  Argument output_operand_aliases{};
  std::vector<std::vector<std::vector<int64_t>>> result_tilings{};
  std::vector<Type> result_types{};
};
inline Values custom_call(const Operands& inputs, const std::string& call_target_name,
    const CustomCallOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.custom_call", {{"inputs", inputs}, {"call_target_name", call_target_name},
      {"has_side_effect", options.has_side_effect}, {"backend_config", options.backend_config},
      {"api_version", options.api_version}, {"called_computations", options.called_computations},
      {"operand_layouts", detail::unless_empty(options.operand_layouts)},
      {"result_layouts", detail::unless_empty(options.result_layouts)},
      {"output_operand_aliases", options.output_operand_aliases},
      {"result_tilings", detail::unless_empty(options.result_tilings)},
      {"result_types", detail::unless_empty(options.result_types)}}, at);
}

inline Value divide(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.divide", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

struct DotOptions {
  std::vector<std::string> precision_config{};
  std::optional<Type> dtype{};
};
inline Value dot(const Operand& lhs, const Operand& rhs, const DotOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.dot", {{"lhs", lhs}, {"rhs", rhs},
      {"precision_config", detail::unless_empty(options.precision_config)}, {"dtype", options.dtype}}, at);
}

struct DotGeneralOptions {
  std::vector<int64_t> lhs_batching_dimensions{};
  std::vector<int64_t> rhs_batching_dimensions{};
  std::vector<int64_t> lhs_contracting_dimensions{};
  std::vector<int64_t> rhs_contracting_dimensions{};
  std::vector<std::string> precision_config{};
  std::optional<Type> lhs_precision_type{};
  std::optional<Type> rhs_precision_type{};
  std::optional<Type> accumulation_type{};
  std::optional<int64_t> lhs_component_count{};  // By default 1.
  std::optional<int64_t> rhs_component_count{};  // By default 1.
  std::optional<int64_t> num_primitive_operations{};  // By default 1.
  std::optional<bool> allow_imprecise_accumulation{};  // By default false.
  std::optional<Type> dtype{};
  Operands ext_operands{};
  Argument dot_dimension_numbers{};
  Argument algorithm{};
  Argument block_scaling_config{};
  Argument sparsity_config{};
};
inline Value dot_general(const Operand& lhs, const Operand& rhs, const DotGeneralOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.dot_general", {{"lhs", lhs}, {"rhs", rhs},
      {"lhs_batching_dimensions", detail::unless_empty(options.lhs_batching_dimensions)},
      {"rhs_batching_dimensions", detail::unless_empty(options.rhs_batching_dimensions)},
      {"lhs_contracting_dimensions", detail::unless_empty(options.lhs_contracting_dimensions)},
      {"rhs_contracting_dimensions", detail::unless_empty(options.rhs_contracting_dimensions)},
      {"precision_config", detail::unless_empty(options.precision_config)},
      {"lhs_precision_type", options.lhs_precision_type}, {"rhs_precision_type", options.rhs_precision_type},
      {"accumulation_type", options.accumulation_type}, {"lhs_component_count", options.lhs_component_count},
      {"rhs_component_count", options.rhs_component_count},
      {"num_primitive_operations", options.num_primitive_operations},
      {"allow_imprecise_accumulation", options.allow_imprecise_accumulation}, {"dtype", options.dtype},
      {"ext_operands", options.ext_operands}, {"dot_dimension_numbers", options.dot_dimension_numbers},
      {"algorithm", options.algorithm}, {"block_scaling_config", options.block_scaling_config},
      {"sparsity_config", options.sparsity_config}}, at);
}

struct DynamicBroadcastInDimOptions {
  std::vector<int64_t> broadcast_dimensions{};  // By default the last dimensions.
  std::vector<int64_t> known_expanding_dimensions{};
  std::vector<int64_t> known_nonexpanding_dimensions{};
  std::vector<int64_t> shape{};
};
inline Value dynamic_broadcast_in_dim(const Operand& operand, const Operand& output_dimensions,
    const DynamicBroadcastInDimOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.dynamic_broadcast_in_dim", {{"operand", operand}, {"output_dimensions", output_dimensions},
      {"broadcast_dimensions", detail::unless_empty(options.broadcast_dimensions)},
      {"known_expanding_dimensions", detail::unless_empty(options.known_expanding_dimensions)},
      {"known_nonexpanding_dimensions", detail::unless_empty(options.known_nonexpanding_dimensions)},
      {"shape", detail::unless_empty(options.shape)}}, at);
}

struct DynamicConvOptions {
  std::vector<int64_t> window_strides{};
  std::vector<int64_t> lhs_dilation{};
  std::vector<int64_t> rhs_dilation{};
  std::vector<bool> window_reversal{};
  std::optional<int64_t> input_batch_dimension{};
  std::optional<int64_t> input_feature_dimension{};
  std::vector<int64_t> input_spatial_dimensions{};
  std::optional<int64_t> kernel_input_feature_dimension{};
  std::optional<int64_t> kernel_output_feature_dimension{};
  std::vector<int64_t> kernel_spatial_dimensions{};
  std::optional<int64_t> output_batch_dimension{};
  std::optional<int64_t> output_feature_dimension{};
  std::vector<int64_t> output_spatial_dimensions{};
  std::optional<int64_t> feature_group_count{};  // By default 1.
  std::optional<int64_t> batch_group_count{};  // By default 1.
  std::vector<std::string> precision_config{};
  std::optional<Type> dtype{};
  Argument dimension_numbers{};
};
inline Value dynamic_conv(const Operand& lhs, const Operand& rhs, const Operand& padding,
    const DynamicConvOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.dynamic_conv", {{"lhs", lhs}, {"rhs", rhs}, {"padding", padding},
      {"window_strides", detail::unless_empty(options.window_strides)},
      {"lhs_dilation", detail::unless_empty(options.lhs_dilation)},
      {"rhs_dilation", detail::unless_empty(options.rhs_dilation)},
      {"window_reversal", detail::unless_empty(options.window_reversal)},
      {"input_batch_dimension", options.input_batch_dimension},
      {"input_feature_dimension", options.input_feature_dimension},
      {"input_spatial_dimensions", detail::unless_empty(options.input_spatial_dimensions)},
      {"kernel_input_feature_dimension", options.kernel_input_feature_dimension},
      {"kernel_output_feature_dimension", options.kernel_output_feature_dimension},
      {"kernel_spatial_dimensions", detail::unless_empty(options.kernel_spatial_dimensions)},
      {"output_batch_dimension", options.output_batch_dimension},
      {"output_feature_dimension", options.output_feature_dimension},
      {"output_spatial_dimensions", detail::unless_empty(options.output_spatial_dimensions)},
      {"feature_group_count", options.feature_group_count}, {"batch_group_count", options.batch_group_count},
      {"precision_config", detail::unless_empty(options.precision_config)}, {"dtype", options.dtype},
      {"dimension_numbers", options.dimension_numbers}}, at);
}

struct DynamicGatherOptions {
  std::vector<int64_t> offset_dims{};
  std::vector<int64_t> collapsed_slice_dims{};
  std::vector<int64_t> operand_batching_dims{};
  std::vector<int64_t> start_indices_batching_dims{};
  std::vector<int64_t> start_index_map{};
  std::optional<int64_t> index_vector_dim{};  // By default the last dimension of the indices.
  std::optional<bool> indices_are_sorted{};  // By default false.
  Argument dimension_numbers{};
};
inline Value dynamic_gather(const Operand& operand, const Operand& start_indices, const Operand& slice_sizes,
    const DynamicGatherOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.dynamic_gather", {{"operand", operand}, {"start_indices", start_indices},
      {"slice_sizes", slice_sizes}, {"offset_dims", detail::unless_empty(options.offset_dims)},
      {"collapsed_slice_dims", detail::unless_empty(options.collapsed_slice_dims)},
      {"operand_batching_dims", detail::unless_empty(options.operand_batching_dims)},
      {"start_indices_batching_dims", detail::unless_empty(options.start_indices_batching_dims)},
      {"start_index_map", detail::unless_empty(options.start_index_map)},
      {"index_vector_dim", options.index_vector_dim}, {"indices_are_sorted", options.indices_are_sorted},
      {"dimension_numbers", options.dimension_numbers}}, at);
}

struct DynamicIotaOptions {
  std::optional<int64_t> iota_dimension{};  // By default 0.
  std::vector<int64_t> shape{};
};
inline Value dynamic_iota(const Operand& output_shape, const Type& dtype, const DynamicIotaOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.dynamic_iota", {{"output_shape", output_shape}, {"dtype", dtype},
      {"iota_dimension", options.iota_dimension}, {"shape", detail::unless_empty(options.shape)}}, at);
}

inline Value dynamic_pad(const Operand& operand, const Operand& padding_value, const Operand& edge_padding_low,
    const Operand& edge_padding_high, const Operand& interior_padding, Location at = Location::here()) {
  return op("stablehlo.dynamic_pad", {{"operand", operand}, {"padding_value", padding_value},
      {"edge_padding_low", edge_padding_low}, {"edge_padding_high", edge_padding_high},
      {"interior_padding", interior_padding}}, at);
}

inline Value dynamic_reshape(const Operand& operand, const Operand& output_shape,
    const std::vector<int64_t>& shape = {}, Location at = Location::here()) {
  return op("stablehlo.dynamic_reshape", {{"operand", operand}, {"output_shape", output_shape},
      {"shape", detail::unless_empty(shape)}}, at);
}

inline Value dynamic_slice(const Operand& operand, const Operands& start_indices,
    const std::vector<int64_t>& slice_sizes, Location at = Location::here()) {
  return op("stablehlo.dynamic_slice", {{"operand", operand}, {"start_indices", start_indices},
      {"slice_sizes", slice_sizes}}, at);
}

inline Value dynamic_update_slice(const Operand& operand, const Operand& update, const Operands& start_indices,
    Location at = Location::here()) {
  return op("stablehlo.dynamic_update_slice", {{"operand", operand}, {"update", update},
      {"start_indices", start_indices}}, at);
}

inline Value einsum(const Operand& lhs, const Operand& rhs, const std::string& einsum_config,
    const std::vector<int64_t>& shape = {}, Location at = Location::here()) {
  return op("stablehlo.einsum", {{"lhs", lhs}, {"rhs", rhs}, {"einsum_config", einsum_config},
      {"shape", detail::unless_empty(shape)}}, at);
}

inline Value exp2(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.exp2", {{"operand", operand}}, at);
}

inline Value exponential(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.exponential", {{"operand", operand}}, at);
}

inline Value exponential_minus_one(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.exponential_minus_one", {{"operand", operand}}, at);
}

// fft_type: one of FFT, IFFT, RFFT, IRFFT.
// fft_length: by default the size of the last dimension.
inline Value fft(const Operand& operand, const std::string& fft_type, const std::vector<int64_t>& fft_length = {},
    Location at = Location::here()) {
  return op("stablehlo.fft", {{"operand", operand}, {"fft_type", fft_type},
      {"fft_length", detail::unless_empty(fft_length)}}, at);
}

inline Value floor(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.floor", {{"operand", operand}}, at);
}

inline Value fma(const Operand& a, const Operand& b, const Operand& c, Location at = Location::here()) {
  return op("stablehlo.fma", {{"a", a}, {"b", b}, {"c", c}}, at);
}

struct GatherOptions {
  std::vector<int64_t> offset_dims{};
  std::vector<int64_t> collapsed_slice_dims{};
  std::vector<int64_t> operand_batching_dims{};
  std::vector<int64_t> start_indices_batching_dims{};
  std::vector<int64_t> start_index_map{};
  std::optional<int64_t> index_vector_dim{};  // By default the last dimension of the indices.
  std::optional<bool> indices_are_sorted{};  // By default false.
  Argument dimension_numbers{};
};
inline Value gather(const Operand& operand, const Operand& start_indices, const std::vector<int64_t>& slice_sizes,
    const GatherOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.gather", {{"operand", operand}, {"start_indices", start_indices}, {"slice_sizes", slice_sizes},
      {"offset_dims", detail::unless_empty(options.offset_dims)},
      {"collapsed_slice_dims", detail::unless_empty(options.collapsed_slice_dims)},
      {"operand_batching_dims", detail::unless_empty(options.operand_batching_dims)},
      {"start_indices_batching_dims", detail::unless_empty(options.start_indices_batching_dims)},
      {"start_index_map", detail::unless_empty(options.start_index_map)},
      {"index_vector_dim", options.index_vector_dim}, {"indices_are_sorted", options.indices_are_sorted},
      {"dimension_numbers", options.dimension_numbers}}, at);
}

// dimension: by default 0.
inline Value get_dimension_size(const Operand& operand, const std::optional<int64_t>& dimension = {},
    Location at = Location::here()) {
  return op("stablehlo.get_dimension_size", {{"operand", operand}, {"dimension", dimension}}, at);
}

inline Value get_tuple_element(const Operand& operand, int64_t index, Location at = Location::here()) {
  return op("stablehlo.get_tuple_element", {{"operand", operand}, {"index", index}}, at);
}

inline Values if_(const Operand& pred, const Body& true_branch, const Body& false_branch,
    Location at = Location::here()) {
  return op("stablehlo.if", {{"pred", pred}, {"true_branch", true_branch}, {"false_branch", false_branch}}, at);
}

inline Value imag(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.imag", {{"operand", operand}}, at);
}

struct InfeedOptions {
  std::optional<std::string> infeed_config{};
  Argument layout{};
};
inline Values infeed(const Operand& token, const std::vector<Type>& result_types, const InfeedOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.infeed", {{"token", token}, {"result_types", result_types},
      {"infeed_config", options.infeed_config}, {"layout", options.layout}}, at);
}

inline Value iota(int64_t iota_dimension, const Type& dtype, const std::vector<int64_t>& shape,
    Location at = Location::here()) {
  return op("stablehlo.iota", {{"iota_dimension", iota_dimension}, {"dtype", dtype}, {"shape", shape}}, at);
}

inline Value is_finite(const Operand& x, Location at = Location::here()) {
  return op("stablehlo.is_finite", {{"x", x}}, at);
}

inline Value log(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.log", {{"operand", operand}}, at);
}

inline Value log2(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.log2", {{"operand", operand}}, at);
}

inline Value log_plus_one(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.log_plus_one", {{"operand", operand}}, at);
}

inline Value logistic(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.logistic", {{"operand", operand}}, at);
}

inline Value map(const Operands& inputs, const std::vector<int64_t>& dimensions, const Body& computation,
    Location at = Location::here()) {
  return op("stablehlo.map", {{"inputs", inputs}, {"dimensions", dimensions}, {"computation", computation}}, at);
}

inline Value maximum(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.maximum", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value minimum(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.minimum", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value multiply(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.multiply", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value negate(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.negate", {{"operand", operand}}, at);
}

inline Value not_(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.not", {{"operand", operand}}, at);
}

inline Values optimization_barrier(const Operands& operand, Location at = Location::here()) {
  return op("stablehlo.optimization_barrier", {{"operand", operand}}, at);
}

inline Value or_(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.or", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value outfeed(const Operands& inputs, const Operand& token,
    const std::optional<std::string>& outfeed_config = {}, Location at = Location::here()) {
  return op("stablehlo.outfeed", {{"inputs", inputs}, {"token", token}, {"outfeed_config", outfeed_config}}, at);
}

// edge_padding_low: by default zeros.
// edge_padding_high: by default zeros.
// interior_padding: by default zeros.
inline Value pad(const Operand& operand, const Operand& padding_value,
    const std::vector<int64_t>& edge_padding_low = {}, const std::vector<int64_t>& edge_padding_high = {},
    const std::vector<int64_t>& interior_padding = {}, Location at = Location::here()) {
  return op("stablehlo.pad", {{"operand", operand}, {"padding_value", padding_value},
      {"edge_padding_low", detail::unless_empty(edge_padding_low)},
      {"edge_padding_high", detail::unless_empty(edge_padding_high)},
      {"interior_padding", detail::unless_empty(interior_padding)}}, at);
}

inline Value partition_id(Location at = Location::here()) {
  return op("stablehlo.partition_id", std::span<NamedArgument>(), at);
}

inline Value popcnt(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.popcnt", {{"operand", operand}}, at);
}

inline Value power(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.power", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value real(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.real", {{"operand", operand}}, at);
}

inline Value real_dynamic_slice(const Operand& operand, const Operand& start_indices, const Operand& limit_indices,
    const Operand& strides, Location at = Location::here()) {
  return op("stablehlo.real_dynamic_slice", {{"operand", operand}, {"start_indices", start_indices},
      {"limit_indices", limit_indices}, {"strides", strides}}, at);
}

struct RecvOptions {
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
  std::optional<bool> is_host_transfer{};  // By default false.
  Argument source_target_pairs{};
  Argument channel_handle{};
};
inline Values recv(const Operand& token, int64_t channel_id, const std::vector<Type>& result_types,
    const RecvOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.recv", {{"token", token}, {"channel_id", channel_id}, {"result_types", result_types},
      {"channel_type", options.channel_type}, {"is_host_transfer", options.is_host_transfer},
      {"source_target_pairs", options.source_target_pairs}, {"channel_handle", options.channel_handle}}, at);
}

inline Values reduce(const Operands& inputs, const Operands& init_values, const std::vector<int64_t>& dimensions,
    const Body& body, Location at = Location::here()) {
  return op("stablehlo.reduce", {{"inputs", inputs}, {"init_values", init_values}, {"dimensions", dimensions},
      {"body", body}}, at);
}

inline Value reduce_precision(const Operand& operand, int64_t exponent_bits, int64_t mantissa_bits,
    Location at = Location::here()) {
  return op("stablehlo.reduce_precision", {{"operand", operand}, {"exponent_bits", exponent_bits},
      {"mantissa_bits", mantissa_bits}}, at);
}

struct ReduceScatterOptions {
  Argument replica_groups{};  // By default one group of all.
  std::optional<int64_t> channel_id{};
  std::optional<bool> use_global_device_ids{};  // By default false.
  Argument channel_handle{};
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
};
inline Value reduce_scatter(const Operand& operand, int64_t scatter_dimension, const Body& computation,
    const ReduceScatterOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.reduce_scatter", {{"operand", operand}, {"scatter_dimension", scatter_dimension},
      {"computation", computation}, {"replica_groups", options.replica_groups}, {"channel_id", options.channel_id},
      {"use_global_device_ids", options.use_global_device_ids}, {"channel_handle", options.channel_handle},
      {"channel_type", options.channel_type}}, at);
}

struct ReduceWindowOptions {
  std::vector<int64_t> window_strides{};
  std::vector<int64_t> base_dilations{};
  std::vector<int64_t> window_dilations{};
  Argument padding{};
};
inline Values reduce_window(const Operands& inputs, const Operands& init_values,
    const std::vector<int64_t>& window_dimensions, const Body& body, const ReduceWindowOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.reduce_window", {{"inputs", inputs}, {"init_values", init_values},
      {"window_dimensions", window_dimensions}, {"body", body},
      {"window_strides", detail::unless_empty(options.window_strides)},
      {"base_dilations", detail::unless_empty(options.base_dilations)},
      {"window_dilations", detail::unless_empty(options.window_dilations)}, {"padding", options.padding}}, at);
}

inline Value remainder(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.remainder", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value replica_id(Location at = Location::here()) {
  return op("stablehlo.replica_id", std::span<NamedArgument>(), at);
}

inline Value reshape(const Operand& operand, const std::vector<int64_t>& shape, Location at = Location::here()) {
  return op("stablehlo.reshape", {{"operand", operand}, {"shape", shape}}, at);
}

inline Value reverse(const Operand& operand, const std::vector<int64_t>& dimensions, Location at = Location::here()) {
  return op("stablehlo.reverse", {{"operand", operand}, {"dimensions", dimensions}}, at);
}

// rng_distribution: one of UNIFORM, NORMAL; by default UNIFORM.
inline Value rng(const Operand& a, const Operand& b, const Operand& shape,
    const std::optional<std::string>& rng_distribution = {}, Location at = Location::here()) {
  return op("stablehlo.rng", {{"a", a}, {"b", b}, {"shape", shape}, {"rng_distribution", rng_distribution}}, at);
}

// rng_algorithm: one of DEFAULT, THREE_FRY, PHILOX.
// Returns output_state, output.
inline Values rng_bit_generator(const Operand& initial_state, const std::string& rng_algorithm, const Type& dtype,
    const std::vector<int64_t>& shape, Location at = Location::here()) {
  return op("stablehlo.rng_bit_generator", {{"initial_state", initial_state}, {"rng_algorithm", rng_algorithm},
      {"dtype", dtype}, {"shape", shape}}, at);
}

inline Value round_nearest_afz(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.round_nearest_afz", {{"operand", operand}}, at);
}

inline Value round_nearest_even(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.round_nearest_even", {{"operand", operand}}, at);
}

inline Value rsqrt(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.rsqrt", {{"operand", operand}}, at);
}

struct ScatterOptions {
  std::vector<int64_t> update_window_dims{};
  std::vector<int64_t> inserted_window_dims{};
  std::vector<int64_t> input_batching_dims{};
  std::vector<int64_t> scatter_indices_batching_dims{};
  std::vector<int64_t> scatter_dims_to_operand_dims{};
  std::optional<int64_t> index_vector_dim{};  // By default the last dimension of the indices.
  std::optional<bool> indices_are_sorted{};  // By default false.
  std::optional<bool> unique_indices{};  // By default false.
  Argument scatter_dimension_numbers{};
};
inline Values scatter(const Operands& inputs, const Operand& scatter_indices, const Operands& updates,
    const Body& update_computation, const ScatterOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.scatter", {{"inputs", inputs}, {"scatter_indices", scatter_indices}, {"updates", updates},
      {"update_computation", update_computation},
      {"update_window_dims", detail::unless_empty(options.update_window_dims)},
      {"inserted_window_dims", detail::unless_empty(options.inserted_window_dims)},
      {"input_batching_dims", detail::unless_empty(options.input_batching_dims)},
      {"scatter_indices_batching_dims", detail::unless_empty(options.scatter_indices_batching_dims)},
      {"scatter_dims_to_operand_dims", detail::unless_empty(options.scatter_dims_to_operand_dims)},
      {"index_vector_dim", options.index_vector_dim}, {"indices_are_sorted", options.indices_are_sorted},
      {"unique_indices", options.unique_indices},
      {"scatter_dimension_numbers", options.scatter_dimension_numbers}}, at);
}

inline Value select(const Operand& pred, const Operand& on_true, const Operand& on_false,
    Location at = Location::here()) {
  return op("stablehlo.select", {{"pred", pred}, {"on_true", on_true}, {"on_false", on_false}}, at);
}

struct SelectAndScatterOptions {
  std::vector<int64_t> window_dimensions{};
  std::vector<int64_t> window_strides{};
  Argument padding{};
};
inline Value select_and_scatter(const Operand& operand, const Operand& source, const Operand& init_value,
    const Body& select, const Body& scatter, const SelectAndScatterOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.select_and_scatter", {{"operand", operand}, {"source", source}, {"init_value", init_value},
      {"select", select}, {"scatter", scatter}, {"window_dimensions", detail::unless_empty(options.window_dimensions)},
      {"window_strides", detail::unless_empty(options.window_strides)}, {"padding", options.padding}}, at);
}

struct SendOptions {
  std::optional<int64_t> channel_type{};  // By default the one that the transfer needs.
  std::optional<bool> is_host_transfer{};  // By default false.
  Argument source_target_pairs{};
  Argument channel_handle{};
};
inline Value send(const Operands& inputs, const Operand& token, int64_t channel_id, const SendOptions& options = {},
    Location at = Location::here()) {
  return op("stablehlo.send", {{"inputs", inputs}, {"token", token}, {"channel_id", channel_id},
      {"channel_type", options.channel_type}, {"is_host_transfer", options.is_host_transfer},
      {"source_target_pairs", options.source_target_pairs}, {"channel_handle", options.channel_handle}}, at);
}

// dimension: by default 0.
inline Value set_dimension_size(const Operand& operand, const Operand& size,
    const std::optional<int64_t>& dimension = {}, Location at = Location::here()) {
  return op("stablehlo.set_dimension_size", {{"operand", operand}, {"size", size}, {"dimension", dimension}}, at);
}

inline Value shift_left(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.shift_left", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value shift_right_arithmetic(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.shift_right_arithmetic", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value shift_right_logical(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.shift_right_logical", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value sign(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.sign", {{"operand", operand}}, at);
}

inline Value sine(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.sine", {{"operand", operand}}, at);
}

// strides: by default ones.
inline Value slice(const Operand& operand, const std::vector<int64_t>& start_indices,
    const std::vector<int64_t>& limit_indices, const std::vector<int64_t>& strides = {},
    Location at = Location::here()) {
  return op("stablehlo.slice", {{"operand", operand}, {"start_indices", start_indices},
      {"limit_indices", limit_indices}, {"strides", detail::unless_empty(strides)}}, at);
}

struct SortOptions {
  std::optional<int64_t> dimension{};  // By default -1.
  std::optional<bool> is_stable{};  // By default false.
  Body comparator{};  // By default ascending by the first input, in total order.
};
inline Values sort(const Operands& inputs, const SortOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.sort", {{"inputs", inputs}, {"dimension", options.dimension}, {"is_stable", options.is_stable},
      {"comparator", options.comparator}}, at);
}

inline Value sqrt(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.sqrt", {{"operand", operand}}, at);
}

inline Value subtract(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.subtract", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value tan(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.tan", {{"operand", operand}}, at);
}

inline Value tanh(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.tanh", {{"operand", operand}}, at);
}

struct TorchIndexSelectOptions {
  std::optional<int64_t> batch_dims{};  // By default 0.
  std::vector<int64_t> shape{};
};
inline Value torch_index_select(const Operand& operand, const Operand& index, int64_t dim,
    const TorchIndexSelectOptions& options = {}, Location at = Location::here()) {
  return op("stablehlo.torch_index_select", {{"operand", operand}, {"index", index}, {"dim", dim},
      {"batch_dims", options.batch_dims}, {"shape", detail::unless_empty(options.shape)}}, at);
}

inline Value transpose(const Operand& operand, const std::vector<int64_t>& permutation,
    Location at = Location::here()) {
  return op("stablehlo.transpose", {{"operand", operand}, {"permutation", permutation}}, at);
}

// left_side: by default true.
// lower: by default true.
// unit_diagonal: by default false.
// transpose_a: one of NO_TRANSPOSE, TRANSPOSE, ADJOINT; by default NO_TRANSPOSE.
inline Value triangular_solve(const Operand& a, const Operand& b, const std::optional<bool>& left_side = {},
    const std::optional<bool>& lower = {}, const std::optional<bool>& unit_diagonal = {},
    const std::optional<std::string>& transpose_a = {}, Location at = Location::here()) {
  return op("stablehlo.triangular_solve", {{"a", a}, {"b", b}, {"left_side", left_side}, {"lower", lower},
      {"unit_diagonal", unit_diagonal}, {"transpose_a", transpose_a}}, at);
}

inline Value tuple(const Operands& val, Location at = Location::here()) {
  return op("stablehlo.tuple", {{"val", val}}, at);
}

inline Value unary_einsum(const Operand& operand, const std::string& einsum_config,
    const std::vector<int64_t>& shape = {}, Location at = Location::here()) {
  return op("stablehlo.unary_einsum", {{"operand", operand}, {"einsum_config", einsum_config},
      {"shape", detail::unless_empty(shape)}}, at);
}

inline Value uniform_dequantize(const Operand& operand, Location at = Location::here()) {
  return op("stablehlo.uniform_dequantize", {{"operand", operand}}, at);
}

inline Value uniform_quantize(const Operand& operand, const Type& dtype, Location at = Location::here()) {
  return op("stablehlo.uniform_quantize", {{"operand", operand}, {"dtype", dtype}}, at);
}

inline Values while_(const Operands& operand, const Body& cond, const Body& body, Location at = Location::here()) {
  return op("stablehlo.while", {{"operand", operand}, {"cond", cond}, {"body", body}}, at);
}

inline Value xor_(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("stablehlo.xor", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

namespace chlo {

inline Value asin_acos_kernel(const Operand& operand, Location at = Location::here()) {
  return op("chlo._asin_acos_kernel", {{"operand", operand}}, at);
}

inline Value acos(const Operand& operand, Location at = Location::here()) {
  return op("chlo.acos", {{"operand", operand}}, at);
}

inline Value acosh(const Operand& operand, Location at = Location::here()) {
  return op("chlo.acosh", {{"operand", operand}}, at);
}

inline Value asin(const Operand& operand, Location at = Location::here()) {
  return op("chlo.asin", {{"operand", operand}}, at);
}

inline Value asinh(const Operand& operand, Location at = Location::here()) {
  return op("chlo.asinh", {{"operand", operand}}, at);
}

inline Value atan(const Operand& operand, Location at = Location::here()) {
  return op("chlo.atan", {{"operand", operand}}, at);
}

inline Value atanh(const Operand& operand, Location at = Location::here()) {
  return op("chlo.atanh", {{"operand", operand}}, at);
}

inline Value bessel_i1e(const Operand& operand, Location at = Location::here()) {
  return op("chlo.bessel_i1e", {{"operand", operand}}, at);
}

inline Value broadcast_add(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_add", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_and(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_and", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_atan2(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_atan2", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

struct BroadcastCompareOptions {
  std::vector<int64_t> broadcast_dimensions{};
  std::optional<std::string> compare_type{};
};
// comparison_direction: one of EQ, NE, GE, GT, LE, LT.
inline Value broadcast_compare(const Operand& lhs, const Operand& rhs, const std::string& comparison_direction,
    const BroadcastCompareOptions& options = {}, Location at = Location::here()) {
  return op("chlo.broadcast_compare", {{"lhs", lhs}, {"rhs", rhs}, {"comparison_direction", comparison_direction},
      {"broadcast_dimensions", detail::unless_empty(options.broadcast_dimensions)},
      {"compare_type", options.compare_type}}, at);
}

inline Value broadcast_complex(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_complex", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_divide(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_divide", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_maximum(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_maximum", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_minimum(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_minimum", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_multiply(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_multiply", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_next_after(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_next_after", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_or(const Operand& lhs, const Operand& rhs, const std::vector<int64_t>& broadcast_dimensions = {},
    Location at = Location::here()) {
  return op("chlo.broadcast_or", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_polygamma(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_polygamma", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_power(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_power", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_remainder(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_remainder", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_select(const Operand& pred, const Operand& on_true, const Operand& on_false,
    Location at = Location::here()) {
  return op("chlo.broadcast_select", {{"pred", pred}, {"on_true", on_true}, {"on_false", on_false}}, at);
}

inline Value broadcast_shift_left(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_shift_left", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_shift_right_arithmetic(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_shift_right_arithmetic", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_shift_right_logical(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_shift_right_logical", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_subtract(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_subtract", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_xor(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_xor", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value broadcast_zeta(const Operand& lhs, const Operand& rhs,
    const std::vector<int64_t>& broadcast_dimensions = {}, Location at = Location::here()) {
  return op("chlo.broadcast_zeta", {{"lhs", lhs}, {"rhs", rhs},
      {"broadcast_dimensions", detail::unless_empty(broadcast_dimensions)}}, at);
}

inline Value conj(const Operand& operand, Location at = Location::here()) {
  return op("chlo.conj", {{"operand", operand}}, at);
}

struct ConstantOptions {
  std::optional<Type> dtype{};
  std::vector<int64_t> shape{};
};
inline Value constant(const Argument& value, const ConstantOptions& options = {}, Location at = Location::here()) {
  return op("chlo.constant", {{"value", value}, {"dtype", options.dtype},
      {"shape", detail::unless_empty(options.shape)}}, at);
}

inline Value constant_like(const Operand& operand, const Argument& value, Location at = Location::here()) {
  return op("chlo.constant_like", {{"operand", operand}, {"value", value}}, at);
}

inline Value cosh(const Operand& operand, Location at = Location::here()) {
  return op("chlo.cosh", {{"operand", operand}}, at);
}

inline Value digamma(const Operand& operand, Location at = Location::here()) {
  return op("chlo.digamma", {{"operand", operand}}, at);
}

inline Value erf(const Operand& operand, Location at = Location::here()) {
  return op("chlo.erf", {{"operand", operand}}, at);
}

inline Value erf_inv(const Operand& operand, Location at = Location::here()) {
  return op("chlo.erf_inv", {{"operand", operand}}, at);
}

inline Value erfc(const Operand& operand, Location at = Location::here()) {
  return op("chlo.erfc", {{"operand", operand}}, at);
}

inline Value is_inf(const Operand& operand, Location at = Location::here()) {
  return op("chlo.is_inf", {{"operand", operand}}, at);
}

inline Value is_neg_inf(const Operand& operand, Location at = Location::here()) {
  return op("chlo.is_neg_inf", {{"operand", operand}}, at);
}

inline Value is_pos_inf(const Operand& operand, Location at = Location::here()) {
  return op("chlo.is_pos_inf", {{"operand", operand}}, at);
}

inline Value lgamma(const Operand& operand, Location at = Location::here()) {
  return op("chlo.lgamma", {{"operand", operand}}, at);
}

inline Value mulhi(const Operand& lhs, const Operand& rhs, Location at = Location::here()) {
  return op("chlo.mulhi", {{"lhs", lhs}, {"rhs", rhs}}, at);
}

inline Value next_after(const Operand& x, const Operand& y, Location at = Location::here()) {
  return op("chlo.next_after", {{"x", x}, {"y", y}}, at);
}

inline Value polygamma(const Operand& n, const Operand& x, Location at = Location::here()) {
  return op("chlo.polygamma", {{"n", n}, {"x", x}}, at);
}

struct RaggedDotOptions {
  std::vector<int64_t> lhs_batching_dimensions{};
  std::vector<int64_t> rhs_batching_dimensions{};
  std::vector<int64_t> lhs_contracting_dimensions{};
  std::vector<int64_t> rhs_contracting_dimensions{};
  std::vector<int64_t> lhs_ragged_dimensions{};
  std::vector<int64_t> rhs_group_dimensions{};
  std::vector<std::string> precision_config{};
  std::optional<Type> dtype{};
  Argument ragged_dot_dimension_numbers{};
};
inline Value ragged_dot(const Operand& lhs, const Operand& rhs, const Operand& group_sizes,
    const RaggedDotOptions& options = {}, Location at = Location::here()) {
  return op("chlo.ragged_dot", {{"lhs", lhs}, {"rhs", rhs}, {"group_sizes", group_sizes},
      {"lhs_batching_dimensions", detail::unless_empty(options.lhs_batching_dimensions)},
      {"rhs_batching_dimensions", detail::unless_empty(options.rhs_batching_dimensions)},
      {"lhs_contracting_dimensions", detail::unless_empty(options.lhs_contracting_dimensions)},
      {"rhs_contracting_dimensions", detail::unless_empty(options.rhs_contracting_dimensions)},
      {"lhs_ragged_dimensions", detail::unless_empty(options.lhs_ragged_dimensions)},
      {"rhs_group_dimensions", detail::unless_empty(options.rhs_group_dimensions)},
      {"precision_config", detail::unless_empty(options.precision_config)}, {"dtype", options.dtype},
      {"ragged_dot_dimension_numbers", options.ragged_dot_dimension_numbers}}, at);
}

struct ScanOptions {
  std::optional<int64_t> dimension{};  // By default 0.
  std::optional<int64_t> scan_dim_size{};
  std::optional<bool> is_reverse{};  // By default false.
  std::optional<bool> is_associative{};
};
// Returns outputs, carries.
inline Values scan(const Operands& inputs, const Operands& inits, const Body& body, const ScanOptions& options = {},
    Location at = Location::here()) {
  return op("chlo.scan", {{"inputs", inputs}, {"inits", inits}, {"body", body}, {"dimension", options.dimension},
      {"scan_dim_size", options.scan_dim_size}, {"is_reverse", options.is_reverse},
      {"is_associative", options.is_associative}}, at);
}

inline Value sinh(const Operand& operand, Location at = Location::here()) {
  return op("chlo.sinh", {{"operand", operand}}, at);
}

inline Value square(const Operand& operand, Location at = Location::here()) {
  return op("chlo.square", {{"operand", operand}}, at);
}

inline Value tan(const Operand& operand, Location at = Location::here()) {
  return op("chlo.tan", {{"operand", operand}}, at);
}

// is_stable: by default true.
// Returns values, indices.
inline Values top_k(const Operand& operand, int64_t k, const std::optional<bool>& is_stable = {},
    Location at = Location::here()) {
  return op("chlo.top_k", {{"operand", operand}, {"k", k}, {"is_stable", is_stable}}, at);
}

inline Value zeta(const Operand& x, const Operand& q, Location at = Location::here()) {
  return op("chlo.zeta", {{"x", x}, {"q", q}}, at);
}

}  // namespace chlo

using chlo::asin_acos_kernel;
using chlo::acos;
using chlo::acosh;
using chlo::asin;
using chlo::asinh;
using chlo::atan;
using chlo::atanh;
using chlo::bessel_i1e;
using chlo::broadcast_add;
using chlo::broadcast_and;
using chlo::broadcast_atan2;
using chlo::broadcast_compare;
using chlo::broadcast_complex;
using chlo::broadcast_divide;
using chlo::broadcast_maximum;
using chlo::broadcast_minimum;
using chlo::broadcast_multiply;
using chlo::broadcast_next_after;
using chlo::broadcast_or;
using chlo::broadcast_polygamma;
using chlo::broadcast_power;
using chlo::broadcast_remainder;
using chlo::broadcast_select;
using chlo::broadcast_shift_left;
using chlo::broadcast_shift_right_arithmetic;
using chlo::broadcast_shift_right_logical;
using chlo::broadcast_subtract;
using chlo::broadcast_xor;
using chlo::broadcast_zeta;
using chlo::conj;
using chlo::constant_like;
using chlo::cosh;
using chlo::digamma;
using chlo::erf;
using chlo::erf_inv;
using chlo::erfc;
using chlo::is_inf;
using chlo::is_neg_inf;
using chlo::is_pos_inf;
using chlo::lgamma;
using chlo::mulhi;
using chlo::next_after;
using chlo::polygamma;
using chlo::ragged_dot;
using chlo::scan;
using chlo::sinh;
using chlo::square;
using chlo::top_k;
using chlo::zeta;

}  // namespace canter::builder
