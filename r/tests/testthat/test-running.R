difference <- function(shape = integer()) {
  local_func()
  hlo_return(hlo_input("x", "f32", shape) - hlo_input("y", "f32", shape))
}

test_that("arguments go by position or by name, and are checked", {
  run <- canter_compile(difference())
  expect_equal(c(run(5, 3), run(y = 5, x = 3), run(5, x = 3)), c(2, -2, -2))
  expect_output(print(run), "(x: tensor<f32>, y: tensor<f32>) -> (tensor<f32>)", fixed = TRUE)
  expect_refused(run(1), "takes 2 arguments, not 1")
  expect_refused(run(1, z = 1), "no input called z")
  expect_refused(run(x = 1, x = 1), "x is given twice")
  expect_refused(run(1, m), "y must be tensor<f32>, not tensor<2x3xf32>")
  dynamic <- canter_compile(difference(NA))
  expect_equal(c(dynamic(5, 3), dynamic(1:2, 3:4)), c(2, -2, -2))
  expect_refused(dynamic(1:2, 1:3), "subtract")
})

test_that("options reach the compiler", {
  expect_equal(canter_compile(difference(), engine = "reference", exact = TRUE, threads = 1)(5, 3), 2)
  expect_refused(canter_compile(difference(), engine = "slow"), "fast or reference")
  expect_refused(canter_compile(difference(), threads = 1.5), "threads must be an integer")
  expect_refused(canter_compile("text"), "must be a Func or a Module")
  noise <- traced(function() hlo_rng(0, 1, 4), list())
  expect_identical(canter_compile(noise, seed = 7)(), canter_compile(noise, seed = 7)())
})

test_that("a token is NULL, and a quantized tensor is its storage", {
  local_func()
  token <- hlo_input("token", "token")
  run <- canter_compile(hlo_return(token, hlo_uniform_dequantize(hlo_input("q", "!quant.uniform<i8:f32, 0.5:1>", 2))))
  expect_identical(run(NULL, c(3, -5)), list(NULL, c(1, -3)))
  expect_refused(run(1, c(3, -5)), "must be NULL")
})

test_that("Ctrl-C stops a run", {
  count_to <- function(end) hlo_while(0L, cond = function(i) i != end, body = function(i) (i + 1) %% 1000)
  run <- canter_compile(traced(count_to, list(0L)))
  # A lost signal must not leave the loop running for ever.
  setTimeLimit(elapsed = 60)
  on.exit(setTimeLimit())
  outcome <- tryCatch({
    system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
    run(-1)
  }, interrupt = function(condition) "interrupted")
  expect_identical(outcome, "interrupted")
  expect_identical(run(7), 7L)
})

test_that("programs are written and read", {
  func <- difference()
  files <- tempfile(fileext = c(".mlir", ".mlirbc"))
  for (file in files) canter_save(func, file, target = "1.0.0")
  expect_match(readLines(files[[1]]), "stablehlo.subtract", all = FALSE)
  artifact <- canter_serialize(func, "1.0.0")
  expect_length(grepRaw("StableHLO_v1.0.0", artifact), 1)
  for (module in c(lapply(files, canter_load), canter_parse(artifact), canter_parse(repr(func)))) {
    expect_equal(canter_compile(module)(y = 3, x = 5), 2)
  }
  expect_refused(canter_parse(artifact[1:40]), "<input>")
  expect_refused(canter_parse("func.func @main("), "<input>:1:")
  expect_refused(canter_load("missing.mlir"), "missing.mlir")
  expect_refused(canter_save(func, file <- tempfile(), target = "99.0.0"), "99.0.0")
  expect_false(file.exists(file))
})

test_that("weights come from arrays or from an archive", {
  weigh <- function(x) x * hlo_parameter('w "1"', "f32", c(2, 3)) + hlo_parameter("b", "f32")
  func <- traced(weigh, list(m), "f32")
  weights <- list('w "1"' = n, b = 2)
  expect_equal(canter_compile(func, parameters = weights)(m), m * n + 2)
  for (file in tempfile(fileext = c(".irpa", ".safetensors"))) {
    canter_save_parameters(weights, file)
    expect_identical(canter_load_parameters(file)[names(weights)], weights)
    expect_equal(canter_compile(func, parameters = file)(m), m * n + 2)
    expect_equal(canter_compile(func, parameters = c(model = file))(m), m * n + 2)
  }
  expect_refused(canter_compile(func, parameters = weights[1]), '"b"|\'b\'')
  expect_refused(canter_save_parameters(list(1), file), "a name of its own")
})

# A model of y = x %*% weights for any number of rows, in the wire format of onnx.proto. Each length is below 128.
write_onnx <- function(weights, opset = 17) {
  number <- function(field, value) as.raw(c(8 * field, value))
  nested <- function(field, ...) c(as.raw(c(8 * field + 2, length(c(...)))), ...)
  text <- function(field, value) nested(field, charToRaw(value))
  rows_of <- function(field, name, columns) {
    shape <- nested(2, nested(1, text(2, "n")), nested(1, number(1, columns)))
    nested(field, text(1, name), nested(2, nested(1, number(1, 1), shape)))
  }
  data <- nested(9, writeBin(c(t(weights)), raw(), size = 4, endian = "little"))
  graph <- nested(
    7, nested(1, text(1, "x"), text(1, "w"), text(2, "y"), text(4, "MatMul")),
    nested(5, number(1, nrow(weights)), number(1, ncol(weights)), number(2, 1), text(8, "w"), data),
    rows_of(11, "x", nrow(weights)), rows_of(12, "y", ncol(weights))
  )
  file <- tempfile(fileext = ".onnx")
  writeBin(c(number(1, 8), graph, nested(8, number(2, opset))), file)
  file
}

test_that("an ONNX model is imported", {
  file <- write_onnx(t(n))
  expect_equal(canter_compile(canter_load(file))(x = m), m %*% t(n))
  expect_output(print(canter_import_onnx(file, sizes = c(n = 5))), "tensor<5x3xf32>")
  expect_refused(canter_import_onnx(file, sizes = c(n = -1)), "whole number")
  expect_warning(canter_import_onnx(write_onnx(t(n), opset = 99)), "99")
  writeBin(readBin(file, raw(), 30), file)
  expect_refused(canter_import_onnx(file), basename(file))
})
