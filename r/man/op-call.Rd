% Written by scripts/write_bindings.py from the op records.
\name{hlo_call}
\alias{hlo_call}
\title{The Op call}
\description{
Adds \code{func.call} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_call(
  callee, ..., simplify = TRUE, output_types = NULL, arg_attrs = NULL,
  res_attrs = NULL, no_inline = NULL, attributes = NULL, func = NULL
)
}
\arguments{
\item{callee}{a function, or its name.}
\item{...}{any number of arguments, each any value.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{arg_attrs}{a list, each a named list.}
\item{res_attrs}{a list, each a named list.}
\item{no_inline}{true or false; by default false.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
