% Written by scripts/write_bindings.py from the op records.
\name{hlo_polygamma}
\alias{hlo_polygamma}
\title{The Op polygamma}
\description{
Adds \code{chlo.polygamma} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_polygamma(n, x, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{n}{a tensor of floats.}
\item{x}{a tensor of floats.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
