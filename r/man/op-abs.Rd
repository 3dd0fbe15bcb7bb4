% Written by scripts/write_bindings.py from the op records.
\name{hlo_abs}
\alias{hlo_abs}
\alias{hlo_sign}
\title{The Ops abs, sign}
\description{
Adds one of \code{stablehlo.abs}, \code{stablehlo.sign} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_abs(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_sign(operand, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{operand}{a tensor of signed integers, floats, complex numbers or per-tensor quantized values.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
