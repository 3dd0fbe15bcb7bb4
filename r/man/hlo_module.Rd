\name{hlo_module}
\alias{hlo_module}
\alias{local_module}
\alias{.current_module}
\title{Build a Module}
\description{
Starts a module. The functions that are started while it is current join it, until the one called \code{main} returns.
That of \code{local_module} also stops being current when the calling R function ends.
}
\usage{
hlo_module()
local_module(envir = parent.frame())
.current_module()
}
\arguments{
\item{envir}{the frame at whose end the module stops being current.}
}
\value{A \code{Module}.}
\examples{
module <- hlo_module()
hlo_func("twice")
twice <- hlo_return(2 * hlo_input("x", "f32"))
hlo_func("main")
hlo_return(hlo_call(twice, hlo_input("x", "f32")))
canter_compile(module, entry = "twice")(4)
}
