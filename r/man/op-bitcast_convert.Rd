% Written by scripts/write_bindings.py from the op records.
\name{hlo_bitcast_convert}
\alias{hlo_bitcast_convert}
\title{The Op bitcast_convert}
\description{
Adds \code{stablehlo.bitcast_convert} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_bitcast_convert(
  operand, dtype = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{dtype}{the element type of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
