% Written by scripts/write_bindings.py from the op records.
\name{hlo_async_start}
\alias{hlo_async_start}
\title{The Op async_start}
\description{
Adds \code{stablehlo.async_start} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_async_start(
  operands = NULL, body, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operands}{a list, each a tensor (not quantized per axis).}
\item{body}{an R function or a \code{\link{Func}}.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
