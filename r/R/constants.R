# Constants, and weights that are bound when a program is compiled.

hlo_scalar <- function(value, dtype = NULL, func = NULL) {
  if (length(value) != 1L) abort("value must be one number, not ", describe(value))
  hlo_constant(value, dtype, integer(), func = func)
}

hlo_tensor <- function(value, dtype = NULL, shape = NULL, func = NULL) hlo_constant(value, dtype, shape, func = func)

hlo_empty <- function(dtype, shape, func = NULL) hlo_constant(logical(), dtype, shape, func = func)

# Calling a function of another module copies it, with the global that it loads.
hlo_parameter <- function(key, dtype, shape = integer(), scope = "model", func = NULL) {
  type <- repr(ValueType(dtype, shape))
  source <- sprintf("#flow.parameter.named<%s::%s>", quoted(scope, "scope"), quoted(key, "key"))
  text <- c(
    sprintf("util.global private @weight = %s : %s", source, type),
    sprintf("func.func @load_weight() -> %s {", type),
    sprintf("  %%0 = util.global.load @weight : %s", type),
    sprintf("  return %%0 : %s", type),
    "}"
  )
  hlo_call(new_func(.Call(C_module_function, canter_parse(text)$handle, "load_weight")), func = func)
}

# A string of MLIR, in which any byte may be written as two hexadecimal digits.
quoted <- function(text, name) {
  bytes <- charToRaw(enc2utf8(check_string(text, name)))
  paste0('"', paste(sprintf("\\%s", as.character(bytes)), collapse = ""), '"')
}
