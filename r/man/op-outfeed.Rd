% Written by scripts/write_bindings.py from the op records.
\name{hlo_outfeed}
\alias{hlo_outfeed}
\title{The Op outfeed}
\description{
Adds \code{stablehlo.outfeed} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_outfeed(
  inputs = NULL, token, outfeed_config = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor.}
\item{token}{a token.}
\item{outfeed_config}{a string.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
