% Written by scripts/write_bindings.py from the op records.
\name{hlo_composite}
\alias{hlo_composite}
\title{The Op composite}
\description{
Adds \code{stablehlo.composite} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_composite(
  inputs = NULL, name, composite_attributes = NULL, decomposition,
  version = NULL, composite_regions = NULL, simplify = TRUE,
  output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor, a token or a tuple.}
\item{name}{a string.}
\item{composite_attributes}{a named list.}
\item{decomposition}{a function, or its name.}
\item{version}{an integer; by default 0.}
\item{composite_regions}{R functions or \code{\link{Func}}s; by default none.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
