\name{FuncValue}
\alias{FuncValue}
\alias{Ops.FuncValue}
\alias{\%*\%,FuncValue,ANY-method}
\alias{\%*\%,ANY,FuncValue-method}
\alias{\%*\%,FuncValue,FuncValue-method}
\alias{show,FuncValue-method}
\title{Values and Their Operators}
\description{
A value is an input of a function or a result of an op. It has a \code{\link{shape}} and a \code{\link{dtype}}, and holds
no numbers. \code{dim} and \code{length} work on it.
\code{x$func} is its function, and \code{c} makes a list of values.
}
\details{
These add ops, and mean what they do on R's arrays:
\itemize{
\item the arithmetic, comparison and logical operators, and \code{\%*\%} on vectors and matrices;
\item \code{abs}, \code{sign}, \code{sqrt}, \code{floor}, \code{ceiling}, \code{round}, \code{exp}, \code{expm1},
\code{log}, \code{log1p}, \code{lgamma}, \code{digamma}, and the trigonometric and hyperbolic functions;
\item \code{sum}, \code{prod}, \code{max}, \code{min}, \code{mean}, \code{any} and \code{all}, over all axes;
\item \code{is.na}, \code{t}, and \code{aperm}, whose axes start at 1.
}
Both operands must have one dtype, which the result keeps. So \code{/} refuses integers; use \code{\%/\%}.
Arithmetic counts booleans as \code{"i32"}, as R counts them as integers.

An operand of lower rank is matched with the first axes of the other, as a vector is with the rows of a matrix in R.
Sizes of 1 are repeated, and nothing else is recycled. A product with a vector has no axis for that vector.
}
\examples{
func <- hlo_func()
x <- hlo_input("x", "f64", c(2, 3))
run <- canter_compile(hlo_return((x - mean(x)) \%*\% t(x) / c(1, 10)))
run(matrix(1:6, 2, 3))
}
