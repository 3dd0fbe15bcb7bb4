% Written by scripts/write_bindings.py from the op records.
\name{hlo_dynamic_pad}
\alias{hlo_dynamic_pad}
\title{The Op dynamic_pad}
\description{
Adds \code{stablehlo.dynamic_pad} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_dynamic_pad(
  operand, padding_value, edge_padding_low, edge_padding_high,
  interior_padding, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{padding_value}{a rank-0 tensor (not quantized per axis).}
\item{edge_padding_low}{a static rank-1 tensor of integers or indexes.}
\item{edge_padding_high}{a static rank-1 tensor of integers or indexes.}
\item{interior_padding}{a static rank-1 tensor of integers or indexes.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
