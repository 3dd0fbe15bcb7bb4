% Written by scripts/write_bindings.py from the op records.
\name{hlo_complex}
\alias{hlo_complex}
\title{The Op complex}
\description{
Adds \code{stablehlo.complex} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_complex(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{lhs}{a tensor of floats.}
\item{rhs}{a tensor of floats.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
