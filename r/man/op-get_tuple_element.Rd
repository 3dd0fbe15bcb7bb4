% Written by scripts/write_bindings.py from the op records.
\name{hlo_get_tuple_element}
\alias{hlo_get_tuple_element}
\title{The Op get_tuple_element}
\description{
Adds \code{stablehlo.get_tuple_element} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_get_tuple_element(
  operand, index, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tuple.}
\item{index}{an integer.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
