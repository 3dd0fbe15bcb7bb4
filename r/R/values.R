# The inputs of functions and the results of ops.

# Before R 4.3, %*% dispatches only on S4 objects. So a value is marked as one, though its class is an S3 class.
setOldClass("FuncValue")

new_value <- function(handle, type, func) {
  asS4(structure(list(handle = handle, value_type = type, func = func), class = "FuncValue"))
}

new_values <- function(described, func) lapply(described, function(one) new_value(one$handle, new_type(one), func))

is_value <- function(x) inherits(x, "FuncValue")

is_plain_list <- function(x) is.list(x) && !is.object(x)

# The arguments as one list. Any of them may be a list itself.
gather_dots <- function(...) {
  items <- lapply(list(...), function(x) if (is_plain_list(x) || is.null(x)) x else list(x))
  unname(as.list(do.call(c, items)))
}

shape.FuncValue <- function(x, ...) x$value_type$shape

dtype.FuncValue <- function(x, ...) x$value_type$dtype

dim.FuncValue <- function(x) shape(x)

length.FuncValue <- function(x) {
  if (anyNA(shape(x))) abort(repr(x$value_type), " has no fixed length; use hlo_get_dimension_size()")
  prod(shape(x))
}

# Only NaN differs from itself, and a value never holds NA.
is.na.FuncValue <- function(x) x != x

c.FuncValue <- function(...) gather_dots(...)

`[.FuncValue` <- function(x, ...) abort("a value cannot be indexed; use hlo_slice() or hlo_gather()")

`[[.FuncValue` <- `[.FuncValue`

print.FuncValue <- function(x, ...) {
  print_text(x, paste0("Variable ", .Call(C_value_name, x$handle), " in:\n", repr(x$func)))
}

setMethod("%*%", c("FuncValue", "ANY"), function(x, y) matrix_product(x, y))

setMethod("%*%", c("ANY", "FuncValue"), function(x, y) matrix_product(x, y))

setMethod("%*%", c("FuncValue", "FuncValue"), function(x, y) matrix_product(x, y))

setMethod("show", "FuncValue", function(object) print.FuncValue(object))
