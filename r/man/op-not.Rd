% Written by scripts/write_bindings.py from the op records.
\name{hlo_not}
\alias{hlo_not}
\title{The Op not}
\description{
Adds \code{stablehlo.not} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_not(operand, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{operand}{a tensor of booleans or integers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
