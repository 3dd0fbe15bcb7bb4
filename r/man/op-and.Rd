% Written by scripts/write_bindings.py from the op records.
\name{hlo_and}
\alias{hlo_and}
\alias{hlo_or}
\alias{hlo_xor}
\title{The Ops and, or, xor}
\description{
Adds one of \code{stablehlo.and}, \code{stablehlo.or},
\code{stablehlo.xor} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_and(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_or(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_xor(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{lhs}{a tensor of booleans or integers.}
\item{rhs}{a tensor of booleans or integers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
