% Written by scripts/write_bindings.py from the op records.
\name{hlo_broadcast_in_dim}
\alias{hlo_broadcast_in_dim}
\title{The Op broadcast_in_dim}
\description{
Adds \code{stablehlo.broadcast_in_dim} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_broadcast_in_dim(
  operand, broadcast_dimensions = NULL, shape = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{broadcast_dimensions}{a vector of whole numbers; by default the last dimensions.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
