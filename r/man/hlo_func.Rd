\name{hlo_func}
\alias{hlo_func}
\alias{local_func}
\alias{Func}
\alias{.current_func}
\alias{hlo_input}
\alias{hlo_return}
\alias{hlo_closure}
\title{Build a Function}
\description{
\code{hlo_func} starts a function, which is the current one until it returns or another is started. That of
\code{local_func} also stops being current when the calling R function ends. That of \code{Func} never is current, and
joins no module.

\code{hlo_input} adds an input, and \code{hlo_return} ends the function.

\code{hlo_closure} starts a region that uses values of the function around it, such as a branch of \code{\link{hlo_if}}.
The region is current as with \code{local_func}.
}
\usage{
hlo_func(id = "main")
local_func(id = "main", envir = parent.frame())
Func(id = "main")
.current_func()
hlo_input(name, dtype, shape = integer(), func = .current_func(), alias = NULL)
hlo_return(..., func = NULL)
hlo_closure(...)
}
\arguments{
\item{id}{the name of the function. It may be empty for one that is to become a region.}
\item{envir}{the frame at whose end the function stops being current.}
\item{name}{the name of the input, which may be empty. A name that is taken gets a suffix, with a warning.}
\item{dtype}{the element type, or a whole type such as \code{"tensor<?x2xf32>"} or a \code{\link{ValueType}}.}
\item{shape}{the sizes, with \code{NA} for a dynamic one.}
\item{func}{the function to add to. For \code{hlo_return} it is by default that of the values.}
\item{alias}{the position of a result that may reuse the input's memory. It has no effect, since a run never writes to
its arguments.}
\item{\dots}{values, or lists of them.}
}
\value{
\code{hlo_input} gives a \link[=FuncValue]{value}, and \code{hlo_closure} a list of its arguments as values of the region.
The others give a \code{Func}, which is a reference: it is not copied when it is assigned.
}
\examples{
func <- hlo_func()
flip <- hlo_input("flip", "bool")
x <- hlo_input("x", "f32", 3)
negated <- hlo_return(-hlo_closure(x)[[1]])
hlo_return(hlo_if(flip, negated, function() x))
}
