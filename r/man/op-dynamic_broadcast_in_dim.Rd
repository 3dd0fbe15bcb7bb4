% Written by scripts/write_bindings.py from the op records.
\name{hlo_dynamic_broadcast_in_dim}
\alias{hlo_dynamic_broadcast_in_dim}
\title{The Op dynamic_broadcast_in_dim}
\description{
Adds \code{stablehlo.dynamic_broadcast_in_dim} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_dynamic_broadcast_in_dim(
  operand, output_dimensions, broadcast_dimensions = NULL,
  known_expanding_dimensions = NULL, known_nonexpanding_dimensions = NULL,
  shape = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{output_dimensions}{a static rank-1 tensor of integers or indexes.}
\item{broadcast_dimensions}{a vector of whole numbers; by default the last dimensions.}
\item{known_expanding_dimensions}{a vector of whole numbers.}
\item{known_nonexpanding_dimensions}{a vector of whole numbers.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
