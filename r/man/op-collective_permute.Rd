% Written by scripts/write_bindings.py from the op records.
\name{hlo_collective_permute}
\alias{hlo_collective_permute}
\title{The Op collective_permute}
\description{
Adds \code{stablehlo.collective_permute} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_collective_permute(
  operand, source_target_pairs, channel_id = NULL, output_types = NULL,
  channel_handle = NULL, channel_type = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{source_target_pairs}{a matrix of whole numbers, or a list of its rows.}
\item{channel_id}{an integer.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{channel_handle}{a named list of handle, type.}
\item{channel_type}{an integer; by default the one that the transfer needs.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
