% Written by scripts/write_bindings.py from the op records.
\name{hlo_case}
\alias{hlo_case}
\title{The Op case}
\description{
Adds \code{stablehlo.case} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_case(
  index, ..., simplify = TRUE, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{index}{a rank-0 tensor of signed integers.}
\item{...}{R functions or \code{\link{Func}}s.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
