% Written by scripts/write_bindings.py from the op records.
\name{hlo_all_reduce}
\alias{hlo_all_reduce}
\title{The Op all_reduce}
\description{
Adds \code{stablehlo.all_reduce} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_all_reduce(
  operands = NULL, replica_groups = NULL, channel_id = NULL,
  use_global_device_ids = NULL, computation, simplify = TRUE,
  output_types = NULL, channel_handle = NULL, channel_type = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operands}{a list, each a tensor (not quantized per axis).}
\item{replica_groups}{a matrix of whole numbers, or a list of its rows; by default one group of all.}
\item{channel_id}{an integer.}
\item{use_global_device_ids}{true or false; by default false.}
\item{computation}{an R function or a \code{\link{Func}}.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{channel_handle}{a named list of handle, type.}
\item{channel_type}{an integer; by default the one that the transfer needs.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
