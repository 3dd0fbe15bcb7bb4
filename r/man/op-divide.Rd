% Written by scripts/write_bindings.py from the op records.
\name{hlo_divide}
\alias{hlo_divide}
\alias{hlo_power}
\alias{hlo_remainder}
\alias{hlo_subtract}
\title{The Ops divide, power, remainder, subtract}
\description{
Adds one of \code{stablehlo.divide}, \code{stablehlo.power},
\code{stablehlo.remainder}, \code{stablehlo.subtract} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_divide(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_power(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_remainder(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_subtract(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{lhs}{a tensor of integers, floats, complex numbers or per-tensor quantized values.}
\item{rhs}{a tensor of integers, floats, complex numbers or per-tensor quantized values.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
