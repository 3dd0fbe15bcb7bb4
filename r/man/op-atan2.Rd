% Written by scripts/write_bindings.py from the op records.
\name{hlo_atan2}
\alias{hlo_atan2}
\title{The Op atan2}
\description{
Adds \code{stablehlo.atan2} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_atan2(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{lhs}{a tensor of floats, complex numbers or per-tensor quantized values.}
\item{rhs}{a tensor of floats, complex numbers or per-tensor quantized values.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
