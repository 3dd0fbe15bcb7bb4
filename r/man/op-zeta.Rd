% Written by scripts/write_bindings.py from the op records.
\name{hlo_zeta}
\alias{hlo_zeta}
\title{The Op zeta}
\description{
Adds \code{chlo.zeta} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_zeta(x, q, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{x}{a tensor of floats.}
\item{q}{a tensor of floats.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
