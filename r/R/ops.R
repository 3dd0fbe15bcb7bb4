# Written by scripts/write_bindings.py from the op records.

hlo_abs <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.abs", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_acos <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.acos", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_acosh <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.acosh", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_add <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.add", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_after_all <- function(..., output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.after_all", list(
    inputs = gather_dots(...), result_types = output_types, attributes = attributes
  ), func)
}

hlo_all_gather <- function(
  operands = NULL, all_gather_dim, replica_groups = NULL, channel_id = NULL, use_global_device_ids = NULL,
  simplify = TRUE, output_types = NULL, channel_handle = NULL, channel_type = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.all_gather", list(
    operands = operands, all_gather_dim = all_gather_dim, replica_groups = replica_groups, channel_id = channel_id,
    use_global_device_ids = use_global_device_ids, result_types = output_types, channel_handle = channel_handle,
    channel_type = channel_type, attributes = attributes
  ), func, simplify)
}

hlo_all_reduce <- function(
  operands = NULL, replica_groups = NULL, channel_id = NULL, use_global_device_ids = NULL, computation,
  simplify = TRUE, output_types = NULL, channel_handle = NULL, channel_type = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.all_reduce", list(
    operands = operands, replica_groups = replica_groups, channel_id = channel_id,
    use_global_device_ids = use_global_device_ids, computation = computation, result_types = output_types,
    channel_handle = channel_handle, channel_type = channel_type, attributes = attributes
  ), func, simplify)
}

hlo_all_to_all <- function(
  operands = NULL, split_dimension, concat_dimension, split_count, replica_groups = NULL, channel_id = NULL,
  simplify = TRUE, output_types = NULL, channel_handle = NULL, channel_type = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.all_to_all", list(
    operands = operands, split_dimension = split_dimension, concat_dimension = concat_dimension,
    split_count = split_count, replica_groups = replica_groups, channel_id = channel_id, result_types = output_types,
    channel_handle = channel_handle, channel_type = channel_type, attributes = attributes
  ), func, simplify)
}

hlo_and <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.and", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_asin <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.asin", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_asin_acos_kernel <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo._asin_acos_kernel", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_asinh <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.asinh", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_async_done <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.async_done", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_async_start <- function(operands = NULL, body, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.async_start", list(
    operands = operands, body = body, result_types = output_types, attributes = attributes
  ), func)
}

hlo_atan <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.atan", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_atan2 <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.atan2", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_atanh <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.atanh", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_batch_norm_grad <- function(
  operand, scale, mean, variance, grad_output, epsilon = NULL, feature_index, output_types = NULL, attributes = NULL,
  func = NULL
) {
  add_op("stablehlo.batch_norm_grad", list(
    operand = operand, scale = scale, mean = mean, variance = variance, grad_output = grad_output, epsilon = epsilon,
    feature_index = feature_index, result_types = output_types, attributes = attributes
  ), func)
}

hlo_batch_norm_inference <- function(
  operand, scale, offset, mean, variance, epsilon = NULL, feature_index, output_types = NULL, attributes = NULL,
  func = NULL
) {
  add_op("stablehlo.batch_norm_inference", list(
    operand = operand, scale = scale, offset = offset, mean = mean, variance = variance, epsilon = epsilon,
    feature_index = feature_index, result_types = output_types, attributes = attributes
  ), func)
}

hlo_batch_norm_training <- function(
  operand, scale, offset, epsilon = NULL, feature_index, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.batch_norm_training", list(
    operand = operand, scale = scale, offset = offset, epsilon = epsilon, feature_index = feature_index,
    result_types = output_types, attributes = attributes
  ), func)
}

hlo_bessel_i1e <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.bessel_i1e", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_bitcast_convert <- function(operand, dtype = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.bitcast_convert", list(
    operand = operand, dtype = dtype, result_types = output_types, attributes = attributes
  ), func)
}

hlo_broadcast <- function(operand, broadcast_sizes, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.broadcast", list(
    operand = operand, broadcast_sizes = broadcast_sizes, result_types = output_types, attributes = attributes
  ), func)
}

hlo_broadcast_add <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_add", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_and <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_and", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_atan2 <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_atan2", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_compare <- function(
  lhs, rhs, broadcast_dimensions = NULL, comparison_direction, compare_type = NULL, output_types = NULL,
  attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_compare", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, comparison_direction = comparison_direction,
    compare_type = compare_type, result_types = output_types, attributes = attributes
  ), func)
}

hlo_broadcast_complex <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_complex", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_divide <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_divide", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_in_dim <- function(
  operand, broadcast_dimensions = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.broadcast_in_dim", list(
    operand = operand, broadcast_dimensions = broadcast_dimensions, shape = shape, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_maximum <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_maximum", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_minimum <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_minimum", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_multiply <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_multiply", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_next_after <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_next_after", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_or <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_or", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_polygamma <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_polygamma", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_power <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_power", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_remainder <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_remainder", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_select <- function(pred, on_true, on_false, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.broadcast_select", list(
    pred = pred, on_true = on_true, on_false = on_false, result_types = output_types, attributes = attributes
  ), func)
}

hlo_broadcast_shift_left <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_shift_left", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_shift_right_arithmetic <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_shift_right_arithmetic", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_shift_right_logical <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_shift_right_logical", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_subtract <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_subtract", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_xor <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_xor", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_broadcast_zeta <- function(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.broadcast_zeta", list(
    lhs = lhs, rhs = rhs, broadcast_dimensions = broadcast_dimensions, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_call <- function(
  callee, ..., simplify = TRUE, output_types = NULL, arg_attrs = NULL, res_attrs = NULL, no_inline = NULL,
  attributes = NULL, func = NULL
) {
  add_op("func.call", list(
    callee = callee, operands = gather_dots(...), result_types = output_types, arg_attrs = arg_attrs,
    res_attrs = res_attrs, no_inline = no_inline, attributes = attributes
  ), func, simplify)
}

hlo_case <- function(index, ..., simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.case", list(
    index = index, branches = gather_dots(...), result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_cbrt <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.cbrt", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_ceil <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.ceil", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_chlo_constant <- function(value, dtype = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.constant", list(
    value = value, dtype = dtype, shape = shape, result_types = output_types, attributes = attributes
  ), func)
}

hlo_chlo_tan <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.tan", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_cholesky <- function(operand, lower = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.cholesky", list(
    a = operand, lower = lower, result_types = output_types, attributes = attributes
  ), func)
}

hlo_clamp <- function(min, operand, max, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.clamp", list(
    min = min, operand = operand, max = max, result_types = output_types, attributes = attributes
  ), func)
}

hlo_collective_broadcast <- function(
  operands = NULL, replica_groups = NULL, channel_id = NULL, has_dynamic_root = NULL, simplify = TRUE,
  output_types = NULL, channel_handle = NULL, channel_type = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.collective_broadcast", list(
    operands = operands, replica_groups = replica_groups, channel_id = channel_id, has_dynamic_root = has_dynamic_root,
    result_types = output_types, channel_handle = channel_handle, channel_type = channel_type, attributes = attributes
  ), func, simplify)
}

hlo_collective_permute <- function(
  operand, source_target_pairs, channel_id = NULL, output_types = NULL, channel_handle = NULL, channel_type = NULL,
  attributes = NULL, func = NULL
) {
  add_op("stablehlo.collective_permute", list(
    operand = operand, source_target_pairs = source_target_pairs, channel_id = channel_id, result_types = output_types,
    channel_handle = channel_handle, channel_type = channel_type, attributes = attributes
  ), func)
}

hlo_collective_reduce <- function(
  operands = NULL, replica_groups = NULL, channel_id = NULL, use_global_device_ids = NULL, has_dynamic_root = NULL,
  computation, simplify = TRUE, output_types = NULL, channel_handle = NULL, channel_type = NULL, attributes = NULL,
  func = NULL
) {
  add_op("stablehlo.collective_reduce", list(
    operands = operands, replica_groups = replica_groups, channel_id = channel_id,
    use_global_device_ids = use_global_device_ids, has_dynamic_root = has_dynamic_root, computation = computation,
    result_types = output_types, channel_handle = channel_handle, channel_type = channel_type, attributes = attributes
  ), func, simplify)
}

hlo_compare <- function(
  lhs, rhs, comparison_direction, compare_type = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.compare", list(
    lhs = lhs, rhs = rhs, comparison_direction = comparison_direction, compare_type = compare_type,
    result_types = output_types, attributes = attributes
  ), func)
}

hlo_complex <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.complex", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_composite <- function(
  inputs = NULL, name, composite_attributes = NULL, decomposition, version = NULL, composite_regions = NULL,
  simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.composite", list(
    inputs = inputs, name = name, composite_attributes = composite_attributes, decomposition = decomposition,
    version = version, composite_regions = composite_regions, result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_concatenate <- function(..., dimension = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.concatenate", list(
    inputs = gather_dots(...), dimension = dimension, result_types = output_types, attributes = attributes
  ), func)
}

hlo_conj <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.conj", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_constant <- function(value, dtype = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.constant", list(
    value = value, dtype = dtype, shape = shape, result_types = output_types, attributes = attributes
  ), func)
}

hlo_constant_like <- function(operand, value, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.constant_like", list(
    operand = operand, value = value, result_types = output_types, attributes = attributes
  ), func)
}

hlo_convert <- function(operand, dtype = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.convert", list(
    operand = operand, dtype = dtype, result_types = output_types, attributes = attributes
  ), func)
}

hlo_convolution <- function(
  lhs, rhs, dimension_numbers = NULL, window_strides = NULL, padding = NULL, lhs_dilation = NULL, rhs_dilation = NULL,
  window_reversal = NULL, feature_group_count = NULL, batch_group_count = NULL, precision_config = NULL,
  input_batch_dimension = NULL, input_feature_dimension = NULL, input_spatial_dimensions = NULL,
  kernel_input_feature_dimension = NULL, kernel_output_feature_dimension = NULL, kernel_spatial_dimensions = NULL,
  output_batch_dimension = NULL, output_feature_dimension = NULL, output_spatial_dimensions = NULL, dtype = NULL,
  output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.convolution", list(
    lhs = lhs, rhs = rhs, dimension_numbers = dimension_numbers, window_strides = window_strides, padding = padding,
    lhs_dilation = lhs_dilation, rhs_dilation = rhs_dilation, window_reversal = window_reversal,
    feature_group_count = feature_group_count, batch_group_count = batch_group_count,
    precision_config = precision_config, input_batch_dimension = input_batch_dimension,
    input_feature_dimension = input_feature_dimension, input_spatial_dimensions = input_spatial_dimensions,
    kernel_input_feature_dimension = kernel_input_feature_dimension,
    kernel_output_feature_dimension = kernel_output_feature_dimension,
    kernel_spatial_dimensions = kernel_spatial_dimensions, output_batch_dimension = output_batch_dimension,
    output_feature_dimension = output_feature_dimension, output_spatial_dimensions = output_spatial_dimensions,
    dtype = dtype, result_types = output_types, attributes = attributes
  ), func)
}

hlo_cosh <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.cosh", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_cosine <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.cosine", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_count_leading_zeros <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.count_leading_zeros", list(
    operand = operand, result_types = output_types, attributes = attributes
  ), func)
}

hlo_create_token <- function(output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.create_token", list(result_types = output_types, attributes = attributes), func)
}

hlo_cross_replica_sum <- function(operand, replica_groups = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.cross-replica-sum", list(
    operand = operand, replica_groups = replica_groups, result_types = output_types, attributes = attributes
  ), func)
}

hlo_custom_call <- function(
  ..., call_target_name, has_side_effect = NULL, backend_config = NULL, api_version = NULL,
  called_computations = NULL, operand_layouts = NULL, result_layouts = NULL, output_operand_aliases = NULL,
  result_tilings = NULL, output_types = NULL, simplify = TRUE, attributes = NULL, func = NULL
) {
  add_op("stablehlo.custom_call", list(
    inputs = gather_dots(...), call_target_name = call_target_name, has_side_effect = has_side_effect,
    backend_config = backend_config, api_version = api_version, called_computations = called_computations,
    operand_layouts = operand_layouts, result_layouts = result_layouts, output_operand_aliases = output_operand_aliases,
    result_tilings = result_tilings, result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_digamma <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.digamma", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_divide <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.divide", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_dot <- function(
  lhs, rhs, precision_config = NULL, dtype = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.dot", list(
    lhs = lhs, rhs = rhs, precision_config = precision_config, dtype = dtype, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_dot_general <- function(
  lhs, rhs, contracting_dims = NULL, batching_dims = NULL, precision_config = NULL, lhs_batching_dimensions = NULL,
  rhs_batching_dimensions = NULL, lhs_contracting_dimensions = NULL, rhs_contracting_dimensions = NULL,
  lhs_precision_type = NULL, rhs_precision_type = NULL, accumulation_type = NULL, lhs_component_count = NULL,
  rhs_component_count = NULL, num_primitive_operations = NULL, allow_imprecise_accumulation = NULL, dtype = NULL,
  output_types = NULL, ext_operands = NULL, dot_dimension_numbers = NULL, algorithm = NULL,
  block_scaling_config = NULL, sparsity_config = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.dot_general", list(
    lhs = lhs, rhs = rhs, contracting_dims = contracting_dims, batching_dims = batching_dims,
    precision_config = precision_config, lhs_batching_dimensions = lhs_batching_dimensions,
    rhs_batching_dimensions = rhs_batching_dimensions, lhs_contracting_dimensions = lhs_contracting_dimensions,
    rhs_contracting_dimensions = rhs_contracting_dimensions, lhs_precision_type = lhs_precision_type,
    rhs_precision_type = rhs_precision_type, accumulation_type = accumulation_type,
    lhs_component_count = lhs_component_count, rhs_component_count = rhs_component_count,
    num_primitive_operations = num_primitive_operations, allow_imprecise_accumulation = allow_imprecise_accumulation,
    dtype = dtype, result_types = output_types, ext_operands = ext_operands,
    dot_dimension_numbers = dot_dimension_numbers, algorithm = algorithm, block_scaling_config = block_scaling_config,
    sparsity_config = sparsity_config, attributes = attributes
  ), func)
}

hlo_dynamic_broadcast_in_dim <- function(
  operand, output_dimensions, broadcast_dimensions = NULL, known_expanding_dimensions = NULL,
  known_nonexpanding_dimensions = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.dynamic_broadcast_in_dim", list(
    operand = operand, output_dimensions = output_dimensions, broadcast_dimensions = broadcast_dimensions,
    known_expanding_dimensions = known_expanding_dimensions,
    known_nonexpanding_dimensions = known_nonexpanding_dimensions, shape = shape, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_dynamic_conv <- function(
  lhs, rhs, padding, window_strides = NULL, lhs_dilation = NULL, rhs_dilation = NULL, window_reversal = NULL,
  input_batch_dimension = NULL, input_feature_dimension = NULL, input_spatial_dimensions = NULL,
  kernel_input_feature_dimension = NULL, kernel_output_feature_dimension = NULL, kernel_spatial_dimensions = NULL,
  output_batch_dimension = NULL, output_feature_dimension = NULL, output_spatial_dimensions = NULL,
  feature_group_count = NULL, batch_group_count = NULL, precision_config = NULL, dtype = NULL, output_types = NULL,
  dimension_numbers = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.dynamic_conv", list(
    lhs = lhs, rhs = rhs, padding = padding, window_strides = window_strides, lhs_dilation = lhs_dilation,
    rhs_dilation = rhs_dilation, window_reversal = window_reversal, input_batch_dimension = input_batch_dimension,
    input_feature_dimension = input_feature_dimension, input_spatial_dimensions = input_spatial_dimensions,
    kernel_input_feature_dimension = kernel_input_feature_dimension,
    kernel_output_feature_dimension = kernel_output_feature_dimension,
    kernel_spatial_dimensions = kernel_spatial_dimensions, output_batch_dimension = output_batch_dimension,
    output_feature_dimension = output_feature_dimension, output_spatial_dimensions = output_spatial_dimensions,
    feature_group_count = feature_group_count, batch_group_count = batch_group_count,
    precision_config = precision_config, dtype = dtype, result_types = output_types,
    dimension_numbers = dimension_numbers, attributes = attributes
  ), func)
}

hlo_dynamic_gather <- function(
  operand, start_indices, slice_sizes, offset_dims = NULL, collapsed_slice_dims = NULL, operand_batching_dims = NULL,
  start_indices_batching_dims = NULL, start_index_map = NULL, index_vector_dim = NULL, indices_are_sorted = NULL,
  output_types = NULL, dimension_numbers = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.dynamic_gather", list(
    operand = operand, start_indices = start_indices, slice_sizes = slice_sizes, offset_dims = offset_dims,
    collapsed_slice_dims = collapsed_slice_dims, operand_batching_dims = operand_batching_dims,
    start_indices_batching_dims = start_indices_batching_dims, start_index_map = start_index_map,
    index_vector_dim = index_vector_dim, indices_are_sorted = indices_are_sorted, result_types = output_types,
    dimension_numbers = dimension_numbers, attributes = attributes
  ), func)
}

hlo_dynamic_iota <- function(
  output_shape, iota_dimension = NULL, dtype = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.dynamic_iota", list(
    output_shape = output_shape, iota_dimension = iota_dimension, dtype = dtype, shape = shape,
    result_types = output_types, attributes = attributes
  ), func)
}

hlo_dynamic_pad <- function(
  operand, padding_value, edge_padding_low, edge_padding_high, interior_padding, output_types = NULL,
  attributes = NULL, func = NULL
) {
  add_op("stablehlo.dynamic_pad", list(
    operand = operand, padding_value = padding_value, edge_padding_low = edge_padding_low,
    edge_padding_high = edge_padding_high, interior_padding = interior_padding, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_dynamic_reshape <- function(
  operand, output_shape, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.dynamic_reshape", list(
    operand = operand, output_shape = output_shape, shape = shape, result_types = output_types, attributes = attributes
  ), func)
}

hlo_dynamic_slice <- function(operand, ..., slice_sizes, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.dynamic_slice", list(
    operand = operand, start_indices = gather_dots(...), slice_sizes = slice_sizes, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_dynamic_update_slice <- function(operand, update, ..., output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.dynamic_update_slice", list(
    operand = operand, update = update, start_indices = gather_dots(...), result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_einsum <- function(lhs, rhs, einsum_config, shape = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.einsum", list(
    lhs = lhs, rhs = rhs, einsum_config = einsum_config, shape = shape, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_erf <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.erf", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_erf_inv <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.erf_inv", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_erfc <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.erfc", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_exp2 <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.exp2", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_exponential <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.exponential", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_exponential_minus_one <- function(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.exponential_minus_one", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_fft <- function(operand, fft_type, fft_length = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.fft", list(
    operand = operand, fft_type = fft_type, fft_length = fft_length, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_floor <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.floor", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_fma <- function(a, b, c, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.fma", list(a = a, b = b, c = c, result_types = output_types, attributes = attributes), func)
}

hlo_gather <- function(
  operand, start_indices, gather_dimension_numbers = NULL, slice_sizes, indices_are_sorted = NULL, offset_dims = NULL,
  collapsed_slice_dims = NULL, operand_batching_dims = NULL, start_indices_batching_dims = NULL,
  start_index_map = NULL, index_vector_dim = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.gather", list(
    operand = operand, start_indices = start_indices, dimension_numbers = gather_dimension_numbers,
    slice_sizes = slice_sizes, indices_are_sorted = indices_are_sorted, offset_dims = offset_dims,
    collapsed_slice_dims = collapsed_slice_dims, operand_batching_dims = operand_batching_dims,
    start_indices_batching_dims = start_indices_batching_dims, start_index_map = start_index_map,
    index_vector_dim = index_vector_dim, result_types = output_types, attributes = attributes
  ), func)
}

hlo_get_dimension_size <- function(operand, dimension = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.get_dimension_size", list(
    operand = operand, dimension = dimension, result_types = output_types, attributes = attributes
  ), func)
}

hlo_get_tuple_element <- function(operand, index, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.get_tuple_element", list(
    operand = operand, index = index, result_types = output_types, attributes = attributes
  ), func)
}

hlo_if <- function(
  pred, true_branch, false_branch, simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.if", list(
    pred = pred, true_branch = true_branch, false_branch = false_branch, result_types = output_types,
    attributes = attributes
  ), func, simplify)
}

hlo_imag <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.imag", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_infeed <- function(
  token, infeed_config = NULL, layout = NULL, output_types, simplify = TRUE, attributes = NULL, func = NULL
) {
  add_op("stablehlo.infeed", list(
    token = token, infeed_config = infeed_config, layout = layout, result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_iota <- function(
  iota_dimension = NULL, dtype = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.iota", list(
    iota_dimension = iota_dimension, dtype = dtype, shape = shape, result_types = output_types, attributes = attributes
  ), func)
}

hlo_is_finite <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.is_finite", list(x = operand, result_types = output_types, attributes = attributes), func)
}

hlo_is_inf <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.is_inf", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_is_neg_inf <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.is_neg_inf", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_is_pos_inf <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.is_pos_inf", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_lgamma <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.lgamma", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_log <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.log", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_log2 <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.log2", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_log_plus_one <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.log_plus_one", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_logistic <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.logistic", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_map <- function(
  inputs = NULL, dimensions = NULL, computation, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.map", list(
    inputs = inputs, dimensions = dimensions, computation = computation, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_maximum <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.maximum", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_minimum <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.minimum", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_mulhi <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.mulhi", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_multiply <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.multiply", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_negate <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.negate", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_next_after <- function(x, y, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.next_after", list(x = x, y = y, result_types = output_types, attributes = attributes), func)
}

hlo_not <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.not", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_optimization_barrier <- function(..., simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.optimization_barrier", list(
    operand = gather_dots(...), result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_or <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.or", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_outfeed <- function(
  inputs = NULL, token, outfeed_config = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.outfeed", list(
    inputs = inputs, token = token, outfeed_config = outfeed_config, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_pad <- function(
  operand, padding_value, edge_padding_low = NULL, edge_padding_high = NULL, interior_padding = NULL,
  output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.pad", list(
    operand = operand, padding_value = padding_value, edge_padding_low = edge_padding_low,
    edge_padding_high = edge_padding_high, interior_padding = interior_padding, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_partition_id <- function(output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.partition_id", list(result_types = output_types, attributes = attributes), func)
}

hlo_polygamma <- function(n, x, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.polygamma", list(n = n, x = x, result_types = output_types, attributes = attributes), func)
}

hlo_popcnt <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.popcnt", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_power <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.power", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_ragged_dot <- function(
  lhs, rhs, group_sizes, lhs_batching_dimensions = NULL, rhs_batching_dimensions = NULL,
  lhs_contracting_dimensions = NULL, rhs_contracting_dimensions = NULL, lhs_ragged_dimensions = NULL,
  rhs_group_dimensions = NULL, precision_config = NULL, dtype = NULL, output_types = NULL,
  ragged_dot_dimension_numbers = NULL, batching_dims = NULL, contracting_dims = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.ragged_dot", list(
    lhs = lhs, rhs = rhs, group_sizes = group_sizes, lhs_batching_dimensions = lhs_batching_dimensions,
    rhs_batching_dimensions = rhs_batching_dimensions, lhs_contracting_dimensions = lhs_contracting_dimensions,
    rhs_contracting_dimensions = rhs_contracting_dimensions, lhs_ragged_dimensions = lhs_ragged_dimensions,
    rhs_group_dimensions = rhs_group_dimensions, precision_config = precision_config, dtype = dtype,
    result_types = output_types, ragged_dot_dimension_numbers = ragged_dot_dimension_numbers,
    batching_dims = batching_dims, contracting_dims = contracting_dims, attributes = attributes
  ), func)
}

hlo_real <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.real", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_real_dynamic_slice <- function(
  operand, start_indices, limit_indices, strides, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.real_dynamic_slice", list(
    operand = operand, start_indices = start_indices, limit_indices = limit_indices, strides = strides,
    result_types = output_types, attributes = attributes
  ), func)
}

hlo_recv <- function(
  token, channel_id, channel_type = NULL, is_host_transfer = NULL, source_target_pairs = NULL, output_types,
  simplify = TRUE, channel_handle = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.recv", list(
    token = token, channel_id = channel_id, channel_type = channel_type, is_host_transfer = is_host_transfer,
    source_target_pairs = source_target_pairs, result_types = output_types, channel_handle = channel_handle,
    attributes = attributes
  ), func, simplify)
}

hlo_reduce <- function(
  inputs = NULL, init_values = NULL, dimensions, body, simplify = TRUE, output_types = NULL, attributes = NULL,
  func = NULL
) {
  add_op("stablehlo.reduce", list(
    inputs = inputs, init_values = init_values, dimensions = dimensions, body = body, result_types = output_types,
    attributes = attributes
  ), func, simplify)
}

hlo_reduce_precision <- function(
  operand, exponent_bits, mantissa_bits, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.reduce_precision", list(
    operand = operand, exponent_bits = exponent_bits, mantissa_bits = mantissa_bits, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_reduce_scatter <- function(
  operand, scatter_dimension, replica_groups = NULL, channel_id = NULL, use_global_device_ids = NULL, computation,
  output_types = NULL, channel_handle = NULL, channel_type = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.reduce_scatter", list(
    operand = operand, scatter_dimension = scatter_dimension, replica_groups = replica_groups, channel_id = channel_id,
    use_global_device_ids = use_global_device_ids, computation = computation, result_types = output_types,
    channel_handle = channel_handle, channel_type = channel_type, attributes = attributes
  ), func)
}

hlo_reduce_window <- function(
  inputs = NULL, init_values = NULL, window_dimensions, window_strides = NULL, base_dilations = NULL,
  window_dilations = NULL, padding = NULL, body, simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.reduce_window", list(
    inputs = inputs, init_values = init_values, window_dimensions = window_dimensions, window_strides = window_strides,
    base_dilations = base_dilations, window_dilations = window_dilations, padding = padding, body = body,
    result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_remainder <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.remainder", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_replica_id <- function(output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.replica_id", list(result_types = output_types, attributes = attributes), func)
}

hlo_reshape <- function(operand, shape = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.reshape", list(
    operand = operand, shape = shape, result_types = output_types, attributes = attributes
  ), func)
}

hlo_reverse <- function(operand, dimensions, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.reverse", list(
    operand = operand, dimensions = dimensions, result_types = output_types, attributes = attributes
  ), func)
}

hlo_rng <- function(a, b, shape, rng_distribution = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.rng", list(
    a = a, b = b, shape = shape, rng_distribution = rng_distribution, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_rng_bit_generator <- function(
  initial_state, rng_algorithm = NULL, dtype = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.rng_bit_generator", list(
    initial_state = initial_state, rng_algorithm = rng_algorithm, dtype = dtype, shape = shape,
    result_types = output_types, attributes = attributes
  ), func)
}

hlo_round_nearest_afz <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.round_nearest_afz", list(
    operand = operand, result_types = output_types, attributes = attributes
  ), func)
}

hlo_round_nearest_even <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.round_nearest_even", list(
    operand = operand, result_types = output_types, attributes = attributes
  ), func)
}

hlo_rsqrt <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.rsqrt", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_scan <- function(
  inputs = NULL, inits = NULL, dimension = NULL, scan_dim_size = NULL, is_reverse = NULL, is_associative = NULL, body,
  simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("chlo.scan", list(
    inputs = inputs, inits = inits, dimension = dimension, scan_dim_size = scan_dim_size, is_reverse = is_reverse,
    is_associative = is_associative, body = body, result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_scatter <- function(
  inputs = NULL, scatter_indices, updates = NULL, scatter_dimension_numbers = NULL, indices_are_sorted = NULL,
  unique_indices = NULL, update_computation, update_window_dims = NULL, inserted_window_dims = NULL,
  input_batching_dims = NULL, scatter_indices_batching_dims = NULL, scatter_dims_to_operand_dims = NULL,
  simplify = TRUE, index_vector_dim = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.scatter", list(
    inputs = inputs, scatter_indices = scatter_indices, updates = updates,
    scatter_dimension_numbers = scatter_dimension_numbers, indices_are_sorted = indices_are_sorted,
    unique_indices = unique_indices, update_computation = update_computation, update_window_dims = update_window_dims,
    inserted_window_dims = inserted_window_dims, input_batching_dims = input_batching_dims,
    scatter_indices_batching_dims = scatter_indices_batching_dims,
    scatter_dims_to_operand_dims = scatter_dims_to_operand_dims, index_vector_dim = index_vector_dim,
    result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_select <- function(pred, on_true, on_false, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.select", list(
    pred = pred, on_true = on_true, on_false = on_false, result_types = output_types, attributes = attributes
  ), func)
}

hlo_select_and_scatter <- function(
  operand, source, init_value, window_dimensions = NULL, window_strides = NULL, padding = NULL, select, scatter,
  output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.select_and_scatter", list(
    operand = operand, source = source, init_value = init_value, window_dimensions = window_dimensions,
    window_strides = window_strides, padding = padding, select = select, scatter = scatter, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_send <- function(
  inputs = NULL, token, channel_id, channel_type = NULL, is_host_transfer = NULL, source_target_pairs = NULL,
  output_types = NULL, channel_handle = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.send", list(
    inputs = inputs, token = token, channel_id = channel_id, channel_type = channel_type,
    is_host_transfer = is_host_transfer, source_target_pairs = source_target_pairs, result_types = output_types,
    channel_handle = channel_handle, attributes = attributes
  ), func)
}

hlo_set_dimension_size <- function(
  operand, size, dimension = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.set_dimension_size", list(
    operand = operand, size = size, dimension = dimension, result_types = output_types, attributes = attributes
  ), func)
}

hlo_shift_left <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.shift_left", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_shift_right_arithmetic <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.shift_right_arithmetic", list(
    lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes
  ), func)
}

hlo_shift_right_logical <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.shift_right_logical", list(
    lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes
  ), func)
}

hlo_sign <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.sign", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_sine <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.sine", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_sinh <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.sinh", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_slice <- function(
  operand, start_indices, limit_indices, strides = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.slice", list(
    operand = operand, start_indices = start_indices, limit_indices = limit_indices, strides = strides,
    result_types = output_types, attributes = attributes
  ), func)
}

hlo_sort <- function(
  ..., dimension = NULL, is_stable = NULL, comparator = NULL, simplify = FALSE, output_types = NULL,
  attributes = NULL, func = NULL
) {
  add_op("stablehlo.sort", list(
    inputs = gather_dots(...), dimension = dimension, is_stable = is_stable, comparator = comparator,
    result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_sqrt <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.sqrt", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_square <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.square", list(operand = operand, result_types = output_types, attributes = attributes), func)
}

hlo_subtract <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.subtract", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_tan <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.tan", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_tanh <- function(operand, output_types = NULL, result_accuracy = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.tanh", list(
    operand = operand, result_types = output_types, result_accuracy = result_accuracy, attributes = attributes
  ), func)
}

hlo_top_k <- function(operand, k, is_stable = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.top_k", list(
    operand = operand, k = k, is_stable = is_stable, result_types = output_types, attributes = attributes
  ), func)
}

hlo_torch_index_select <- function(
  operand, index, dim, batch_dims = NULL, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.torch_index_select", list(
    operand = operand, index = index, dim = dim, batch_dims = batch_dims, shape = shape, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_transpose <- function(operand, permutation, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.transpose", list(
    operand = operand, permutation = permutation, result_types = output_types, attributes = attributes
  ), func)
}

hlo_triangular_solve <- function(
  a, b, left_side = NULL, lower = NULL, unit_diagonal = NULL, transpose_a = NULL, output_types = NULL,
  attributes = NULL, func = NULL
) {
  add_op("stablehlo.triangular_solve", list(
    a = a, b = b, left_side = left_side, lower = lower, unit_diagonal = unit_diagonal, transpose_a = transpose_a,
    result_types = output_types, attributes = attributes
  ), func)
}

hlo_tuple <- function(..., output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.tuple", list(val = gather_dots(...), result_types = output_types, attributes = attributes), func)
}

hlo_unary_einsum <- function(
  operand, einsum_config, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
) {
  add_op("stablehlo.unary_einsum", list(
    operand = operand, einsum_config = einsum_config, shape = shape, result_types = output_types,
    attributes = attributes
  ), func)
}

hlo_uniform_dequantize <- function(operand, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.uniform_dequantize", list(
    operand = operand, result_types = output_types, attributes = attributes
  ), func)
}

hlo_uniform_quantize <- function(operand, dtype = NULL, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.uniform_quantize", list(
    operand = operand, dtype = dtype, result_types = output_types, attributes = attributes
  ), func)
}

hlo_while <- function(..., cond, body, simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.while", list(
    operand = gather_dots(...), cond = cond, body = body, result_types = output_types, attributes = attributes
  ), func, simplify)
}

hlo_xor <- function(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("stablehlo.xor", list(lhs = lhs, rhs = rhs, result_types = output_types, attributes = attributes), func)
}

hlo_zeta <- function(x, q, output_types = NULL, attributes = NULL, func = NULL) {
  add_op("chlo.zeta", list(x = x, q = q, result_types = output_types, attributes = attributes), func)
}
