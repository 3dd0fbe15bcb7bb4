% Written by scripts/write_bindings.py from the op records.
\name{hlo_cross_replica_sum}
\alias{hlo_cross_replica_sum}
\title{The Op cross_replica_sum}
\description{
Adds \code{stablehlo.cross-replica-sum} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_cross_replica_sum(
  operand, replica_groups = NULL, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{replica_groups}{a matrix of whole numbers, or a list of its rows; by default one group of all.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
