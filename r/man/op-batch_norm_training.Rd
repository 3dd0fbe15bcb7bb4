% Written by scripts/write_bindings.py from the op records.
\name{hlo_batch_norm_training}
\alias{hlo_batch_norm_training}
\title{The Op batch_norm_training}
\description{
Adds \code{stablehlo.batch_norm_training} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_batch_norm_training(
  operand, scale, offset, epsilon = NULL, feature_index, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats or per-tensor quantized values.}
\item{scale}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{offset}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{epsilon}{a number; by default 1e-5.}
\item{feature_index}{an integer.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result: output, batch_mean, batch_var.}
