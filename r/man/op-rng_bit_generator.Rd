% Written by scripts/write_bindings.py from the op records.
\name{hlo_rng_bit_generator}
\alias{hlo_rng_bit_generator}
\title{The Op rng_bit_generator}
\description{
Adds \code{stablehlo.rng_bit_generator} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_rng_bit_generator(
  initial_state, rng_algorithm = NULL, dtype = NULL, shape = NULL,
  output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{initial_state}{a tensor of integers or floats.}
\item{rng_algorithm}{one of DEFAULT, THREE_FRY, PHILOX; by default DEFAULT.}
\item{dtype}{the element type of the result.}
\item{shape}{the shape of the result.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result: output_state, output.}
