\name{canter_load}
\alias{canter_load}
\alias{canter_parse}
\alias{canter_import_onnx}
\alias{canter_save}
\alias{canter_serialize}
\title{Read and Write Programs}
\description{
\code{canter_load} and \code{canter_parse} read and verify StableHLO text, bytecode or a portable artifact.
\code{canter_import_onnx} converts an ONNX model, as \code{canter_load} does for a name that ends in \file{.onnx}.

\code{canter_save} writes a file, whole or not at all: text if its name ends in \file{.mlir}, and else a portable
artifact. Use it in place of \code{\link{saveRDS}}, which loses the contents of a program.
}
\usage{
canter_load(path)
canter_parse(x)
canter_import_onnx(path, sizes = NULL)
canter_save(program, path, target = "current")
canter_serialize(program, target = "current")
}
\arguments{
\item{path}{the name of a file.}
\item{x}{lines of text, or a raw vector.}
\item{sizes}{a named vector that fixes symbolic sizes of the model's inputs. The others stay dynamic.}
\item{program}{a \code{\link{Func}} that has returned, or a module.}
\item{target}{a release of StableHLO such as \code{"1.0.0"}; or \code{"current"}, \code{"minimum"}, or \code{"oldest"} for
the first that can express the program.}
}
\value{
The readers give a module, for \code{\link{canter_compile}} or \code{\link{hlo_call}}. \code{canter_serialize} gives an
artifact as a raw vector, and \code{canter_save} its path, invisibly.
}
\examples{
func <- hlo_func()
artifact <- canter_serialize(hlo_return(-hlo_input("x", "f32")), "1.0.0")
canter_parse(artifact)
}
