% Written by scripts/write_bindings.py from the op records.
\name{hlo_cbrt}
\alias{hlo_cbrt}
\alias{hlo_cosine}
\alias{hlo_exp2}
\alias{hlo_exponential}
\alias{hlo_exponential_minus_one}
\alias{hlo_log}
\alias{hlo_log2}
\alias{hlo_log_plus_one}
\alias{hlo_logistic}
\alias{hlo_rsqrt}
\alias{hlo_sine}
\alias{hlo_sqrt}
\alias{hlo_tan}
\alias{hlo_tanh}
\title{The Ops cbrt, cosine, exp2, exponential and Others}
\description{
Adds one of \code{stablehlo.cbrt}, \code{stablehlo.cosine},
\code{stablehlo.exp2}, \code{stablehlo.exponential},
\code{stablehlo.exponential_minus_one}, \code{stablehlo.log},
\code{stablehlo.log2}, \code{stablehlo.log_plus_one},
\code{stablehlo.logistic}, \code{stablehlo.rsqrt},
\code{stablehlo.sine}, \code{stablehlo.sqrt}, \code{stablehlo.tan},
\code{stablehlo.tanh} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_cbrt(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_cosine(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_exp2(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_exponential(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_exponential_minus_one(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_log(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_log2(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_log_plus_one(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_logistic(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_rsqrt(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_sine(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_sqrt(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_tan(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
hlo_tanh(
  operand, output_types = NULL, result_accuracy = NULL, attributes = NULL,
  func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats, complex numbers or per-tensor quantized values.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{result_accuracy}{a named list of atol, rtol, ulps, mode.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
