% Written by scripts/write_bindings.py from the op records.
\name{hlo_next_after}
\alias{hlo_next_after}
\title{The Op next_after}
\description{
Adds \code{chlo.next_after} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_next_after(x, y, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{x}{a tensor of floats.}
\item{y}{a tensor of floats.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
