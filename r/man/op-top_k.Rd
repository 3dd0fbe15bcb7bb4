% Written by scripts/write_bindings.py from the op records.
\name{hlo_top_k}
\alias{hlo_top_k}
\title{The Op top_k}
\description{
Adds \code{chlo.top_k} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_top_k(
  operand, k, is_stable = NULL, output_types = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{operand}{a tensor.}
\item{k}{an integer.}
\item{is_stable}{true or false; by default true.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result: values, indices.}
