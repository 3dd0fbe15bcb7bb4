# Failures, as conditions of class canter_error, and the checks of simple arguments.

# The call by which the user's code entered the package, seen from a frame within it.
users_call <- function(frame) {
  package <- environment(users_call)
  parents <- sys.parents()
  entry <- frame
  while (frame > 0L) {
    home <- environment(sys.function(frame))
    home <- if (is.null(home)) .BaseNamespaceEnv else topenv(home)
    if (identical(home, package)) {
      entry <- frame
    } else if (!identical(home, .BaseNamespaceEnv)) {
      break
    }
    frame <- if (parents[[frame]] < frame) parents[[frame]] else 0L
  }
  call <- sys.call(entry)
  attr(call, "srcref") <- NULL
  generic <- get0(".Generic", sys.frame(entry), inherits = FALSE)
  if (!is.null(generic)) call[[1L]] <- as.name(generic)
  call
}

signal_error <- function(fields, frame) {
  condition <- list(
    message = NULL, call = users_call(frame), op = NULL, constraint = NULL, operand = NULL, axis = NULL, hint = NULL
  )
  condition[names(fields)] <- fields
  stop(structure(condition, class = c("canter_error", "error", "condition")))
}

abort <- function(...) signal_error(list(message = paste0(...)), sys.parent())

# src/init.cc calls this.
abort_from_native <- function(fields) signal_error(fields, sys.nframe() - 1L)

warn <- function(...) warning(simpleWarning(paste0(...), users_call(sys.parent())))

# Evaluates `code`, whose errors are about one argument of an op.
about <- function(op, operand, code) {
  withCallingHandlers(code, canter_error = function(error) {
    if (is.null(error$op)) {
      error[c("op", "operand")] <- list(op, operand)
      stop(error)
    }
  })
}

describe <- function(x) {
  if (is.null(x) || is.atomic(x) && !is.object(x) && length(x) <= 6L) {
    deparse1(x)
  } else {
    paste("an object of class", class(x)[[1L]])
  }
}

check_string <- function(x, name) {
  if (!is.character(x) || length(x) != 1L || is.na(x)) abort(name, " must be one string, not ", describe(x))
  x
}

check_flag <- function(x, name) {
  if (!isTRUE(x) && !isFALSE(x)) abort(name, " must be TRUE or FALSE, not ", describe(x))
  x
}

check_class <- function(x, class, name) {
  if (!inherits(x, class)) abort(name, " must be a ", paste(class, collapse = " or a "), ", not ", describe(x))
  x
}

# To the C library, "-" would be standard input.
check_path <- function(path) if (check_string(path, "path") == "-") "./-" else path.expand(path)

is_whole <- function(x) is.finite(x) & x == trunc(x) & abs(x) < 2^63
