% Written by scripts/write_bindings.py from the op records.
\name{hlo_maximum}
\alias{hlo_maximum}
\alias{hlo_minimum}
\alias{hlo_multiply}
\title{The Ops maximum, minimum, multiply}
\description{
Adds one of \code{stablehlo.maximum}, \code{stablehlo.minimum},
\code{stablehlo.multiply} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_maximum(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_minimum(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_multiply(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{lhs}{a tensor (not quantized per axis).}
\item{rhs}{a tensor (not quantized per axis).}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
