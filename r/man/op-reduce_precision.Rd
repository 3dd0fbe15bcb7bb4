% Written by scripts/write_bindings.py from the op records.
\name{hlo_reduce_precision}
\alias{hlo_reduce_precision}
\title{The Op reduce_precision}
\description{
Adds \code{stablehlo.reduce_precision} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_reduce_precision(
  operand, exponent_bits, mantissa_bits, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats or per-tensor quantized values.}
\item{exponent_bits}{an integer.}
\item{mantissa_bits}{an integer.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
