% Written by scripts/write_bindings.py from the op records.
\name{hlo_ragged_dot}
\alias{hlo_ragged_dot}
\title{The Op ragged_dot}
\description{
Adds \code{chlo.ragged_dot} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_ragged_dot(
  lhs, rhs, group_sizes, lhs_batching_dimensions = NULL,
  rhs_batching_dimensions = NULL, lhs_contracting_dimensions = NULL,
  rhs_contracting_dimensions = NULL, lhs_ragged_dimensions = NULL,
  rhs_group_dimensions = NULL, precision_config = NULL, dtype = NULL,
  output_types = NULL, ragged_dot_dimension_numbers = NULL,
  batching_dims = NULL, contracting_dims = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{lhs}{a tensor.}
\item{rhs}{a tensor.}
\item{group_sizes}{a tensor of integers.}
\item{lhs_batching_dimensions}{a vector of whole numbers.}
\item{rhs_batching_dimensions}{a vector of whole numbers.}
\item{lhs_contracting_dimensions}{a vector of whole numbers.}
\item{rhs_contracting_dimensions}{a vector of whole numbers.}
\item{lhs_ragged_dimensions}{a vector of whole numbers.}
\item{rhs_group_dimensions}{a vector of whole numbers.}
\item{precision_config}{a list, each one of DEFAULT, HIGH, HIGHEST.}
\item{dtype}{the element type of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{ragged_dot_dimension_numbers}{a named list of lhs_batching_dimensions, rhs_batching_dimensions, lhs_contracting_dimensions, rhs_contracting_dimensions, lhs_ragged_dimensions, rhs_group_dimensions.}
\item{batching_dims}{two lists of dimensions, of lhs and of rhs.}
\item{contracting_dims}{two lists of dimensions, of lhs and of rhs.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
