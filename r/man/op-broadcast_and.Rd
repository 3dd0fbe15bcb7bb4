% Written by scripts/write_bindings.py from the op records.
\name{hlo_broadcast_and}
\alias{hlo_broadcast_and}
\alias{hlo_broadcast_or}
\alias{hlo_broadcast_xor}
\title{The Ops broadcast_and, broadcast_or, broadcast_xor}
\description{
Adds one of \code{chlo.broadcast_and}, \code{chlo.broadcast_or},
\code{chlo.broadcast_xor} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_broadcast_and(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_or(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_xor(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor of booleans or integers.}
\item{rhs}{a tensor of booleans or integers.}
\item{broadcast_dimensions}{a vector of whole numbers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
