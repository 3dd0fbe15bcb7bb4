% Written by scripts/write_bindings.py from the op records.
\name{hlo_sort}
\alias{hlo_sort}
\title{The Op sort}
\description{
Adds \code{stablehlo.sort} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_sort(
  ..., dimension = NULL, is_stable = NULL, comparator = NULL,
  simplify = FALSE, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{...}{any number of arguments, each a tensor (not quantized per axis).}
\item{dimension}{an integer; by default -1.}
\item{is_stable}{true or false; by default false.}
\item{comparator}{an R function or a \code{\link{Func}}; by default ascending by the first input, in total order.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
