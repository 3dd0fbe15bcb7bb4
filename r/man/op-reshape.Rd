% Written by scripts/write_bindings.py from the op records.
\name{hlo_reshape}
\alias{hlo_reshape}
\title{The Op reshape}
\description{
Adds \code{stablehlo.reshape} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_reshape(
  operand, shape = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
