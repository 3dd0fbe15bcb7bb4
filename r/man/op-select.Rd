% Written by scripts/write_bindings.py from the op records.
\name{hlo_select}
\alias{hlo_select}
\title{The Op select}
\description{
Adds \code{stablehlo.select} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_select(
  pred, on_true, on_false, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{pred}{a tensor of booleans.}
\item{on_true}{a tensor (not quantized per axis).}
\item{on_false}{a tensor (not quantized per axis).}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
