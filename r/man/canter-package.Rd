\name{canter-package}
\alias{canter-package}
\alias{canter}
\alias{canter_error}
\docType{package}
\title{Build, Compile and Run StableHLO Programs}
\description{
Start a function with \code{\link{hlo_func}}, add inputs and ops, and end it with \code{\link{hlo_return}}.
\code{\link{canter_compile}} turns it into an R function. \code{vignette("canter")} gives a tour.
}
\section{Ops}{
Each op of StableHLO and CHLO has a function, called \code{hlo_} and the op's name, with the argument names of the
specification. Axes and indices start at 0. A dtype is a name such as \code{"f32"}, \code{"ui8"}, \code{"bool"} or
\code{"complex<f32>"}, or a quantized type as MLIR spells it. In a shape, \code{NA} is a dynamic size.

A number or an array may stand for any operand. It takes the dtype of the values beside it.

A region is a \code{\link{Func}} that has returned, or an R function. That is called once, with a value for each of the
region's inputs, and returns a value or a list of values. It may use the values of the function around it.

An op goes into the function of its operands. An op without operands goes into \code{func}, or else into the current
function.
}
\section{Errors}{
A failure is a condition of class \code{canter_error}, and leaves the function that is being built as it was. Its
\code{call} is the caller's. The fields \code{op}, \code{constraint} (the specification's label), \code{operand} (the
argument at fault), \code{axis} and \code{hint} are \code{NULL} where they do not apply.
}
\examples{
func <- hlo_func()
x <- hlo_input("x", "f32", c(2, 3))
error <- tryCatch(hlo_transpose(x, c(1, 1)), canter_error = identity)
error$constraint
run <- canter_compile(hlo_return(hlo_reduce(x, 0, dimensions = 1, body = hlo_add)))
run(matrix(1:6, 2, 3))
}
