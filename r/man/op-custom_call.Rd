% Written by scripts/write_bindings.py from the op records.
\name{hlo_custom_call}
\alias{hlo_custom_call}
\title{The Op custom_call}
\description{
Adds \code{stablehlo.custom_call} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_custom_call(
  ..., call_target_name, has_side_effect = NULL, backend_config = NULL,
  api_version = NULL, called_computations = NULL, operand_layouts = NULL,
  result_layouts = NULL, output_operand_aliases = NULL, result_tilings = NULL,
  output_types = NULL, simplify = TRUE, attributes = NULL, func = NULL
)
}
\arguments{
\item{...}{any number of arguments, each a tensor, a token, a tuple, a future or a buffer.}
\item{call_target_name}{a string.}
\item{has_side_effect}{true or false; by default false.}
\item{backend_config}{any attribute.}
\item{api_version}{an integer; by default 1.}
\item{called_computations}{a list, each a function, or its name.}
\item{operand_layouts}{a list, each a list of integers.}
\item{result_layouts}{a list, each a list of integers.}
\item{output_operand_aliases}{a list, each a named list of output_tuple_indices, operand_index, operand_tuple_indices.}
\item{result_tilings}{a list, each a list, each a list of integers.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{simplify}{whether to give a single result as a value, not as a list.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A list with a \link[=FuncValue]{value} for each result, or the only one if it is simplified.}
