% Written by scripts/write_bindings.py from the op records.
\name{hlo_tuple}
\alias{hlo_tuple}
\title{The Op tuple}
\description{
Adds \code{stablehlo.tuple} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_tuple(..., output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{...}{any number of arguments, each a tensor, a token, a tuple or a buffer.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
