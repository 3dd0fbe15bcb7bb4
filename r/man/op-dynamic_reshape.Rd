% Written by scripts/write_bindings.py from the op records.
\name{hlo_dynamic_reshape}
\alias{hlo_dynamic_reshape}
\title{The Op dynamic_reshape}
\description{
Adds \code{stablehlo.dynamic_reshape} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_dynamic_reshape(
  operand, output_shape, shape = NULL, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{output_shape}{a static rank-1 tensor of integers or indexes.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
