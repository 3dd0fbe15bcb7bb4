# Functions and modules that are being built, and which of them is current.
#
# A Func is an environment, so that it is one object wherever it is referred to. A region is a Func with an `outer`.

# `funcs` and `modules` are those that may be current, the latest last.
building <- list2env(list(funcs = list(), modules = list()), parent = emptyenv())

new_func <- function(handle, name = "", outer = NULL) {
  depth <- if (is.null(outer)) 0L else outer$depth + 1L
  fields <- list(handle = handle, name = name, outer = outer, depth = depth, open = TRUE, input_names = character())
  structure(list2env(fields, parent = emptyenv()), class = "Func")
}

new_module <- function(handle) structure(list2env(list(handle = handle), parent = emptyenv()), class = "Module")

make_current <- function(stack, x) {
  building[[stack]] <- c(building[[stack]], x)
  x
}

withdraw <- function(stack, x) building[[stack]] <- Filter(function(each) !identical(each, x), building[[stack]])

latest <- function(stack) if (length(building[[stack]])) building[[stack]][[length(building[[stack]])]]

make_current_within <- function(envir, stack, x) {
  if (!is_top_level(check_class(envir, "environment", "envir"))) {
    do.call(on.exit, list(as.call(list(withdraw, stack, x)), add = TRUE, after = FALSE), envir = envir)
  }
  make_current(stack, x)
}

# A script is evaluated one expression at a time, so on.exit() would not wait for its end.
is_top_level <- function(envir) {
  is_sourced <- function(frame) identical(sys.function(frame), source) && identical(sys.frame(frame)$envir, envir)
  identical(envir, globalenv()) || any(vapply(seq_len(sys.nframe()), is_sourced, NA)) ||
    isTRUE(getOption("knitr.in.progress")) && identical(envir, knitr::knit_global())
}

.current_func <- function() {
  func <- latest("funcs")
  if (is.null(func)) abort("no function is being built; start one with hlo_func()")
  func
}

.current_module <- function() {
  module <- latest("modules")
  if (is.null(module)) abort("no module is being built; start one with hlo_module()")
  module
}

# A function without a name is meant to become a region, so it joins no module.
open_func <- function(id, module) {
  name <- if (nzchar(check_string(id, "id"))) id else "anonymous"
  if (!nzchar(id)) module <- NULL
  func <- new_func(.Call(C_function_create, if (is.null(module)) .Call(C_module_create) else module$handle, name), name)
  func$module <- module
  func
}

Func <- function(id = "main") open_func(id, NULL)

hlo_func <- function(id = "main") make_current("funcs", open_func(id, latest("modules")))

local_func <- function(id = "main", envir = parent.frame()) {
  make_current_within(envir, "funcs", open_func(id, latest("modules")))
}

hlo_module <- function() make_current("modules", new_module(.Call(C_module_create)))

local_module <- function(envir = parent.frame()) {
  make_current_within(envir, "modules", new_module(.Call(C_module_create)))
}

hlo_input <- function(name, dtype, shape = integer(), func = .current_func(), alias = NULL) {
  check_class(func, "Func", "func")
  if (!is.null(alias) && !(is_sizes(alias) && length(alias) == 1L)) {
    abort("alias must be the position of a result, not ", describe(alias))
  }
  if (nzchar(check_string(name, "name")) && name %in% func$input_names) {
    taken <- name
    name <- make.unique(c(func$input_names, name), sep = "_")[[length(func$input_names) + 1L]]
    warn("the function already has an input called ", taken, ", so this one is called ", name)
  }
  dtype <- type_text(dtype, "dtype")
  input <- new_values(.Call(C_function_input, func$handle, name, dtype, as_shape(shape)), func)[[1L]]
  func$input_names <- c(func$input_names, name)
  input
}

hlo_return <- function(..., func = NULL) {
  results <- gather_dots(...)
  func <- destination(results, func)
  add_op("stablehlo.return", list(results = results), func)
  close_func(func)
  if (func$name == "main") withdraw("modules", func$module)
  func
}

close_func <- function(func) {
  func$open <- FALSE
  withdraw("funcs", func)
}

# The function that an op goes into: `func`, or the innermost that one of its operands belongs to, or the current one.
# While an R function builds a region, ops for the function around it go into that region.
destination <- function(operands, func = NULL) {
  if (is.null(func)) {
    for (operand in operands) {
      if (!is_value(operand)) next
      home <- operand$func
      if (is.null(func) || home$open && (!func$open || home$depth > func$depth)) func <- home
    }
  }
  func <- if (is.null(func)) .current_func() else check_class(func, "Func", "func")
  while (!is.null(func$running)) func <- func$running
  func
}

hlo_closure <- function(...) {
  values <- lapply(gather_dots(...), check_class, "FuncValue", "each argument")
  outer <- destination(values)
  region <- new_func(.Call(C_function_region, outer$handle), outer = outer)
  make_current_within(parent.frame(), "funcs", region)
  lapply(values, function(value) new_value(value$handle, value$value_type, region))
}

# What the builder calls, with the handle of a region that has its inputs, to have `body` fill it.
region_builder <- function(body, outer, name) {
  force(body)
  function(handle) {
    region <- make_current("funcs", new_func(handle, outer = outer))
    outer$running <- region
    on.exit({
      outer$running <- NULL
      close_func(region)
    })
    inputs <- new_values(.Call(C_function_inputs, handle), region)
    # A call with names in it reads better in an error than one with values.
    names(inputs) <- sprintf("arg%d", seq_along(inputs))
    scope <- list2env(inputs, parent = baseenv())
    scope[[name]] <- body
    results <- eval(as.call(lapply(c(name, names(inputs)), as.name)), scope)
    if (region$open) hlo_return(results, func = region)
  }
}

repr.Func <- function(x, ...) .Call(C_function_text, x$handle)

repr.Module <- function(x, ...) .Call(C_module_text, x$handle)

print.Func <- function(x, ...) print_text(x, repr(x))

print.Module <- print.Func
