% Written by scripts/write_bindings.py from the op records.
\name{hlo_digamma}
\alias{hlo_digamma}
\alias{hlo_erf}
\alias{hlo_erf_inv}
\alias{hlo_erfc}
\alias{hlo_is_inf}
\alias{hlo_is_neg_inf}
\alias{hlo_is_pos_inf}
\alias{hlo_lgamma}
\title{The Ops digamma, erf, erf_inv, erfc and Others}
\description{
Adds one of \code{chlo.digamma}, \code{chlo.erf}, \code{chlo.erf_inv},
\code{chlo.erfc}, \code{chlo.is_inf}, \code{chlo.is_neg_inf},
\code{chlo.is_pos_inf}, \code{chlo.lgamma} to a function.
\link{canter-package} has the conventions that all ops share.
}
\usage{
hlo_digamma(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_erf(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_erf_inv(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_erfc(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_is_inf(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_is_neg_inf(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_is_pos_inf(operand, output_types = NULL, attributes = NULL, func = NULL)
hlo_lgamma(operand, output_types = NULL, attributes = NULL, func = NULL)
}
\arguments{
\item{operand}{a tensor of floats.}
\item{output_types}{the types of the results, as a list of \code{\link{ValueType}}s.}
\item{attributes}{a named list of further attributes.}
\item{func}{the function to add the op to.}
}
\value{A \link[=FuncValue]{value}.}
