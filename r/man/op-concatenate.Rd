% Written by scripts/write_bindings.py from the op records.
\name{hlo_concatenate}
\alias{hlo_concatenate}
\title{The Op concatenate}
\description{
Adds \code{stablehlo.concatenate} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_concatenate(
  ..., dimension = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{...}{any number of arguments, each a tensor (not quantized per axis).}
\item{dimension}{an integer; by default 0.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
