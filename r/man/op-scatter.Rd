% Written by scripts/write_bindings.py from the op records.
\name{hlo_scatter}
\alias{hlo_scatter}
\title{The Op scatter}
\description{
Adds \code{stablehlo.scatter} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_scatter(
  inputs = NULL, scatter_indices, updates = NULL,
  scatter_dimension_numbers = NULL, indices_are_sorted = NULL,
  unique_indices = NULL, update_computation, update_window_dims = NULL,
  inserted_window_dims = NULL, input_batching_dims = NULL,
  scatter_indices_batching_dims = NULL, scatter_dims_to_operand_dims = NULL,
  simplify = TRUE, index_vector_dim = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor (not quantized per axis).}
\item{scatter_indices}{a tensor of integers or indexes.}
\item{updates}{a list, each a tensor (not quantized per axis).}
\item{scatter_dimension_numbers}{a named list of update_window_dims, inserted_window_dims, input_batching_dims, scatter_indices_batching_dims, scatter_dims_to_operand_dims, index_vector_dim.}
\item{indices_are_sorted}{true or false; by default false.}
\item{unique_indices}{true or false; by default false.}
\item{update_computation}{an R function or a \code{\link{Func}}.}
\item{update_window_dims}{a vector of whole numbers.}
\item{inserted_window_dims}{a vector of whole numbers.}
\item{input_batching_dims}{a vector of whole numbers.}
\item{scatter_indices_batching_dims}{a vector of whole numbers.}
\item{scatter_dims_to_operand_dims}{a vector of whole numbers.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{index_vector_dim}{an integer; by default the last dimension of the indices.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
