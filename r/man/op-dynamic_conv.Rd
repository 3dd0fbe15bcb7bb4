% Written by scripts/write_bindings.py from the op records.
\name{hlo_dynamic_conv}
\alias{hlo_dynamic_conv}
\title{The Op dynamic_conv}
\description{
Adds \code{stablehlo.dynamic_conv} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_dynamic_conv(
  lhs, rhs, padding, window_strides = NULL, lhs_dilation = NULL,
  rhs_dilation = NULL, window_reversal = NULL, input_batch_dimension = NULL,
  input_feature_dimension = NULL, input_spatial_dimensions = NULL,
  kernel_input_feature_dimension = NULL,
  kernel_output_feature_dimension = NULL, kernel_spatial_dimensions = NULL,
  output_batch_dimension = NULL, output_feature_dimension = NULL,
  output_spatial_dimensions = NULL, feature_group_count = NULL,
  batch_group_count = NULL, precision_config = NULL, dtype = NULL,
  output_types = NULL, dimension_numbers = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{lhs}{a tensor (not quantized per axis).}
\item{rhs}{a tensor (not quantized per axis).}
\item{padding}{a static rank-2 tensor of integers.}
\item{window_strides}{a vector of whole numbers.}
\item{lhs_dilation}{a vector of whole numbers.}
\item{rhs_dilation}{a vector of whole numbers.}
\item{window_reversal}{a logical vector.}
\item{input_batch_dimension}{an integer.}
\item{input_feature_dimension}{an integer.}
\item{input_spatial_dimensions}{a vector of whole numbers.}
\item{kernel_input_feature_dimension}{an integer.}
\item{kernel_output_feature_dimension}{an integer.}
\item{kernel_spatial_dimensions}{a vector of whole numbers.}
\item{output_batch_dimension}{an integer.}
\item{output_feature_dimension}{an integer.}
\item{output_spatial_dimensions}{a vector of whole numbers.}
\item{feature_group_count}{an integer; by default 1.}
\item{batch_group_count}{an integer; by default 1.}
\item{precision_config}{a list, each one of DEFAULT, HIGH, HIGHEST.}
\item{dtype}{the element type of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{dimension_numbers}{a named list of input_batch_dimension, input_feature_dimension, input_spatial_dimensions, kernel_input_feature_dimension, kernel_output_feature_dimension, kernel_spatial_dimensions, output_batch_dimension, output_feature_dimension, output_spatial_dimensions.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
