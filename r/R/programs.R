# Reading and writing whole programs, and archives of weights.

module_handle <- function(program) {
  check_class(program, c("Func", "Module"), "program")
  if (inherits(program, "Module")) return(program$handle)
  if (program$open) abort("the function is still open; end it with hlo_return()")
  .Call(C_function_extract, program$handle)
}

canter_parse <- function(x) {
  if (is.character(x) && !anyNA(x)) x <- charToRaw(enc2utf8(paste(x, collapse = "\n")))
  if (!is.raw(x)) abort("x must be text or a raw vector, not ", describe(x))
  new_module(.Call(C_module_parse, x))
}

canter_load <- function(path) {
  path <- check_path(path)
  if (endsWith(path, ".onnx")) canter_import_onnx(path) else new_module(.Call(C_module_load, path))
}

canter_import_onnx <- function(path, sizes = NULL) {
  imported <- .Call(C_module_import_onnx, check_path(path), as_argument(check_named(as.list(sizes), "sizes"), "sizes"))
  for (text in imported$warnings) warn(text)
  new_module(imported$handle)
}

canter_serialize <- function(program, target = "current") {
  .Call(C_module_serialize, module_handle(program), check_string(target, "target"))
}

canter_save <- function(program, path, target = "current") {
  .Call(C_module_save, module_handle(program), check_path(path), check_string(target, "target"))
  invisible(path)
}

canter_load_parameters <- function(path) .Call(C_parameters_load, check_path(path))

canter_save_parameters <- function(parameters, path) {
  .Call(C_parameters_save, check_path(path), array_handles(parameters))
  invisible(path)
}

check_named <- function(x, name) {
  keys <- names(x)
  if (!is_plain_list(x) || length(keys) != length(x) || anyNA(keys) || !all(nzchar(keys)) || anyDuplicated(keys)) {
    abort(name, " must be a list in which each entry has a name of its own")
  }
  x
}

array_handles <- function(arrays) {
  Map(function(x, key) as_canter_array(x, key)$handle, check_named(arrays, "parameters"), names(arrays))
}
