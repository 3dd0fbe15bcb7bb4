% Written by scripts/write_bindings.py from the op records.
\name{hlo_einsum}
\alias{hlo_einsum}
\title{The Op einsum}
\description{
Adds \code{stablehlo.einsum} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_einsum(
  lhs, rhs, einsum_config, shape = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor (not quantized per axis).}
\item{rhs}{a tensor (not quantized per axis).}
\item{einsum_config}{a string.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
