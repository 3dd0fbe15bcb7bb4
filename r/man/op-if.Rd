% Written by scripts/write_bindings.py from the op records.
\name{hlo_if}
\alias{hlo_if}
\title{The Op if}
\description{
Adds \code{stablehlo.if} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_if(
  pred, true_branch, false_branch, simplify = TRUE, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{pred}{a rank-0 tensor of booleans.}
\item{true_branch}{an R function or a \code{\link{Func}}.}
\item{false_branch}{an R function or a \code{\link{Func}}.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
