% Written by scripts/write_bindings.py from the op records.
\name{hlo_slice}
\alias{hlo_slice}
\title{The Op slice}
\description{
Adds \code{stablehlo.slice} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_slice(
  operand, start_indices, limit_indices, strides = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{start_indices}{a vector of whole numbers.}
\item{limit_indices}{a vector of whole numbers.}
\item{strides}{a vector of whole numbers; by default ones.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
