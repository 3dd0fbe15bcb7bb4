% Written by scripts/write_bindings.py from the op records.
\name{hlo_cholesky}
\alias{hlo_cholesky}
\title{The Op cholesky}
\description{
Adds \code{stablehlo.cholesky} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_cholesky(
  operand, lower = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats, complex numbers or per-tensor quantized values.}
\item{lower}{true or false; by default false.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
