% Written by scripts/write_bindings.py from the op records.
\name{hlo_uniform_dequantize}
\alias{hlo_uniform_dequantize}
\title{The Op uniform_dequantize}
\description{
Adds \code{stablehlo.uniform_dequantize} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_uniform_dequantize(
  operand, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of quantized values.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
