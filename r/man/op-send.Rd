% Written by scripts/write_bindings.py from the op records.
\name{hlo_send}
\alias{hlo_send}
\title{The Op send}
\description{
Adds \code{stablehlo.send} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_send(
  inputs = NULL, token, channel_id, channel_type = NULL,
  is_host_transfer = NULL, source_target_pairs = NULL, output_types = NULL,
  channel_handle = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor.}
\item{token}{a token.}
\item{channel_id}{an integer.}
\item{channel_type}{an integer; by default the one that the transfer needs.}
\item{is_host_transfer}{true or false; by default false.}
\item{source_target_pairs}{a matrix of whole numbers, or a list of its rows.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{channel_handle}{a named list of handle, type.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
