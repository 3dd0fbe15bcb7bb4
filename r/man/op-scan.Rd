% Written by scripts/write_bindings.py from the op records.
\name{hlo_scan}
\alias{hlo_scan}
\title{The Op scan}
\description{
Adds \code{chlo.scan} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_scan(
  inputs = NULL, inits = NULL, dimension = NULL, scan_dim_size = NULL,
  is_reverse = NULL, is_associative = NULL, body, simplify = TRUE,
  output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor.}
\item{inits}{a list, each a tensor.}
\item{dimension}{an integer; by default 0.}
\item{scan_dim_size}{an integer.}
\item{is_reverse}{true or false; by default false.}
\item{is_associative}{true or false.}
\item{body}{an R function or a \code{\link{Func}}.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
