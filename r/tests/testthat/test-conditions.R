caught <- function(code) tryCatch(code, canter_error = identity)

test_that("a condition has the op, the constraint and the caller's call", {
  local_func()
  x <- hlo_input("x", "f32", c(2, 3))
  error <- caught(hlo_abs(hlo_transpose(x, c(1, 1))))
  expect_identical(
    unclass(error)[c("op", "constraint", "operand")],
    list(op = "stablehlo.transpose", constraint = "C2", operand = "permutation")
  )
  expect_identical(error$call, quote(hlo_transpose(x, c(1, 1))))
  expect_equal(caught(hlo_reverse(x, 2))$axis, 2)
  expect_identical(caught(x + hlo_convert(x, "f16"))$call, quote(x + hlo_convert(x, "f16")))
  expect_identical(caught(x %*% x)$call, quote(x %*% x))
  expect_identical(caught(hlo_reduce(x, 0, 0, function(a, b) hlo_and(a, b)))$call, quote(hlo_and(a, b)))

  error <- caught(hlo_transpose(x, c(1, NA)))
  expect_identical(c(error$op, error$operand), c("stablehlo.transpose", "permutation"))
  expect_identical(error$call, quote(hlo_transpose(x, c(1, NA))))
  run <- canter_compile(hlo_return(x))
  expect_identical(caught(run(m + 1e300))$call, quote(run(m + 1e300)))
})

test_that("misused values and functions are errors", {
  func <- local_func()
  x <- hlo_input("x", "f32", 2)
  expect_refused(x + hlo_input("y", "f32", 2, func = Func()), "another function")
  expect_refused(hlo_transpose(x, 0.5), "list of integers")
  expect_refused(hlo_transpose(x, x), "cannot hold")
  expect_refused(hlo_abs(list(x, x)), "one value")
  expect_refused(hlo_abs(x, func = 1), "must be a Func")
  expect_refused(hlo_reduce(x, 0, 0, 1), "must be an R function or a Func")
  expect_refused(hlo_reshape(x), "shape is missing")
  expect_refused(GatherDimensionNumbers(1), "collapsed_slice_dims is missing")
  expect_refused(canter_compile(func), "still open")
  hlo_return(x)
  expect_refused(x + x, "has returned")
})

test_that("objects that R has restored say so", {
  restored <- function(x) unserialize(serialize(x, NULL))
  func <- traced(identity, list(1))
  expect_refused(print(restored(func)), "canter_save")
  expect_refused(restored(canter_compile(func))(1), "saved and restored")
})
