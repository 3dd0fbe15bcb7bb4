# A function with an input for each array, whose body is what `build` makes of those.
traced <- function(build, arrays, dtype = NULL) {
  func <- local_func()
  inputs <- lapply(arrays, function(x) {
    usual <- switch(typeof(x), logical = "bool", integer = "i32", double = "f64", complex = "complex<f64>")
    hlo_input("", if (is.null(dtype)) usual else dtype, shape(canter_array(x, usual)))
  })
  hlo_return(do.call(build, inputs), func = func)
}

evaluate <- function(build, ..., dtype = NULL) canter_compile(traced(build, list(...), dtype))(...)

# `f` gives the same on values as base R does on the arrays.
expect_like_r <- function(f, ...) expect_equal(evaluate(f, ...), f(...))

expect_refused <- function(code, pattern) expect_error(code, pattern, class = "canter_error")

m <- matrix(c(0.5, -1.5, 2.5, 3.25, -0.75, 1), 2, 3)
n <- matrix(c(1.5, 2, -0.5, -2, 0.25, 4), 2, 3)
