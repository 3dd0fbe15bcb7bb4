# R's vectors and arrays, converted to a dtype and to row-major order.

# NaN is a number that a float can hold, and NA is not.
has_na <- function(x) anyNA(x) && any(is.na(x) & !is.nan(x))

usual_dtype <- function(x) switch(typeof(x), logical = "bool", integer = "i32", complex = "complex<f32>", "f32")

check_numbers <- function(x, name) {
  if (!typeof(x) %in% c("logical", "integer", "double", "complex") || is.object(x) && !is.table(x)) {
    abort(name, " must be a logical, numeric or complex vector or array, not ", describe(x))
  }
  if (has_na(x)) abort(name, " holds NA, which no dtype can")
  x
}

# One number is a scalar, unless `rank` asks for a vector.
shape_of_array <- function(x, rank = 0L) {
  if (!is.null(dim(x))) dim(x) else if (length(x) == 1L && rank == 0L) integer() else length(x)
}

# Errors call the array `name`. One that has been converted already stays as it is.
as_canter_array <- function(x, name, dtype = NULL, shape = NULL) {
  if (inherits(x, "canter_array")) return(x)
  check_numbers(x, name)
  dtype <- if (is.null(dtype)) usual_dtype(x) else as_dtype(dtype)
  if (is.null(shape)) shape <- shape_of_array(x)
  if (anyNA(as_shape(shape))) abort("the shape of ", name, " cannot be dynamic")
  if (prod(shape) != length(x)) {
    abort(name, " has ", length(x), " elements, but the shape ", describe(shape), " has ", prod(shape))
  }
  handle <- .Call(C_pack_array, x, as.double(shape), dtype, name)
  structure(list(handle = handle, dtype = dtype, shape = shape), class = "canter_array")
}

canter_array <- function(x, dtype = NULL, shape = NULL) {
  as_canter_array(if (inherits(x, "canter_array")) as.array(x) else x, "x", dtype, shape)
}

as.array.canter_array <- function(x, ...) {
  numbers <- .Call(C_unpack_array, x$handle)
  if (length(x$shape)) as.array(numbers) else numbers
}

shape.canter_array <- function(x, ...) x$shape

dtype.canter_array <- function(x, ...) x$dtype

print.canter_array <- function(x, ...) {
  print(ValueType(x$dtype, x$shape))
  print(as.array(x), ...)
  invisible(x)
}
