\name{hlo_tensor}
\alias{hlo_tensor}
\alias{hlo_scalar}
\alias{hlo_empty}
\alias{hlo_parameter}
\title{Constants and Weights}
\description{
\code{hlo_scalar}, \code{hlo_tensor} and \code{hlo_empty} add a constant, which is converted as by
\code{\link{canter_array}}. \code{hlo_parameter} adds a weight whose numbers are given to \code{\link{canter_compile}}.
}
\usage{
hlo_scalar(value, dtype = NULL, func = NULL)
hlo_tensor(value, dtype = NULL, shape = NULL, func = NULL)
hlo_empty(dtype, shape, func = NULL)
hlo_parameter(key, dtype, shape = integer(), scope = "model", func = NULL)
}
\arguments{
\item{value}{a number, a vector or an array.}
\item{dtype}{the element type. By default doubles are \code{"f32"} and integers \code{"i32"}.}
\item{shape}{the sizes. One number fills them, and more are laid out as by \code{\link{array}}.}
\item{key, scope}{the name of the weight, and that of the archive which holds it.}
\item{func}{the function to add to; by default the current one.}
}
\value{A \link[=FuncValue]{value}.}
\examples{
func <- hlo_func()
hlo_return(hlo_tensor(1:6, "f32", c(2, 3)) * hlo_parameter("gain", "f32"))
canter_compile(func, parameters = list(gain = 10))()
}
