% Written by scripts/write_bindings.py from the op records.
\name{hlo_is_finite}
\alias{hlo_is_finite}
\title{The Op is_finite}
\description{
Adds \code{stablehlo.is_finite} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_is_finite(operand, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{operand}{a tensor of floats or per-tensor quantized values.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
