% Written by scripts/write_bindings.py from the op records.
\name{hlo_after_all}
\alias{hlo_after_all}
\title{The Op after_all}
\description{
Adds \code{stablehlo.after_all} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_after_all(..., output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{...}{any number of arguments, each a token.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
