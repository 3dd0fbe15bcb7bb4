\name{canter_array}
\alias{canter_array}
\title{Convert an Array to a Dtype}
\description{
Converts an array as the arguments of a run and constants are converted. Use it to give a weight a dtype, or to convert
an argument once for many runs. \code{as.array} converts it back, as results are.
}
\usage{
canter_array(x, dtype = NULL, shape = NULL)
}
\arguments{
\item{x}{a logical, integer, double or complex vector or array.}
\item{dtype}{the element type; by default \code{"bool"}, \code{"i32"}, \code{"f32"} or \code{"complex<f32>"}.}
\item{shape}{the sizes, in which \code{x} is laid out as by \code{\link{array}}; by default its own.}
}
\details{
\code{x[i, j]} in R is the element at \code{i - 1}, \code{j - 1} in a program. Floats round to nearest. It is an error if
an element is \code{NA} or beyond the range of the dtype, or if an integer type cannot hold it exactly.

Booleans come back as logicals, complex numbers as complex, and integers of up to 32 bits as integers. Floats,
\code{"ui32"}, \code{"i64"} and \code{"ui64"} come back as doubles. It is an error if a double cannot hold such an integer
exactly, or if an \code{"i32"} is \eqn{-2^{31}}{-2^31}, which R would take for \code{NA}.
}
\value{A \code{canter_array}.}
\examples{
canter_array(c(pi, 1000.1), "f16")
try(canter_array(300, "ui8"))
}
