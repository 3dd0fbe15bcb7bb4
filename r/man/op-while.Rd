% Written by scripts/write_bindings.py from the op records.
\name{hlo_while}
\alias{hlo_while}
\title{The Op while}
\description{
Adds \code{stablehlo.while} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_while(
  ..., cond, body, simplify = TRUE, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{...}{any number of arguments, each a tensor, a token or a buffer.}
\item{cond}{an R function or a \code{\link{Func}}.}
\item{body}{an R function or a \code{\link{Func}}.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
