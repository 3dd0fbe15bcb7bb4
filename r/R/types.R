# Types, and the generics that describe objects.

repr <- function(x, ...) UseMethod("repr")

shape <- function(x, ...) UseMethod("shape")

dtype <- function(x, ...) UseMethod("dtype")

as_dtype <- function(dtype, name = "dtype") {
  if (check_string(dtype, name) %in% c("i1", "pred")) "bool" else dtype
}

type_text <- function(type, name) if (inherits(type, "ValueType")) repr(type) else as_dtype(type, name)

# Not a quantized type, a token or a tuple.
is_plain_dtype <- function(dtype) grepl("^(complex<.*>|[[:alnum:]]+)$", dtype)

is_float <- function(dtype) grepl("^(b|t)?f[0-9]", dtype)

is_integer <- function(dtype) grepl("^u?i[0-9]", dtype)

# Doubles, with NA for a dynamic size.
as_shape <- function(shape) {
  if (length(shape) && !(is.atomic(shape) && (all(is.na(shape)) || is_sizes(shape[!is.na(shape)])))) {
    abort("shape must hold whole numbers that are not negative, or NA, not ", describe(shape))
  }
  as.double(shape)
}

is_sizes <- function(x) is.numeric(x) && all(is_whole(x) & x >= 0)

new_type <- function(described) {
  sizes <- described$shape
  if (all(sizes <= .Machine$integer.max, na.rm = TRUE)) sizes <- as.integer(sizes)
  structure(list(text = described$text, dtype = as_dtype(described$dtype), shape = sizes), class = "ValueType")
}

# The builder reads the type, as that of an input of a function that is thrown away.
ValueType <- function(type, shape = NULL) hlo_input("", type, shape, func = Func())$value_type

repr.ValueType <- function(x, ...) x$text

shape.ValueType <- function(x, ...) x$shape

dtype.ValueType <- function(x, ...) x$dtype

print.ValueType <- function(x, ...) print_text(x, repr(x))

print_text <- function(x, text) {
  writeLines(sub("\n$", "", text))
  invisible(x)
}

format_double <- function(x, precision = 64) {
  if (!is.double(x) || has_na(x)) abort("x must hold doubles that are not NA, not ", describe(x))
  if (length(precision) != 1L || !precision %in% c(32, 64)) abort("precision must be 32 or 64")
  text <- sprintf(if (precision == 32) "%.8e" else "%.16e", x)
  # MLIR spells the other numbers by their bits.
  bits <- function(number) toupper(paste(writeBin(number, raw(), size = precision / 8, endian = "big"), collapse = ""))
  text[!is.finite(x)] <- paste0("0x", vapply(replace(x, is.nan(x), NaN)[!is.finite(x)], bits, ""))
  structure(text, dim = dim(x))
}
