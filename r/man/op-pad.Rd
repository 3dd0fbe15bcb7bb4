% Written by scripts/write_bindings.py from the op records.
\name{hlo_pad}
\alias{hlo_pad}
\title{The Op pad}
\description{
Adds \code{stablehlo.pad} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_pad(
  operand, padding_value, edge_padding_low = NULL, edge_padding_high = NULL,
  interior_padding = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{padding_value}{a rank-0 tensor (not quantized per axis).}
\item{edge_padding_low}{a vector of whole numbers; by default zeros.}
\item{edge_padding_high}{a vector of whole numbers; by default zeros.}
\item{interior_padding}{a vector of whole numbers; by default zeros.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
