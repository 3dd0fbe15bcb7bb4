% Written by scripts/write_bindings.py from the op records.
\name{hlo_clamp}
\alias{hlo_clamp}
\title{The Op clamp}
\description{
Adds \code{stablehlo.clamp} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_clamp(
  min, operand, max, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{min}{a tensor (not quantized per axis).}
\item{operand}{a tensor (not quantized per axis).}
\item{max}{a tensor (not quantized per axis).}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
