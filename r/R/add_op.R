# Adding an op, whose record says how each argument is read. The functions of ops.R all end here.

records <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) list2env(.Call(C_op_records), records)

# Gives the one result, unless `simplify` is false, and else a list.
add_op <- function(op, arguments, func = NULL, simplify = TRUE) {
  check_flag(simplify, "simplify")
  parameters <- records[[op]]
  arguments <- arguments[!vapply(arguments, is.null, NA)]
  if (!all(names(arguments) %in% names(parameters))) {
    abort("the installed Canter does not know ", op, " as this package does; install both from one release")
  }
  is_operand <- vapply(parameters[names(arguments)], function(parameter) parameter$kind == "value", NA)
  operands <- lapply(arguments[is_operand], gather_dots)
  func <- about(op, "func", destination(do.call(c, operands), func))
  given <- arguments
  for (name in names(arguments)) {
    given[[name]] <- about(op, name, switch(parameters[[name]]$kind,
      value = read_operands(op, name, operands),
      region = read_regions(arguments[[name]], name, func),
      tensor = read_constant(arguments[[name]], arguments[["dtype"]], arguments[["shape"]]),
      read_attribute(arguments[[name]], name, parameters[[name]]$kind)
    ))
  }
  results <- new_values(.Call(C_function_add_op, func$handle, op, given), func)
  if (simplify && length(results) == 1L) results[[1L]] else results
}

read_operands <- function(op, name, operands) {
  group <- operands[[name]]
  is_group <- records[[op]][[name]]$depth > 0L
  if (!is_group && length(group) != 1L) abort(name, " must be one value, not a list of ", length(group))
  rank <- if (grepl("rank-1", records[[op]][[name]]$description, fixed = TRUE)) 1L else 0L
  handles <- lapply(seq_along(group), function(i) {
    x <- group[[i]]
    if (!is_value(x)) x <- as_canter_array(x, name, literal_dtype(op, name, i, operands), shape_of_array(x, rank))
    x$handle
  })
  if (is_group) handles else handles[[1L]]
}

# R has too few types to say what an array is meant to be, so one that stands for an operand takes the dtype of a value
# beside it. `i` is its position in its group. NULL leaves the choice to the array's R type.
literal_dtype <- function(op, name, i, operands) {
  parameters <- records[[op]][names(operands)]
  roles <- replace(vapply(parameters, operand_role, ""), names(parameters) == "index", "index")
  is_group <- vapply(parameters, function(parameter) parameter$depth > 0L, NA)
  peers <- if (roles[[name]] == "data" && is_group[[name]] && op != "stablehlo.concatenate") {
    # Initial values and updates pair up with the inputs. The members of other groups are unrelated.
    if (name %in% c("init_values", "updates")) operands[["inputs"]][i]
  } else {
    do.call(c, operands[roles == roles[[name]]])
  }
  peer <- Find(is_value, peers)
  if (!is.null(peer) && is_plain_dtype(dtype(peer))) return(dtype(peer))
  switch(roles[[name]], index = "i32", flag = "bool")
}

operand_role <- function(parameter) {
  if (grepl("of (signed )?integers( or indexes)?$", parameter$description)) {
    "index"
  } else if (endsWith(parameter$description, "of booleans")) {
    "flag"
  } else {
    "data"
  }
}

read_regions <- function(x, name, func) {
  if (is_plain_list(x)) return(lapply(unname(x), read_regions, name, func))
  if (is.function(x)) return(region_builder(x, func, name))
  if (!inherits(x, "Func")) abort(name, " must be an R function or a Func, not ", describe(x))
  x$handle
}

# One number fills a shape, and more are laid out in it in R's order.
read_constant <- function(value, dtype, shape) {
  if (!is.null(dtype) && !is_plain_dtype(as_dtype(dtype))) dtype <- "f64"
  as_canter_array(value, "value", dtype, if (length(value) != 1L) shape)$handle
}
