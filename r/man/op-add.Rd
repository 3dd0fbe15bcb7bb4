% Written by scripts/write_bindings.py from the op records.
\name{hlo_add}
\alias{hlo_add}
\title{The Op add}
\description{
Adds \code{stablehlo.add} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_add(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{lhs}{a tensor.}
\item{rhs}{a tensor.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
