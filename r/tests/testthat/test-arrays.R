test_that("an index means the same element on both sides", {
  for (sizes in list(5, c(2, 3), c(37, 19), c(2, 3, 4), c(17, 2, 3, 18), c(2, 3, 1, 4, 2))) {
    x <- array(seq_len(prod(sizes)), sizes)
    at <- pmin(sizes, c(2, 1, 3, 2, 1)[seq_along(sizes)])
    expect_identical(c(evaluate(function(x) hlo_slice(x, at - 1, at), x)), x[rbind(at)])
    expect_identical(c(evaluate(function() hlo_slice(hlo_tensor(x), at - 1, at))), x[rbind(at)])
    for (axis in seq_along(sizes)) {
      expect_identical(c(evaluate(function() hlo_iota(axis - 1, "i32", sizes))), c(slice.index(x, axis)) - 1L)
    }
    expect_identical(as.array(canter_array(x)), x)
  }
})

test_that("each dtype comes back as the R type that holds it", {
  through <- function(x, dtype) evaluate(identity, x, dtype = dtype)
  for (dtype in c("i4", "i8", "i16", "i32", "ui4", "ui8", "ui16")) expect_identical(through(c(0, 7), dtype), c(0L, 7L))
  for (dtype in c("ui32", "i64", "ui64", "f8E4M3FN", "bf16", "f16", "f32", "f64")) {
    expect_identical(through(c(0L, 7L), dtype), c(0, 7))
  }
  expect_identical(through(m > 0, "bool"), m > 0)
  expect_identical(through(m + n * 1i, "complex<f32>"), m + n * 1i)
  expect_identical(through(c(-2^63, 2^53 + 2), "i64"), c(-2^63, 2^53 + 2))
  expect_identical(through(c(NaN, Inf, -Inf, 1 + 2^-30), "f32"), c(NaN, Inf, -Inf, 1))
  expect_identical(through(matrix(0, 0, 3), "f32"), matrix(0, 0, 3))
})

test_that("an argument that does not fit is an error", {
  given <- function(x, dtype) canter_compile(traced(identity, list(0), dtype))(x)
  for (x in list(NA, NA_integer_, NA_real_, NA_complex_)) expect_refused(given(x, "f64"), "argument 1 holds NA")
  expect_refused(given(1.5, "i32"), "holds 1.5, which i32 cannot")
  expect_refused(given(128, "i8"), "holds 128")
  expect_refused(given(-1, "ui64"), "holds -1")
  expect_refused(given(2^63, "i64"), "which i64 cannot")
  expect_refused(given(NaN, "i32"), "holds nan")
  expect_refused(given(2, "bool"), "holds 2")
  expect_refused(given(1i, "f32"), "which f32 cannot")
  expect_refused(given(1e39, "f32"), "beyond the range of f32")
  expect_refused(given(1e39i, "complex<f32>"), "beyond the range")
  expect_refused(given(7e4, "f16"), "beyond the range of f16")
  expect_refused(given(Inf, "f8E4M3FN"), "beyond the range")
  expect_refused(given(100, "f4E2M1FN"), "beyond the range")
  for (x in list("1", factor(1), Sys.Date(), list(1), NULL)) expect_refused(given(x, "f32"), "must be a logical")
})

test_that("a result that R cannot hold is an error", {
  expect_refused(evaluate(function(x) x + 1, 2^53, dtype = "i64"), "result 1 holds 9007199254740993")
  expect_refused(evaluate(hlo_not, 0, dtype = "ui64"), "18446744073709551615")
  expect_refused(evaluate(function(x) x - 1, -.Machine$integer.max), "NA among R's integers")
})

test_that("constants are checked and laid out as arguments are", {
  expect_identical(evaluate(function() hlo_tensor(1:6, shape = c(2, 3))), matrix(1:6, 2, 3))
  expect_identical(evaluate(function() hlo_tensor(2, shape = c(2, 3))), matrix(2, 2, 3))
  expect_identical(evaluate(function() hlo_empty("pred", c(0, 3))), matrix(NA, 0, 3))
  local_func()
  expect_identical(vapply(lapply(list(1, 1L, TRUE), hlo_scalar), dtype, ""), c("f32", "i32", "bool"))
  expect_refused(hlo_tensor(1:5, shape = c(2, 3)), "has 5 elements")
  expect_refused(hlo_scalar(1:2), "one number")
  expect_refused(hlo_scalar(NA), "holds NA")
  expect_refused(hlo_input("x", "f32") + 1e300, "beyond the range of f32")
})

test_that("a converted array is passed as it is", {
  run <- canter_compile(traced(t, list(m), "f32"))
  expect_identical(run(canter_array(m)), t(m))
  expect_refused(run(canter_array(m, "f16")), "must be tensor<2x3xf32>, not tensor<2x3xf16>")
  expect_output(print(canter_array(1:2)), "tensor<2xi32>\n[1] 1 2", fixed = TRUE)
})

test_that("doubles are spelled as MLIR reads them", {
  expect_identical(format_double(c(1.5, -Inf, NaN), 32), c("1.50000000e+00", "0xFF800000", "0x7FC00000"))
  expect_identical(format_double(c(0.25, Inf)), c("2.5000000000000000e-01", "0x7FF0000000000000"))
})
