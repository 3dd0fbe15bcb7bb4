\name{hlo_attribute}
\alias{hlo_attribute}
\alias{GatherDimensionNumbers}
\alias{ScatterDimensionNumbers}
\alias{ConvDimensionNumbers}
\alias{CustomOpBackendConfig}
\alias{BoolAttr}
\alias{StringAttr}
\alias{ScalarAttr}
\title{Structured Attributes}
\description{
The dimension numbers of \code{\link{hlo_gather}}, \code{\link{hlo_scatter}} and \code{\link{hlo_convolution}}, and the
configuration of \code{\link{hlo_custom_call}}. \code{hlo_attribute} gives any attribute by its text in MLIR.
}
\usage{
GatherDimensionNumbers(
  offset_dims, collapsed_slice_dims, operand_batching_dims = integer(),
  start_indices_batching_dims = integer(), start_index_map, index_vector_dim
)
ScatterDimensionNumbers(
  update_window_dims, inserted_window_dims, input_batching_dims = integer(),
  scatter_indices_batching_dims = integer(), scatter_dims_to_operand_dims,
  index_vector_dim
)
ConvDimensionNumbers(
  input_batch_dimension, input_feature_dimension, input_spatial_dimensions,
  kernel_input_feature_dimension, kernel_output_feature_dimension,
  kernel_spatial_dimensions, output_batch_dimension, output_feature_dimension,
  output_spatial_dimensions
)
CustomOpBackendConfig(items = list())
BoolAttr(name, value)
StringAttr(name, value)
ScalarAttr(name, value, dtype)
hlo_attribute(text)
}
\arguments{
\item{offset_dims, collapsed_slice_dims, operand_batching_dims, start_indices_batching_dims, start_index_map}{the axes of
a gather, as the StableHLO specification defines them.}
\item{update_window_dims, inserted_window_dims, input_batching_dims, scatter_indices_batching_dims,
scatter_dims_to_operand_dims}{those of a scatter.}
\item{index_vector_dim}{the axis of the indices along which one index lies.}
\item{input_batch_dimension, input_feature_dimension, input_spatial_dimensions}{the axes of a convolution's input.}
\item{kernel_input_feature_dimension, kernel_output_feature_dimension, kernel_spatial_dimensions}{those of its kernel.}
\item{output_batch_dimension, output_feature_dimension, output_spatial_dimensions}{those of its result.}
\item{items}{a list of what \code{BoolAttr}, \code{StringAttr} and \code{ScalarAttr} give.}
\item{name, value, dtype}{the name, the value and the element type of an entry.}
\item{text}{an attribute as MLIR spells it.}
}
\value{An argument for an op. All but \code{hlo_attribute} give a named list, which may as well be written by hand.}
\examples{
func <- hlo_func()
x <- hlo_input("x", "f32", c(2, 3))
columns <- GatherDimensionNumbers(0, 1, start_index_map = 1, index_vector_dim = 1)
hlo_return(hlo_gather(x, cbind(c(2, 0)), columns, slice_sizes = c(2, 1)))
}
