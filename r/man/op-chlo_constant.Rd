% Written by scripts/write_bindings.py from the op records.
\name{hlo_chlo_constant}
\alias{hlo_chlo_constant}
\alias{hlo_constant}
\title{The Ops constant, constant}
\description{
Adds one of \code{chlo.constant}, \code{stablehlo.constant} to a
function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_chlo_constant(
  value, dtype = NULL, shape = NULL, output_types = NULL, attributes = NULL,
  func = NULL
)
hlo_constant(
  value, dtype = NULL, shape = NULL, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{value}{a number, a vector or an array.}
\item{dtype}{the element type of the result.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
