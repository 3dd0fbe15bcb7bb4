# Compiling a program into an R function.

canter_compile <- function(program, entry = NULL, parameters = NULL, engine = "fast", exact = FALSE, threads = NULL,
                           seed = NULL, quantize_activations = FALSE, plugin = NULL) {
  if (is.null(entry) && inherits(program, "Func")) entry <- program$name
  options <- list(
    "function" = if (!is.null(entry)) check_string(entry, "entry"), engine = engine, exact = exact, threads = threads,
    seed = seed, quantize_activations = quantize_activations, plugin = if (!is.null(plugin)) check_path(plugin)
  )
  options <- Filter(Negate(is.null), options)
  options <- Map(as_argument, options, names(options))
  if (length(parameters)) options$parameters <- read_parameters(parameters)
  executable(.Call(C_compile, module_handle(program), options))
}

# A dictionary from a scope, where the empty one serves any, to a path or to arrays.
read_parameters <- function(parameters) {
  if (!is.character(parameters)) return(structure(list(array_handles(parameters)), names = ""))
  scopes <- if (is.null(names(parameters))) character(length(parameters)) else names(parameters)
  structure(lapply(parameters, check_path), names = scopes)
}

executable <- function(compiled) {
  force(compiled)
  run <- function(...) {
    slots <- compiled$arguments
    labels <- ifelse(nzchar(names(slots)), names(slots), paste("argument", seq_along(slots)))
    arrays <- Map(read_argument, in_order(list(...), names(slots)), slots, labels)
    results <- .Call(C_run, compiled$handle, arrays)
    if (length(results) == 1L) results[[1L]] else results
  }
  structure(run, class = c("canter_executable", "function"))
}

# Arguments with names take their places, and the others fill the rest.
in_order <- function(arguments, names) {
  if (length(arguments) != length(names)) {
    abort("the program takes ", length(names), " argument", if (length(names) != 1L) "s", ", not ", length(arguments))
  }
  is_named <- nzchar(names(arguments))
  if (!any(is_named)) return(arguments)
  given <- names(arguments)[is_named]
  places <- match(given, names)
  if (anyNA(places)) abort("the program has no input called ", given[is.na(places)][[1L]])
  if (anyDuplicated(places)) abort(given[[anyDuplicated(places)]], " is given twice")
  c(arguments[is_named], arguments[!is_named])[order(c(places, setdiff(seq_along(names), places)))]
}

read_argument <- function(x, slot, label) {
  if (slot$text == "!stablehlo.token") {
    if (!is.null(x)) abort(label, " is a token, so it must be NULL")
    return(NULL)
  }
  array <- as_canter_array(x, label, slot$dtype, shape_of_array(x, length(slot$shape)))
  if (length(array$shape) != length(slot$shape) || any(array$shape != slot$shape, na.rm = TRUE) ||
    array$dtype != as_dtype(slot$dtype)) {
    abort(label, " must be ", slot$text, ", not ", repr(ValueType(array$dtype, array$shape)))
  }
  array$handle
}

print.canter_executable <- function(x, ...) {
  listed <- function(slots) {
    labels <- ifelse(nzchar(names(slots)), paste0(names(slots), ": "), "")
    paste0("(", paste0(labels, vapply(slots, `[[`, "", "text"), collapse = ", "), ")")
  }
  compiled <- environment(x)$compiled
  print_text(x, paste("<canter_executable>", listed(compiled$arguments), "->", listed(compiled$results)))
}
