% Written by scripts/write_bindings.py from the op records.
\name{hlo_select_and_scatter}
\alias{hlo_select_and_scatter}
\title{The Op select_and_scatter}
\description{
Adds \code{stablehlo.select_and_scatter} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_select_and_scatter(
  operand, source, init_value, window_dimensions = NULL,
  window_strides = NULL, padding = NULL, select, scatter, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor (not quantized per axis).}
\item{source}{a tensor (not quantized per axis).}
\item{init_value}{a tensor (not quantized per axis).}
\item{window_dimensions}{a vector of whole numbers.}
\item{window_strides}{a vector of whole numbers.}
\item{padding}{a matrix of whole numbers, or a list of its rows.}
\item{select}{an R function or a \code{\link{Func}}.}
\item{scatter}{an R function or a \code{\link{Func}}.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
