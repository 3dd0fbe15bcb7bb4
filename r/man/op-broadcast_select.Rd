% Written by scripts/write_bindings.py from the op records.
\name{hlo_broadcast_select}
\alias{hlo_broadcast_select}
\title{The Op broadcast_select}
\description{
Adds \code{chlo.broadcast_select} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_broadcast_select(
  pred, on_true, on_false, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{pred}{a tensor of booleans.}
\item{on_true}{a tensor.}
\item{on_false}{a tensor.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
