% Written by scripts/write_bindings.py from the op records.
\name{hlo_infeed}
\alias{hlo_infeed}
\title{The Op infeed}
\description{
Adds \code{stablehlo.infeed} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_infeed(
  token, infeed_config = NULL, layout = NULL, output_types, simplify = TRUE,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{token}{a token.}
\item{infeed_config}{a string.}
\item{layout}{a list, each any attribute.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
