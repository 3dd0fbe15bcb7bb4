% Written by scripts/write_bindings.py from the op records.
\name{hlo_broadcast_complex}
\alias{hlo_broadcast_complex}
\alias{hlo_broadcast_zeta}
\title{The Ops broadcast_complex, broadcast_zeta}
\description{
Adds one of \code{chlo.broadcast_complex}, \code{chlo.broadcast_zeta}
to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_broadcast_complex(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_zeta(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor of floats.}
\item{rhs}{a tensor of floats.}
\item{broadcast_dimensions}{a vector of whole numbers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
