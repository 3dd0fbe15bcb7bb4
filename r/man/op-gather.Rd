% Written by scripts/write_bindings.py from the op records.
\name{hlo_gather}
\alias{hlo_gather}
\title{The Op gather}
\description{
Adds \code{stablehlo.gather} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_gather(
  operand, start_indices, gather_dimension_numbers = NULL, slice_sizes,
  indices_are_sorted = NULL, offset_dims = NULL, collapsed_slice_dims = NULL,
  operand_batching_dims = NULL, start_indices_batching_dims = NULL,
  start_index_map = NULL, index_vector_dim = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{start_indices}{a tensor of integers.}
\item{gather_dimension_numbers}{a named list of offset_dims, collapsed_slice_dims, operand_batching_dims, start_indices_batching_dims, start_index_map, index_vector_dim.}
\item{slice_sizes}{a vector of whole numbers.}
\item{indices_are_sorted}{true or false; by default false.}
\item{offset_dims}{a vector of whole numbers.}
\item{collapsed_slice_dims}{a vector of whole numbers.}
\item{operand_batching_dims}{a vector of whole numbers.}
\item{start_indices_batching_dims}{a vector of whole numbers.}
\item{start_index_map}{a vector of whole numbers.}
\item{index_vector_dim}{an integer; by default the last dimension of the indices.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
