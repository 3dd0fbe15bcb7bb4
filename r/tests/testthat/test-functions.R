test_that("a function is built, printed and run", {
  func <- hlo_func("main")
  x <- hlo_input("x", "f32", shape = c(2, 3), func = func)
  y <- hlo_input("y", "f32", shape = c(2, 3))
  expect_output(print(x), "^Variable %x in:\n.*@main")
  f <- hlo_return(hlo_transpose(hlo_add(x, y), permutation = c(1, 0)))
  expect_true(identical(f, func))
  expect_output(print(f), "stablehlo.add %x, %y : tensor<2x3xf32>")
  expect_equal(canter_compile(f)(m, n), t(m + n))
  expect_refused(.current_func(), "no function is being built")
})

test_that("a local function is current until its scope ends", {
  outer <- local_func()
  (function() {
    inner <- local_func()
    expect_true(identical(.current_func(), inner))
  })()
  Func()
  expect_true(identical(.current_func(), outer))
  script <- expression(func <- local_func(), hlo_input("x", "f32"), identical(hlo_return(1), func))
  expect_true(source(exprs = script, local = new.env())$value)
})

test_that("inputs have types and distinct names", {
  local_func()
  x <- hlo_input("x", "i1", c(NA, 2))
  expect_identical(list(dtype(x), shape(x), repr(x$value_type)), list("bool", c(NA, 2L), "tensor<?x2xi1>"))
  expect_warning(hlo_input("x", x$value_type), "called x_1")
  for (shape in list(-1, 1.5, "2", list(2), Inf)) expect_refused(hlo_input("y", "f32", shape), "shape must hold")
  expect_refused(hlo_input("y", "f33"), "f33")
})

test_that("the functions of a module call each other", {
  module <- hlo_module()
  hlo_func("twice")
  twice <- hlo_return(hlo_input("x", "f64") * 2)
  hlo_func("main")
  hlo_return(hlo_call("twice", hlo_call(twice, hlo_input("x", "f64"))))
  expect_refused(.current_module(), "no module")
  expect_equal(canter_compile(module)(3), 12)
  expect_equal(canter_compile(module, entry = "twice")(3), 6)
  expect_equal(evaluate(function(x) hlo_call(module, x) + 1, 3), 13)
})

test_that("a region is a Func, a closure or an R function", {
  hlo_func("")
  plus <- hlo_return(hlo_input("a", "f64") + hlo_input("b", "f64"))
  for (body in list(plus, hlo_add, `+`)) expect_equal(evaluate(function(x) hlo_reduce(x, 0, 1, body), m), rowSums(m))

  choose <- function(p, x, y) {
    both <- hlo_closure(x, y)
    hlo_if(p, hlo_return(both[[1]] - both[[2]]), function() x * y)
  }
  expect_equal(c(evaluate(choose, TRUE, 5, 3), evaluate(choose, FALSE, 5, 3)), c(2, 15))

  collatz <- function(start) {
    step <- function(x, count) list(hlo_if(x %% 2 == 0, function() x %/% 2, function() 3 * x + 1), count + 1)
    hlo_while(start, 0L, cond = function(x, count) x != 1, body = step)[[2]]
  }
  expect_identical(evaluate(collatz, 27L), 111L)
})

test_that("leaving a region early leaves the function as it was", {
  func <- local_func()
  x <- hlo_input("x", "f64", 3)
  before <- repr(func)
  nested <- function(leave) hlo_if(TRUE, function() hlo_reduce(x * 2, 0, 0, function(a, b) leave()), function() sum(x))
  expect_error(nested(function() stop("mine")), "mine")
  expect_identical(tryCatch(nested(function() warning("w")), warning = function(w) "left"), "left")
  expect_refused(nested(function() "text"), "must be a logical, numeric")
  expect_identical(repr(func), before)
  expect_true(identical(.current_func(), func))
  expect_equal(canter_compile(hlo_return(sum(x)))(1:3), 6)
})
