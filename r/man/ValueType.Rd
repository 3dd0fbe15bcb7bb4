\name{ValueType}
\alias{ValueType}
\alias{shape}
\alias{dtype}
\alias{repr}
\alias{format_double}
\title{Types and Text}
\description{
\code{ValueType} makes a type, such as one for an op's \code{output_types}. \code{shape} and \code{dtype} describe a type,
a value or a \code{\link{canter_array}}. \code{repr} gives the text of a type, a function or a module, and
\code{format_double} that of numbers, as MLIR spells them.
}
\usage{
ValueType(type, shape = NULL)
shape(x, ...)
dtype(x, ...)
repr(x, ...)
format_double(x, precision = 64)
}
\arguments{
\item{type}{an element type, or a whole type such as \code{"token"}.}
\item{shape}{the sizes, with \code{NA} for a dynamic one.}
\item{x}{the object to describe.}
\item{precision}{the width of the float type, 32 or 64.}
\item{\dots}{not used.}
}
\value{A \code{ValueType}, a vector of sizes, or text.}
\examples{
repr(ValueType("bool", c(NA, 2)))
format_double(c(0.1, Inf), 32)
}
