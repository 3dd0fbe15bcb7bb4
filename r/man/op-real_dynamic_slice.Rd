% Written by scripts/write_bindings.py from the op records.
\name{hlo_real_dynamic_slice}
\alias{hlo_real_dynamic_slice}
\title{The Op real_dynamic_slice}
\description{
Adds \code{stablehlo.real_dynamic_slice} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_real_dynamic_slice(
  operand, start_indices, limit_indices, strides, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{start_indices}{a static rank-1 tensor of integers or indexes.}
\item{limit_indices}{a static rank-1 tensor of integers or indexes.}
\item{strides}{a static rank-1 tensor of integers or indexes.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
