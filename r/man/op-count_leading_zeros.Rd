% Written by scripts/write_bindings.py from the op records.
\name{hlo_count_leading_zeros}
\alias{hlo_count_leading_zeros}
\alias{hlo_popcnt}
\title{The Ops count_leading_zeros, popcnt}
\description{
Adds one of \code{stablehlo.count_leading_zeros},
\code{stablehlo.popcnt} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_count_leading_zeros(
  operand, output_types = NULL, attributes = NULL, func = NULL
)
hlo_popcnt(operand, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{operand}{a tensor of integers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
