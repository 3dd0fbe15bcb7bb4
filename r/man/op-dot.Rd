% Written by scripts/write_bindings.py from the op records.
\name{hlo_dot}
\alias{hlo_dot}
\title{The Op dot}
\description{
Adds \code{stablehlo.dot} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_dot(
  lhs, rhs, precision_config = NULL, dtype = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor (not quantized per axis).}
\item{rhs}{a tensor.}
\item{precision_config}{a list, each one of DEFAULT, HIGH, HIGHEST.}
\item{dtype}{the element type of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
