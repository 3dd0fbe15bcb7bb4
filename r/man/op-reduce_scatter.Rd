% Written by scripts/write_bindings.py from the op records.
\name{hlo_reduce_scatter}
\alias{hlo_reduce_scatter}
\title{The Op reduce_scatter}
\description{
Adds \code{stablehlo.reduce_scatter} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_reduce_scatter(
  operand, scatter_dimension, replica_groups = NULL, channel_id = NULL,
  use_global_device_ids = NULL, computation, output_types = NULL,
  channel_handle = NULL, channel_type = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{scatter_dimension}{an integer.}
\item{replica_groups}{a matrix of whole numbers, or a list of its rows; by default one group of all.}
\item{channel_id}{an integer.}
\item{use_global_device_ids}{true or false; by default false.}
\item{computation}{an R function or a \code{\link{Func}}.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{channel_handle}{a named list of handle, type.}
\item{channel_type}{an integer; by default the one that the transfer needs.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
