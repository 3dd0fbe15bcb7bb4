% Written by scripts/write_bindings.py from the op records.
\name{hlo_async_done}
\alias{hlo_async_done}
\title{The Op async_done}
\description{
Adds \code{stablehlo.async_done} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_async_done(operand, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{operand}{a future.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
