# Attributes and options, in the forms that src/arguments.h lists.

read_attribute <- function(x, name, kind) {
  if (inherits(x, "canter_attribute")) return(x)
  switch(kind,
    dtype = as_dtype(x, name),
    shape = lapply(as_shape(x), function(size) if (!is.na(size)) as_argument(size, name)),
    types = lapply(gather_dots(x), type_text, name),
    matrix = as_argument(rows_of(x), name),
    dictionary = as_argument(if (length(x)) x else empty_dictionary(), name, counts = FALSE),
    as_argument(x, name, counts = !kind %in% c("float", "number", "any"))
  )
}

rows_of <- function(x) {
  rows <- if (is.matrix(x)) asplit(unname(x), 1L) else unname(x)
  lapply(rows, function(row) if (is.atomic(row)) as.list(row) else row)
}

empty_dictionary <- function() structure(list(), names = character())

# With `counts`, a double that is whole stands for an integer, as it does throughout R.
as_argument <- function(x, name, counts = TRUE) {
  if (is.null(x) || inherits(x, "canter_attribute")) return(x)
  if (inherits(x, c("Func", "canter_array"))) return(x$handle)
  if (inherits(x, "Module")) return(.Call(C_module_function, x$handle, "main"))
  if (is.object(x) || !(is.list(x) || is.logical(x) || is.numeric(x) || is.character(x) || is.complex(x))) {
    abort(name, " cannot hold ", describe(x))
  }
  if (is.list(x) || length(x) != 1L) {
    if (length(dim(x)) > 1L) abort(name, " cannot hold a matrix or an array")
    return(lapply(if (is.list(x)) x else unname(x), as_argument, name, counts))
  }
  if (is.na(x) && !is.nan(x)) abort(name, " holds NA")
  if (is.complex(x)) return(as_canter_array(x, name)$handle)
  if (counts && is.double(x) && is_whole(x)) structure(x, class = "whole") else x
}
