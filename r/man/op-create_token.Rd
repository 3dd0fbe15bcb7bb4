% Written by scripts/write_bindings.py from the op records.
\name{hlo_create_token}
\alias{hlo_create_token}
\alias{hlo_partition_id}
\alias{hlo_replica_id}
\title{The Ops create_token, partition_id, replica_id}
\description{
Adds one of \code{stablehlo.create_token},
\code{stablehlo.partition_id}, \code{stablehlo.replica_id} to a
function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_create_token(output_types = NULL, attributes = NULL, func = NULL)
hlo_partition_id(output_types = NULL, attributes = NULL, func = NULL)
hlo_replica_id(output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
