% Written by scripts/write_bindings.py from the op records.
\name{hlo_rng}
\alias{hlo_rng}
\title{The Op rng}
\description{
Adds \code{stablehlo.rng} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_rng(
  a, b, shape, rng_distribution = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{a}{a rank-0 tensor of booleans, integers or floats.}
\item{b}{a rank-0 tensor of booleans, integers or floats.}
\item{shape}{a static rank-1 tensor of integers or indexes.}
\item{rng_distribution}{one of UNIFORM, NORMAL; by default UNIFORM.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
