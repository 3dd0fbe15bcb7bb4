% Written by scripts/write_bindings.py from the op records.
\name{hlo_broadcast_add}
\alias{hlo_broadcast_add}
\alias{hlo_broadcast_atan2}
\alias{hlo_broadcast_divide}
\alias{hlo_broadcast_maximum}
\alias{hlo_broadcast_minimum}
\alias{hlo_broadcast_multiply}
\alias{hlo_broadcast_next_after}
\alias{hlo_broadcast_polygamma}
\alias{hlo_broadcast_power}
\alias{hlo_broadcast_remainder}
\alias{hlo_broadcast_shift_left}
\alias{hlo_broadcast_shift_right_arithmetic}
\alias{hlo_broadcast_shift_right_logical}
\alias{hlo_broadcast_subtract}
\title{The Ops broadcast_add, broadcast_atan2, broadcast_divide, broadcast_maximum and Others}
\description{
Adds one of \code{chlo.broadcast_add}, \code{chlo.broadcast_atan2},
\code{chlo.broadcast_divide}, \code{chlo.broadcast_maximum},
\code{chlo.broadcast_minimum}, \code{chlo.broadcast_multiply},
\code{chlo.broadcast_next_after}, \code{chlo.broadcast_polygamma},
\code{chlo.broadcast_power}, \code{chlo.broadcast_remainder},
\code{chlo.broadcast_shift_left},
\code{chlo.broadcast_shift_right_arithmetic},
\code{chlo.broadcast_shift_right_logical},
\code{chlo.broadcast_subtract} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_broadcast_add(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_atan2(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_divide(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_maximum(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_minimum(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_multiply(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_next_after(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_polygamma(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_power(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_remainder(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_shift_left(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_shift_right_arithmetic(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_shift_right_logical(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
hlo_broadcast_subtract(
  lhs, rhs, broadcast_dimensions = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{lhs}{a tensor.}
\item{rhs}{a tensor.}
\item{broadcast_dimensions}{a vector of whole numbers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
