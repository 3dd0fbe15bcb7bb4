% Written by scripts/write_bindings.py from the op records.
\name{hlo_reduce_window}
\alias{hlo_reduce_window}
\title{The Op reduce_window}
\description{
Adds \code{stablehlo.reduce_window} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_reduce_window(
  inputs = NULL, init_values = NULL, window_dimensions, window_strides = NULL,
  base_dilations = NULL, window_dilations = NULL, padding = NULL, body,
  simplify = TRUE, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{inputs}{a list, each a tensor (not quantized per axis).}
\item{init_values}{a list, each a tensor (not quantized per axis).}
\item{window_dimensions}{a vector of whole numbers.}
\item{window_strides}{a vector of whole numbers.}
\item{base_dilations}{a vector of whole numbers.}
\item{window_dilations}{a vector of whole numbers.}
\item{padding}{a matrix of whole numbers, or a list of its rows.}
\item{body}{an R function or a \code{\link{Func}}.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
