# Each op is built here at least once. The last test fails for one that is not.
seen <- character()

built <- function(build, ...) {
  func <- traced(build, list(...))
  seen <<- union(seen, strsplit(repr(func), "[^[:alnum:]_.-]+")[[1]])
  func
}

gives <- function(expected, build, ...) expect_equal(canter_compile(built(build, ...))(...), expected)

op <- function(name) get(paste0("hlo_", name))
i <- c(5L, -7L, 12L)
j <- c(1L, 2L, 3L)
z <- m + n * 1i

test_that("elementwise ops agree with R", {
  unary <- list(
    abs = abs, acos = acos, asin = asin, asinh = asinh, atan = atan, atanh = atanh, ceil = ceiling, chlo_tan = tan,
    cosh = cosh, cosine = cos, digamma = digamma, exponential = exp, exponential_minus_one = expm1, floor = floor,
    lgamma = lgamma, log = log, log2 = log2, log_plus_one = log1p, logistic = plogis, negate = `-`, sign = sign,
    sine = sin, sinh = sinh, sqrt = sqrt, tan = tan, tanh = tanh, round_nearest_even = round, is_finite = is.finite,
    is_inf = is.infinite, is_neg_inf = function(x) x == -Inf, is_pos_inf = function(x) x == Inf,
    bessel_i1e = function(x) besselI(x, 1, TRUE), cbrt = function(x) x^(1 / 3), exp2 = function(x) 2^x,
    erf = function(x) 2 * pnorm(x * sqrt(2)) - 1, erfc = function(x) 2 * pnorm(-x * sqrt(2)),
    erf_inv = function(x) qnorm((x + 1) / 2) / sqrt(2), round_nearest_afz = function(x) floor(x + 0.5),
    rsqrt = function(x) x^-0.5, square = function(x) x^2
  )
  for (name in names(unary)) gives(unary[[name]](abs(n) / 5), op(name), abs(n) / 5)
  binary <- list(
    add = `+`, subtract = `-`, multiply = `*`, divide = `/`, maximum = pmax, minimum = pmin, atan2 = atan2, power = `^`,
    remainder = function(x, y) x %% abs(y), complex = function(x, y) x + y * 1i
  )
  bitwise <- list(
    and = bitwAnd, or = bitwOr, xor = bitwXor, shift_left = function(x, y) x * 2^y, shift_right_logical = bitwShiftR,
    shift_right_arithmetic = function(x, y) x %/% 2^y
  )
  for (prefix in c("", "broadcast_")) {
    for (name in names(binary)) gives(binary[[name]](abs(m), n), op(paste0(prefix, name)), abs(m), n)
    for (name in names(bitwise)) gives(bitwise[[name]](i, j), op(paste0(prefix, name)), i, j)
    gives(m < n, function(x, y) op(paste0(prefix, "compare"))(x, y, comparison_direction = "LT"), m, n)
    gives(ifelse(m > 0, m, n), op(paste0(prefix, "select")), m > 0, m, n)
    gives(trigamma(2.5), op(paste0(prefix, "polygamma")), 1, 2.5)
    gives(pi^2 / 6, op(paste0(prefix, "zeta")), 2, 1)
    gives(1, function(x, y) (op(paste0(prefix, "next_after"))(x, y) - x) * 2^52, 1, 2)
  }
  gives(acosh(2), hlo_acosh, 2)
  gives(list(m, n, Conj(z)), function(z) c(hlo_real(z), hlo_imag(z), hlo_conj(z)), z)
  gives(bitwNot(i), hlo_not, i)
  gives(c(2, 30, 2), hlo_popcnt, i)
  gives(c(29, 0, 28), hlo_count_leading_zeros, i)
  gives(2^8, hlo_mulhi, 1048576L, 1048576L)
  gives(m * n + m, hlo_fma, m, n, m)
  gives(pmin(pmax(m, 0), 1), function(x) hlo_clamp(0, x, 1), m)
  gives(trunc(m), function(x) hlo_convert(x, "i32"), m)
  gives(127 * 2^23, function() hlo_bitcast_convert(hlo_scalar(1), "i32"))
  gives(1.25, function(x) hlo_reduce_precision(x, 5, 2), 1.3)
  gives(m * 0 + 3, function(x) hlo_constant_like(x, 3), m)
  gives(m, function() hlo_chlo_constant(m))
  gives(m, function(x) hlo_uniform_dequantize(hlo_uniform_quantize(x, "!quant.uniform<i8:f64, 0.25:1>")), m)
})

test_that("ops that move data agree with R", {
  gives(t(m), function(x) hlo_transpose(x, c(1, 0)), m)
  gives(c(t(m)), function(x) hlo_reshape(x, 6), m)
  gives(c(t(m)), function(x) hlo_dynamic_reshape(x, hlo_tensor(6L, shape = 1)), m)
  gives(m[, 3:1], function(x) hlo_reverse(x, 1), m)
  gives(m[, c(1, 3)], function(x) hlo_slice(x, c(0, 0), c(2, 3), c(1, 2)), m)
  gives(m[, 2:3], function(x) hlo_dynamic_slice(x, 0, 1, slice_sizes = c(2, 2)), m)
  gives(m[, 2:3], function(x) hlo_real_dynamic_slice(x, c(0, 1), c(2, 3), c(1, 1)), m)
  gives(cbind(m[, 1], n[, 1:2]), function(x) hlo_dynamic_update_slice(x, n[, 1:2], 0, 1), m)
  gives(cbind(m, n), function(x) hlo_concatenate(x, n, dimension = 1), m)
  gives(cbind(9, m), function(x) hlo_pad(x, 9, c(0, 1), c(0, 0), c(0, 0)), m)
  gives(cbind(9, m), function(x) hlo_dynamic_pad(x, 9, c(0, 1), c(0, 0), c(0, 0)), m)
  gives(unname(rbind(i, i)), function(x) hlo_broadcast(x, 2), i)
  gives(unname(cbind(i, i)), function(x) hlo_broadcast_in_dim(x, 0, c(3, 2)), i)
  gives(unname(cbind(i, i)), function(x) hlo_dynamic_broadcast_in_dim(x, c(3, 2), 0), i)
  gives(list(col(m) - 1, row(m) - 1), function() c(hlo_iota(1, "f32", 2:3), hlo_dynamic_iota(2:3, 0, "f32")))
  gives(3, function(x) hlo_get_dimension_size(x, 1), m)
  gives(n, function(x, y) hlo_get_tuple_element(hlo_tuple(x, y), 1), m, n)
  gives(list(m, n), hlo_optimization_barrier, m, n)
  columns <- GatherDimensionNumbers(0, 1, start_index_map = 1, index_vector_dim = 1)
  gives(m[, c(3, 1)], function(x) hlo_gather(x, cbind(c(2, 0)), columns, c(2, 1)), m)
  gives(m[, c(3, 1)], function(x) hlo_dynamic_gather(x, cbind(c(2, 0)), c(2, 1), dimension_numbers = columns), m)
  gives(m[, c(3, 1)], function(x) hlo_torch_index_select(x, c(2L, 0L), 1), m)
  elements <- ScatterDimensionNumbers(integer(), 0, scatter_dims_to_operand_dims = 0, index_vector_dim = 1)
  gives(i + c(20, 0, 10), function(x) hlo_scatter(x, cbind(c(2, 0)), c(10, 20), elements, update_computation = `+`), i)
  gives(sort(i, TRUE), function(x) hlo_sort(x, dimension = 0, is_stable = TRUE, comparator = `>`)[[1]], i)
  gives(list(c(12, 5), c(2, 0)), function(x) hlo_top_k(x, 2), i)
})

test_that("products, reductions and factorizations agree with R", {
  gives(m %*% t(n), hlo_dot, m, t(n))
  gives(crossprod(m, n), function(x, y) hlo_dot_general(x, y, list(0, 0)), m, n)
  gives(rowSums(m * n), function(x, y) hlo_dot_general(x, y, list(1, 1), list(0, 0), "HIGHEST"), m, n)
  gives(tcrossprod(m, n), function(x, y) hlo_einsum(x, y, "ij,kj->ik"), m, n)
  gives(t(m), function(x) hlo_unary_einsum(x, "ij->ji"), m)
  grouped <- function(x, y) {
    hlo_ragged_dot(x, y, c(1, 1), contracting_dims = list(1, 1), lhs_ragged_dimensions = 0, rhs_group_dimensions = 0)
  }
  gives(cbind(rowSums(m * n)), grouped, m, array(n, c(2, 3, 1)))
  layout <- ConvDimensionNumbers(0, 1, 2, 1, 0, 2, 0, 1, 2)
  signal <- function(x) array(as.double(x), c(1, 1, length(x)))
  expected <- signal(diff(c(0, i)))
  gives(expected, function(x) hlo_convolution(x, signal(c(-1, 1)), layout, 1, rbind(c(1, 0))), signal(i))
  gives(expected, function(x) hlo_dynamic_conv(x, signal(c(-1, 1)), rbind(c(1, 0))), signal(i))
  gives(colSums(m), function(x) hlo_reduce(x, 0, 0, hlo_add), m)
  gives(cumsum(i), function(x) hlo_reduce_window(x, 0, 3, padding = rbind(c(2, 0)), body = hlo_add), i)
  gives(list(cumsum(i), sum(i)), function(x) hlo_scan(x, 0L, 0, body = function(x, total) c(x + total, x + total)), i)
  gives(c(1, 0, 2), function(x) hlo_select_and_scatter(x, 1:2, 0, 2, select = `>=`, scatter = `+`), i)
  gives(m * n, function(x, y) hlo_map(c(x, y), computation = `*`), m, n)
  square <- tcrossprod(m)
  gives(chol(square), function(x) hlo_select(upper.tri(square, TRUE), hlo_cholesky(x, FALSE), 0), square)
  gives(forwardsolve(square, n), function(a, b) hlo_triangular_solve(a, b, TRUE, TRUE), square, n)
  gives(fft(c(z)), function(x) hlo_fft(x, "FFT", 6), c(z))
  center <- rowMeans(m)
  spread <- rowMeans((m - center)^2)
  normal <- (m - center) / sqrt(spread + 1)
  gives(list(normal, center, spread), function(x) hlo_batch_norm_training(x, c(1, 1), c(0, 0), 1, 0), m)
  gives(normal, function(x) hlo_batch_norm_inference(x, c(1, 1), c(0, 0), center, spread, 1, 0), m)
  gives(rowSums(n * normal), function(x) hlo_batch_norm_grad(x, c(1, 1), center, spread, n, 1, 0)[[2]], m)
})

test_that("control flow and collectives run, on one device", {
  gives(2, function(p) hlo_if(p, function() 1, function() 2), FALSE)
  gives(2, function(index) hlo_case(index, function() 1, function() 2, function() 3), 1L)
  gives(192, function(x) hlo_while(x, cond = function(x) x < 100, body = function(x) 2 * x), 3)
  negate <- traced(`-`, list(m))
  gives(-m, function(x) hlo_call(negate, x), m)
  gives(-m, function(x) hlo_composite(x, "my.negate", list(version = 1L), negate), m)
  gives(list(0, 0), function() c(hlo_replica_id(), hlo_partition_id()))
  gives(NULL, function() hlo_after_all(hlo_create_token()))
  alone <- list(0)
  gives(m, function(x) hlo_all_gather(x, 0, alone), m)
  gives(m, function(x) hlo_all_reduce(x, alone, computation = `+`), m)
  gives(m, function(x) hlo_all_to_all(x, 0, 1, 1, alone), m)
  gives(m, function(x) hlo_collective_broadcast(x, alone), m)
  gives(m, function(x) hlo_collective_permute(x, rbind(c(0, 0))), m)
  gives(m, function(x) hlo_collective_reduce(x, alone, computation = `+`), m)
  gives(m, function(x) hlo_cross_replica_sum(x, alone), m)
  gives(m, function(x) hlo_reduce_scatter(x, 0, alone, computation = `+`), m)
  gives(m, function(x) hlo_async_done(hlo_async_start(x, function(x) hlo_all_gather(x, 0, alone))), m)
})

test_that("the ops that R has no counterpart for get their types", {
  types <- function(values) vapply(c(values), function(value) repr(value$value_type), "")
  built(function(x, z) {
    token <- hlo_create_token()
    pair <- ValueType("f32", 2)
    expect_identical(types(hlo_infeed(token, output_types = list(pair, "token"))), c(repr(pair), "!stablehlo.token"))
    expect_identical(types(hlo_recv(token, 1, 3, TRUE, output_types = list(pair, "token")))[[1]], repr(pair))
    expect_identical(types(c(hlo_outfeed(x, token), hlo_send(x, token, 1, 2, TRUE))), rep("!stablehlo.token", 2))
    expect_identical(types(hlo_rng(0, 1, 2:3)), "tensor<2x3xf32>")
    state <- canter_array(1:2, "ui64")
    expect_identical(types(hlo_rng_bit_generator(state, "THREE_FRY", "ui8", 4)), c("tensor<2xui64>", "tensor<4xui8>"))
    expect_identical(shape(hlo_set_dimension_size(x, 2, 1)), c(2L, NA))
    expect_identical(shape(hlo_asin_acos_kernel(z)), 2:3)
    config <- CustomOpBackendConfig(list(StringAttr("a", "b"), BoolAttr("c", TRUE), ScalarAttr("d", 2, "i8")))
    result <- hlo_custom_call(x, call_target_name = "f", backend_config = config, output_types = pair,
                              attributes = list(e = hlo_attribute("array<i64: 1>")))
    expect_match(repr(result$func), '{a = "b", c = true, d = 2 : i8}', fixed = TRUE)
    expect_match(repr(result$func), "e = array<i64: 1>", fixed = TRUE)
    result
  }, m, z)
})

test_that("every op of the library has been built", {
  expect_identical(setdiff(ls(records), c(seen, paste0("func.", seen))), character())
})
