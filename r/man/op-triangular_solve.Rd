% Written by scripts/write_bindings.py from the op records.
\name{hlo_triangular_solve}
\alias{hlo_triangular_solve}
\title{The Op triangular_solve}
\description{
Adds \code{stablehlo.triangular_solve} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_triangular_solve(
  a, b, left_side = NULL, lower = NULL, unit_diagonal = NULL,
  transpose_a = NULL, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{a}{a tensor of floats or complex numbers.}
\item{b}{a tensor of floats or complex numbers.}
\item{left_side}{true or false; by default true.}
\item{lower}{true or false; by default true.}
\item{unit_diagonal}{true or false; by default false.}
\item{transpose_a}{one of NO_TRANSPOSE, TRANSPOSE, ADJOINT; by default NO_TRANSPOSE.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
