% Written by scripts/write_bindings.py from the op records.
\name{hlo_fma}
\alias{hlo_fma}
\title{The Op fma}
\description{
Adds \code{stablehlo.fma} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_fma(a, b, c, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{a}{a tensor of floats.}
\item{b}{a tensor of floats.}
\item{c}{a tensor of floats.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
