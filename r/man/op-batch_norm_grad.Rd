% Written by scripts/write_bindings.py from the op records.
\name{hlo_batch_norm_grad}
\alias{hlo_batch_norm_grad}
\title{The Op batch_norm_grad}
\description{
Adds \code{stablehlo.batch_norm_grad} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_batch_norm_grad(
  operand, scale, mean, variance, grad_output, epsilon = NULL, feature_index,
  output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats or per-tensor quantized values.}
\item{scale}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{mean}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{variance}{a rank-1 tensor of floats or per-tensor quantized values.}
\item{grad_output}{a tensor of floats or per-tensor quantized values.}
\item{epsilon}{a number; by default 1e-5.}
\item{feature_index}{an integer.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result: grad_operand, grad_scale, grad_offset.}
