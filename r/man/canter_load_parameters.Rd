\name{canter_load_parameters}
\alias{canter_load_parameters}
\alias{canter_save_parameters}
\title{Read and Write Archives of Weights}
\description{
Reads an \file{.irpa}, safetensors or GGUF archive into R, or writes one of the first two kinds, whole or not at all. To
run a program on an archive, give its path to \code{\link{canter_compile}}, which maps it without a copy.
}
\usage{
canter_load_parameters(path)
canter_save_parameters(parameters, path)
}
\arguments{
\item{path}{the name of a file.}
\item{parameters}{a named list of arrays. Doubles are stored as \code{"f32"} unless they are given as a
\code{\link{canter_array}}.}
}
\value{A named list of arrays; or the path, invisibly.}
\examples{
path <- canter_save_parameters(list(w = diag(2)), tempfile(fileext = ".safetensors"))
canter_load_parameters(path)
}
