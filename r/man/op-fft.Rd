% Written by scripts/write_bindings.py from the op records.
\name{hlo_fft}
\alias{hlo_fft}
\title{The Op fft}
\description{
Adds \code{stablehlo.fft} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_fft(
  operand, fft_type, fft_length = NULL, output_types = NULL,
  attributes = NULL, func = NULL
)
}
\arguments{
\item{operand}{a tensor of floats or complex numbers.}
\item{fft_type}{one of FFT, IFFT, RFFT, IRFFT.}
\item{fft_length}{a vector of whole numbers; by default the size of the last dimension.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
