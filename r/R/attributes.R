# Constructors of structured attributes. They give named lists, which may as well be written by hand.

GatherDimensionNumbers <- function(offset_dims, collapsed_slice_dims, operand_batching_dims = integer(),
                                   start_indices_batching_dims = integer(), start_index_map, index_vector_dim) {
  own_arguments()
}

ScatterDimensionNumbers <- function(update_window_dims, inserted_window_dims, input_batching_dims = integer(),
                                    scatter_indices_batching_dims = integer(), scatter_dims_to_operand_dims,
                                    index_vector_dim) {
  own_arguments()
}

ConvDimensionNumbers <- function(input_batch_dimension, input_feature_dimension, input_spatial_dimensions,
                                 kernel_input_feature_dimension, kernel_output_feature_dimension,
                                 kernel_spatial_dimensions, output_batch_dimension, output_feature_dimension,
                                 output_spatial_dimensions) {
  own_arguments()
}

# The arguments of the caller, by name.
own_arguments <- function() {
  arguments <- mget(names(formals(sys.function(sys.parent()))), parent.frame())
  left_out <- names(Filter(is.symbol, arguments))
  if (length(left_out)) abort(left_out[[1L]], " is missing")
  arguments
}

CustomOpBackendConfig <- function(items = list()) if (length(items)) do.call(c, unname(items)) else empty_dictionary()

named_attribute <- function(name, value) structure(list(value), names = check_string(name, "name"))

BoolAttr <- function(name, value) named_attribute(name, check_flag(value, "value"))

StringAttr <- function(name, value) named_attribute(name, check_string(value, "value"))

ScalarAttr <- function(name, value, dtype) named_attribute(name, as_canter_array(value, "value", dtype, integer()))

hlo_attribute <- function(text) structure(check_string(text, "text"), class = "canter_attribute")
