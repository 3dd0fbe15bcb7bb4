% Written by scripts/write_bindings.py from the op records.
\name{hlo_broadcast_compare}
\alias{hlo_broadcast_compare}
\title{The Op broadcast_compare}
\description{
Adds \code{chlo.broadcast_compare} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_broadcast_compare(
  lhs, rhs, broadcast_dimensions = NULL, comparison_direction,
  compare_type = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor.}
\item{rhs}{a tensor.}
\item{broadcast_dimensions}{a vector of whole numbers.}
\item{comparison_direction}{one of EQ, NE, GE, GT, LE, LT.}
\item{compare_type}{one of NOTYPE, FLOAT, TOTALORDER, SIGNED, UNSIGNED, WEAKORDER.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
