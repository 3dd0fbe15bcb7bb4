% Written by scripts/write_bindings.py from the op records.
\name{hlo_torch_index_select}
\alias{hlo_torch_index_select}
\title{The Op torch_index_select}
\description{
Adds \code{stablehlo.torch_index_select} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_torch_index_select(
  operand, index, dim, batch_dims = NULL, shape = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{index}{a tensor (not quantized per axis).}
\item{dim}{an integer.}
\item{batch_dims}{an integer; by default 0.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
