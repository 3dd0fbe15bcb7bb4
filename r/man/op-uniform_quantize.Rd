% Written by scripts/write_bindings.py from the op records.
\name{hlo_uniform_quantize}
\alias{hlo_uniform_quantize}
\title{The Op uniform_quantize}
\description{
Adds \code{stablehlo.uniform_quantize} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_uniform_quantize(
  operand, dtype = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats or quantized values.}
\item{dtype}{the element type of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
