# R's operators and mathematical functions on values. They mean what they do on R's arrays.

binary_ops <- c(
  "+" = "add", "-" = "subtract", "*" = "multiply", "/" = "divide", "^" = "power", "&" = "and", "|" = "or"
)
directions <- c("==" = "EQ", "!=" = "NE", "<" = "LT", "<=" = "LE", ">" = "GT", ">=" = "GE")
math_ops <- c(
  abs = "stablehlo.abs", sign = "stablehlo.sign", sqrt = "stablehlo.sqrt", floor = "stablehlo.floor",
  ceiling = "stablehlo.ceil", round = "stablehlo.round_nearest_even", exp = "stablehlo.exponential",
  expm1 = "stablehlo.exponential_minus_one", log = "stablehlo.log", log1p = "stablehlo.log_plus_one",
  cos = "stablehlo.cosine", sin = "stablehlo.sine", tan = "stablehlo.tan", tanh = "stablehlo.tanh",
  acos = "chlo.acos", asin = "chlo.asin", atan = "chlo.atan", cosh = "chlo.cosh", sinh = "chlo.sinh",
  acosh = "chlo.acosh", asinh = "chlo.asinh", atanh = "chlo.atanh", lgamma = "chlo.lgamma", digamma = "chlo.digamma"
)

globalVariables(".Generic")

Ops.FuncValue <- function(e1, e2) {
  if (!.Generic %in% c("!", "&", "|", names(directions))) {
    e1 <- counted(e1)
    if (!missing(e2)) e2 <- counted(e2)
  }
  if (missing(e2)) {
    return(switch(.Generic, "+" = e1, "-" = hlo_negate(e1), "!" = hlo_not(check_boolean(e1, "!", "hlo_not"))))
  }
  value <- if (is_value(e1)) e1 else e2
  if (.Generic %in% c("&", "|")) check_boolean(value, .Generic, paste0("hlo_", binary_ops[[.Generic]]))
  if (.Generic == "/" && is_integer(dtype(value))) {
    abort("/ would round the quotient of ", dtype(value), " values; use %/%, or hlo_convert() them to floats")
  }
  switch(.Generic,
    "%%" = modulo(e1, e2),
    "%/%" = floor_divide(e1, e2),
    if (.Generic %in% names(directions)) {
      elementwise("compare", e1, e2, comparison_direction = directions[[.Generic]])
    } else {
      elementwise(binary_ops[[.Generic]], e1, e2)
    }
  )
}

# R's arithmetic counts booleans as integers, where StableHLO's would be logic.
counted <- function(x) if (is_value(x) && dtype(x) == "bool") hlo_convert(x, "i32") else x

# On integers the op works on each bit, and R's operator does not.
check_boolean <- function(x, operator, instead) {
  if (dtype(x) != "bool") abort(operator, " takes booleans, not ", dtype(x), "; ", instead, "() works on bits")
  x
}

# An R array becomes a constant with the dtype of `peer`.
as_value <- function(x, peer) if (is_value(x)) x else hlo_tensor(x, dtype(peer), func = peer$func)

# The operand of lower rank is matched with the first axes of the other, as a vector is with the rows of a matrix in R.
# Sizes of 1 are repeated.
elementwise <- function(name, lhs, rhs, ...) {
  op <- paste0("stablehlo.", name)
  if (is.null(lhs) || is.null(rhs)) abort("an operand is NULL")
  is_number <- function(x) is.atomic(x) && length(x) == 1L && is.null(dim(x))
  if (!is_number(lhs) && !is_number(rhs)) {
    lhs <- about(op, "lhs", as_value(lhs, rhs))
    rhs <- about(op, "rhs", as_value(rhs, lhs))
    if (!identical(shape(lhs), shape(rhs))) {
      sizes <- about(op, "rhs", joint_shape(shape(lhs), shape(rhs)))
      func <- destination(list(lhs, rhs))
      lhs <- expand(lhs, sizes, rhs, func)
      rhs <- expand(rhs, sizes, lhs, func)
    }
  }
  add_op(op, list(lhs = lhs, rhs = rhs, ...))
}

# A dynamic size is taken to be the other's, unless that is 1.
joint_shape <- function(a, b) {
  rank <- max(length(a), length(b))
  padded <- function(sizes) c(sizes, rep(1L, rank - length(sizes)))
  x <- padded(a)
  y <- padded(b)
  if (any(x != y & x != 1L & y != 1L, na.rm = TRUE)) {
    abort("the shapes (", toString(a), ") and (", toString(b), ") do not match, starting from their first axes")
  }
  ifelse(x %in% 1L | is.na(x) & !y %in% 1L, y, x)
}

# Dynamic sizes come from `x` where it has them, and else from `other`.
expand <- function(x, sizes, other, func) {
  if (identical(shape(x), sizes)) return(x)
  axes <- axes_of(x)
  if (!anyNA(c(sizes, shape(x)))) return(hlo_broadcast_in_dim(x, axes, sizes, func = func))
  size_of <- function(axis) {
    if (!is.na(sizes[[axis + 1L]])) return(hlo_tensor(sizes[[axis + 1L]], "i32", 1L, func = func))
    source <- if (axis %in% axes[is.na(shape(x))]) x else other
    hlo_reshape(hlo_get_dimension_size(source, axis, func = func), 1L)
  }
  wanted <- hlo_concatenate(lapply(seq_along(sizes) - 1L, size_of), dimension = 0L)
  hlo_dynamic_broadcast_in_dim(x, wanted, axes, shape = sizes, func = func)
}

axes_of <- function(x) seq_along(shape(x)) - 1L

# A remainder has the sign of the dividend, and R's modulus that of the divisor.
wraps <- function(remainder, divisor) {
  divisor <- as_value(divisor, remainder)
  remainder != 0 & (remainder < 0) != (divisor < 0)
}

modulo <- function(a, b) {
  remainder <- elementwise("remainder", a, b)
  hlo_select(wraps(remainder, b), remainder + b, remainder)
}

floor_divide <- function(a, b) {
  remainder <- elementwise("remainder", a, b)
  truncated <- elementwise("divide", a - remainder, b)
  if (is_float(dtype(truncated))) {
    # An infinite quotient has a remainder of NaN.
    truncated <- hlo_select(remainder == remainder, round(truncated), elementwise("divide", a, b))
  }
  hlo_select(wraps(remainder, b), truncated - 1, truncated)
}

Math.FuncValue <- function(x, ...) {
  if (!.Generic %in% names(math_ops)) abort(.Generic, "() has no op of its own")
  if (...length()) abort(.Generic, "() of a value takes no further arguments")
  add_op(math_ops[[.Generic]], list(operand = x))
}

Summary.FuncValue <- function(x, ..., na.rm = FALSE) {
  if (...length() || !isFALSE(na.rm)) abort(.Generic, "() takes one value, and no further arguments")
  x <- if (.Generic %in% c("any", "all")) check_boolean(x, paste0(.Generic, "()"), "hlo_reduce") else counted(x)
  over_all_axes <- function(start, body) hlo_reduce(x, start, axes_of(x), body)
  switch(.Generic,
    sum = over_all_axes(0, hlo_add),
    prod = over_all_axes(1, hlo_multiply),
    any = over_all_axes(FALSE, hlo_or),
    all = over_all_axes(TRUE, hlo_and),
    max = over_all_axes(extreme(x, highest = FALSE), hlo_maximum),
    min = over_all_axes(extreme(x, highest = TRUE), hlo_minimum),
    abort(.Generic, "() has no op of its own")
  )
}

# An end of the range of the dtype of `x`. A double cannot hold the highest i64, which is the complement of the lowest.
extreme <- function(x, highest) {
  if (is_float(dtype(x))) return(if (highest) Inf else -Inf)
  if (!is_integer(dtype(x))) abort("values of ", dtype(x), " have no order")
  bits <- as.integer(sub("^u?i", "", dtype(x)))
  lowest <- hlo_scalar(if (startsWith(dtype(x), "u")) 0 else -2^(bits - 1L), dtype(x), func = x$func)
  if (highest) hlo_not(lowest) else lowest
}

mean.FuncValue <- function(x, ...) {
  if (...length()) abort("mean() of a value takes no further arguments")
  if (!is_float(dtype(x))) abort("mean() takes floats, not ", dtype(x), "; use hlo_convert()")
  # Neither the count nor the sum need fit a narrow float.
  wide <- if (dtype(x) %in% c("f32", "f64")) x else hlo_convert(x, "f32")
  total <- sum(wide)
  for (axis in axes_of(x)) total <- total / hlo_convert(hlo_get_dimension_size(x, axis), dtype(wide))
  if (dtype(total) == dtype(x)) total else hlo_convert(total, dtype(x))
}

aperm.FuncValue <- function(a, perm = NULL, ...) {
  if (!is.null(perm) && !is.numeric(perm)) abort("perm must hold numbers, not ", describe(perm))
  hlo_transpose(a, if (is.null(perm)) rev(axes_of(a)) else perm - 1L)
}

t.FuncValue <- function(x) {
  if (length(shape(x)) != 2L) abort("t() takes a matrix, not ", repr(x$value_type))
  aperm(x)
}

matrix_product <- function(x, y) {
  x <- counted(x)
  y <- counted(y)
  x <- as_value(x, y)
  y <- as_value(y, x)
  hlo_dot(x, y)
}
