% Written by scripts/write_bindings.py from the op records.
\name{hlo_batch_norm_inference}
\alias{hlo_batch_norm_inference}
\title{The Op batch_norm_inference}
\description{
Adds \code{stablehlo.batch_norm_inference} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_batch_norm_inference(
  operand, scale, offset, mean, variance, epsilon = NULL, feature_index,
  output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats or per-tensor quantized values.}
\item{scale}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{offset}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{mean}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{variance}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{epsilon}{a number; by default 1e-5.}
\item{feature_index}{an integer.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
