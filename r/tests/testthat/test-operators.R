test_that("operators mean what they do in R", {
  for (name in c("+", "-", "*", "/", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=")) {
    operator <- match.fun(name)
    expect_like_r(operator, m, n)
    expect_like_r(function(x) operator(x, -2), m)
    expect_like_r(function(x) operator(2.5, x), m)
    expect_like_r(function(x) operator(n, x), m)
    expect_like_r(operator, matrix(1:9 / 2, 3), c(1, -2, 3))
  }
  expect_like_r(function(x, y) -abs(x)^(+y), m, n)
  expect_like_r(function(x, y) !(x > 0) & y > 0 | x > 3, m, n)
  for (operator in c(`%%`, `%/%`)) {
    expect_like_r(operator, c(7L, -7L, 7L, -7L, 6L), c(2L, 2L, -2L, -2L, -3L))
    expect_like_r(operator, c(1, -1, 0, 1, -1), c(0, 0, 0, Inf, Inf))
  }
})

test_that("arithmetic counts booleans", {
  for (operator in c(`+`, `-`, `*`)) expect_like_r(operator, m > 0, n > 0)
  expect_like_r(function(x) -x + 2L, m > 0)
  expect_like_r(function(x, y) x %*% t(y), m > 0, n > 0)
})

test_that("sizes of 1 are repeated, and dynamic sizes follow the arguments", {
  expect_equal(evaluate(`*`, cbind(c(1, 2)), rbind(c(3, 4, 5))), outer(1:2, 3:5))
  local_func()
  x <- hlo_input("x", "f64", c(NA, 3))
  v <- hlo_input("v", "f64", NA)
  run <- canter_compile(hlo_return(x * v - mean(x) + x %% 2))
  for (x in list(m, rbind(m, n))) expect_equal(run(x, x[, 1]), x * x[, 1] - mean(x) + x %% 2)
})

test_that("mathematical functions and summaries agree with R", {
  for (f in c(abs, sign, sqrt, floor, ceiling, round, exp, expm1, log, log1p, cos, sin, tan, tanh, acos, asin, atan,
              cosh, sinh, asinh, atanh, lgamma, digamma, function(x) acosh(x + 1))) {
    expect_like_r(f, abs(m) / 4)
  }
  for (f in c(sum, prod, max, min, mean, t)) expect_like_r(f, m)
  for (f in c(max, min)) for (x in list(c(3L, 9L), c(-3L, -9L))) expect_like_r(f, x)
  expect_equal(evaluate(min, c(2^60, 2^61), dtype = "ui64"), 2^60)
  for (f in c(any, all, sum)) expect_like_r(f, m > 0)
  expect_like_r(function(x) sum(x) / length(x), m)
  expect_like_r(is.na, c(1, NaN, Inf))
  expect_like_r(function(x) aperm(x, c(2, 3, 1)), array(1:24, 2:4))
  expect_like_r(function(x, y) x %*% t(y), m, n)
  expect_like_r(function(x) t(n) %*% x %*% t(n), m)
})

test_that("what would differ from R is refused", {
  local_func()
  i <- hlo_input("i", "i32", c(2, 3))
  expect_identical(dim(i), 2:3)
  expect_refused(i / 2, "use %/%")
  expect_refused(i & i, "hlo_and")
  expect_refused(!i, "hlo_not")
  expect_refused(i + 1:3, "do not match")
  expect_refused(i[1], "hlo_slice")
  expect_refused(cumsum(i), "no op")
  expect_refused(log(hlo_convert(i, "f32"), 2), "no further arguments")
})
