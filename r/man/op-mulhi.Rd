% Written by scripts/write_bindings.py from the op records.
\name{hlo_mulhi}
\alias{hlo_mulhi}
\alias{hlo_shift_left}
\alias{hlo_shift_right_arithmetic}
\alias{hlo_shift_right_logical}
\title{The Ops mulhi, shift_left, shift_right_arithmetic, shift_right_logical}
\description{
Adds one of \code{chlo.mulhi}, \code{stablehlo.shift_left},
\code{stablehlo.shift_right_arithmetic},
\code{stablehlo.shift_right_logical} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_mulhi(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_shift_left(lhs, rhs, output_types = NULL, attributes = NULL, func = NULL)
hlo_shift_right_arithmetic(
  lhs, rhs, output_types = NULL, attributes = NULL, func = NULL
)
hlo_shift_right_logical(
  lhs, rhs, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor of integers.}
\item{rhs}{a tensor of integers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
