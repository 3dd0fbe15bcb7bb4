% Written by scripts/write_bindings.py from the op records.
\name{hlo_constant_like}
\alias{hlo_constant_like}
\title{The Op constant_like}
\description{
Adds \code{chlo.constant_like} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_constant_like(
  operand, value, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{value}{a number.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
