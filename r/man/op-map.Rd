% Written by scripts/write_bindings.py from the op records.
\name{hlo_map}
\alias{hlo_map}
\title{The Op map}
\description{
Adds \code{stablehlo.map} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_map(
  inputs = NULL, dimensions = NULL, computation, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor (not quantized per axis).}
\item{dimensions}{a vector of whole numbers; by default all.}
\item{computation}{an R function or a \code{\link{Func}}.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
