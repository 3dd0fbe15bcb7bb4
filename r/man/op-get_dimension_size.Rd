% Written by scripts/write_bindings.py from the op records.
\name{hlo_get_dimension_size}
\alias{hlo_get_dimension_size}
\title{The Op get_dimension_size}
\description{
Adds \code{stablehlo.get_dimension_size} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_get_dimension_size(
  operand, dimension = NULL, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{dimension}{an integer; by default 0.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
