% Written by scripts/write_bindings.py from the op records.
\name{hlo_reduce}
\alias{hlo_reduce}
\title{The Op reduce}
\description{
Adds \code{stablehlo.reduce} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_reduce(
  inputs = NULL, init_values = NULL, dimensions, body, simplify = TRUE,
  output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor (not quantized per axis).}
\item{init_values}{a list, each a tensor (not quantized per axis).}
\item{dimensions}{a vector of whole numbers.}
\item{body}{an R function or a \code{\link{Func}}.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
