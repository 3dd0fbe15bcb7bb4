% Written by scripts/write_bindings.py from the op records.
\name{hlo_dynamic_update_slice}
\alias{hlo_dynamic_update_slice}
\title{The Op dynamic_update_slice}
\description{
Adds \code{stablehlo.dynamic_update_slice} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_dynamic_update_slice(
  operand, update, ..., output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{update}{a tensor (not quantized per axis).}
\item{...}{any number of arguments, each a rank-0 tensor of integers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
