% Written by scripts/write_bindings.py from the op records.
\name{hlo_ceil}
\alias{hlo_ceil}
\alias{hlo_floor}
\alias{hlo_round_nearest_afz}
\alias{hlo_round_nearest_even}
\title{The Ops ceil, floor, round_nearest_afz, round_nearest_even}
\description{
Adds one of \code{stablehlo.ceil}, \code{stablehlo.floor},
\code{stablehlo.round_nearest_afz},
\code{stablehlo.round_nearest_even} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_ceil(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_floor(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_round_nearest_afz(
  operand, output_types = NULL, attributes = NULL, func = NULL
)
hlo_round_nearest_even(
  operand, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats or per-tensor quantized values.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
