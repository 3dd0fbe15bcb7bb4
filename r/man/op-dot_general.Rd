% Written by scripts/write_bindings.py from the op records.
\name{hlo_dot_general}
\alias{hlo_dot_general}
\title{The Op dot_general}
\description{
Adds \code{stablehlo.dot_general} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_dot_general(
  lhs, rhs, contracting_dims = NULL, batching_dims = NULL,
  precision_config = NULL, lhs_batching_dimensions = NULL,
  rhs_batching_dimensions = NULL, lhs_contracting_dimensions = NULL,
  rhs_contracting_dimensions = NULL, lhs_precision_type = NULL,
  rhs_precision_type = NULL, accumulation_type = NULL,
  lhs_component_count = NULL, rhs_component_count = NULL,
  num_primitive_operations = NULL, allow_imprecise_accumulation = NULL,
  dtype = NULL, output_types = NULL, ext_operands = NULL,
  dot_dimension_numbers = NULL, algorithm = NULL, block_scaling_config = NULL,
  sparsity_config = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor (not quantized per axis).}
\item{rhs}{a tensor.}
\item{contracting_dims}{two lists of dimensions, of lhs and of rhs.}
\item{batching_dims}{two lists of dimensions, of lhs and of rhs.}
\item{precision_config}{a list, each one of DEFAULT, HIGH, HIGHEST.}
\item{lhs_batching_dimensions}{a vector of whole numbers.}
\item{rhs_batching_dimensions}{a vector of whole numbers.}
\item{lhs_contracting_dimensions}{a vector of whole numbers.}
\item{rhs_contracting_dimensions}{a vector of whole numbers.}
\item{lhs_precision_type}{an element type.}
\item{rhs_precision_type}{an element type.}
\item{accumulation_type}{an element type.}
\item{lhs_component_count}{an integer; by default 1.}
\item{rhs_component_count}{an integer; by default 1.}
\item{num_primitive_operations}{an integer; by default 1.}
\item{allow_imprecise_accumulation}{true or false; by default false.}
\item{dtype}{the element type of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{ext_operands}{a list, each a tensor (not quantized per axis).}
\item{dot_dimension_numbers}{a named list of lhs_batching_dimensions, rhs_batching_dimensions, lhs_contracting_dimensions, rhs_contracting_dimensions.}
\item{algorithm}{a named list of lhs_precision_type, rhs_precision_type, accumulation_type, lhs_component_count, rhs_component_count, num_primitive_operations, allow_imprecise_accumulation.}
\item{block_scaling_config}{a named list of lhs, rhs.}
\item{sparsity_config}{a named list of lhs, rhs.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
