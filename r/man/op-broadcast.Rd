% Written by scripts/write_bindings.py from the op records.
\name{hlo_broadcast}
\alias{hlo_broadcast}
\title{The Op broadcast}
\description{
Adds \code{stablehlo.broadcast} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_broadcast(
  operand, broadcast_sizes, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{broadcast_sizes}{a vector of whole numbers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
