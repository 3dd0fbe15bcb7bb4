\name{canter_compile}
\alias{canter_compile}
\title{Compile a Program into an R Function}
\description{Compiles a function or a module for this CPU.}
\usage{
canter_compile(
  program, entry = NULL, parameters = NULL, engine = "fast", exact = FALSE,
  threads = NULL, seed = NULL, quantize_activations = FALSE, plugin = NULL
)
}
\arguments{
\item{program}{a \code{\link{Func}} that has returned, or a module.}
\item{entry}{the name of the function to run; by default \code{main}, or else the only one.}
\item{parameters}{the program's weights: a list of arrays, named by their keys, or the paths of archives. The name of a
path is its scope. Doubles are \code{"f32"} unless they are given as a \code{\link{canter_array}}.}
\item{engine}{\code{"fast"} for machine code, or \code{"reference"} for the interpreter.}
\item{exact}{whether to skip every rewrite that can change a bit of a result.}
\item{threads}{the number of threads; by default one for each CPU.}
\item{seed}{a whole number that makes the draws of \code{\link{hlo_rng}} repeatable.}
\item{quantize_activations}{whether a product with quantized weights may round its other operand to bytes.}
\item{plugin}{the path of a PJRT plugin to run on, in place of Canter's own engines.}
}
\value{
An R function. It takes an array for each input, by position or by name, and gives the result, or a list if there are
several. \code{\link{canter_array}} describes how they are converted. Tuples are flattened, a token is \code{NULL}, and a
quantized tensor is its storage. Ctrl-C stops a run, except on a plugin.
}
\examples{
func <- hlo_func()
x <- hlo_input("x", "f32", NA)
run <- canter_compile(hlo_return(exp(x) / sum(exp(x))))
run
run(x = 1:3)
}
