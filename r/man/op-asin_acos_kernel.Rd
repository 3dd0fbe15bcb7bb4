% Written by scripts/write_bindings.py from the op records.
\name{hlo_asin_acos_kernel}
\alias{hlo_asin_acos_kernel}
\title{The Op _asin_acos_kernel}
\description{
Adds \code{chlo._asin_acos_kernel} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_asin_acos_kernel(
  operand, output_types = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of complex numbers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
