% Written by scripts/write_bindings.py from the op records.
\name{hlo_acos}
\alias{hlo_acos}
\alias{hlo_acosh}
\alias{hlo_asin}
\alias{hlo_asinh}
\alias{hlo_atan}
\alias{hlo_atanh}
\alias{hlo_bessel_i1e}
\alias{hlo_chlo_tan}
\alias{hlo_conj}
\alias{hlo_cosh}
\alias{hlo_imag}
\alias{hlo_real}
\alias{hlo_sinh}
\alias{hlo_square}
\title{The Ops acos, acosh, asin, asinh and Others}
\description{
Adds one of \code{chlo.acos}, \code{chlo.acosh}, \code{chlo.asin},
\code{chlo.asinh}, \code{chlo.atan}, \code{chlo.atanh},
\code{chlo.bessel_i1e}, \code{chlo.tan}, \code{chlo.conj},
\code{chlo.cosh}, \code{stablehlo.imag}, \code{stablehlo.real},
\code{chlo.sinh}, \code{chlo.square} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_acos(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_acosh(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_asin(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_asinh(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_atan(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_atanh(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_bessel_i1e(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_chlo_tan(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_conj(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_cosh(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_imag(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_real(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_sinh(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_square(operand, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{operand}{a tensor of floats or complex numbers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
