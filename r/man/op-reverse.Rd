% Written by scripts/write_bindings.py from the op records.
\name{hlo_reverse}
\alias{hlo_reverse}
\title{The Op reverse}
\description{
Adds \code{stablehlo.reverse} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_reverse(
  operand, dimensions, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{dimensions}{a vector of whole numbers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
