% Written by scripts/write_bindings.py from the op records.
\name{hlo_iota}
\alias{hlo_iota}
\title{The Op iota}
\description{
Adds \code{stablehlo.iota} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_iota(
  iota_dimension = NULL, dtype = NULL, shape = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{iota_dimension}{an integer; by default 0.}
\item{dtype}{the element type of the result.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
