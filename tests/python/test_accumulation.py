"""The error of every accumulation stays small, however long it is.

The expected values are exact, or in `long double`. The engines are never compared with
each other here, since both once made the same mistake.
"""

import jax
import jax.numpy as jnp
import numpy as np
import onnx.parser
import pytest
from jax import lax
from ml_dtypes import bfloat16, finfo, float8_e5m2

import canter
from harness import run_canter

MODES = {"fast": {}, "exact": {"exact": True}, "reference": {"engine": "reference"}}
FLOATS = [bfloat16, np.float16, np.float32, np.float64]
# Lines, and the length of each. The longest are too slow for the reference engine.
SHAPES = [(3, 9), (5, 300), (67, 1001), (1, 70_001)]
LONG_SHAPES = [(40, 50_021), (1, 10_000_000)]


def name_of(value):
    return getattr(value, "__name__", None)


def run(function, *args, mode="fast", **options):
    with jax.enable_x64():
        text = jax.jit(function, keep_unused=True).lower(*args).as_text()
    return canter.compile(text, **MODES[mode], **options)(*args)


def wide(x):
    if np.iscomplexobj(x):
        return x.astype(np.clongdouble)
    return x.astype(np.float64).astype(np.longdouble)


def terms(shape, dtype):
    """Numbers whose sums are exact in `long double`, and in range even for f16.

    The first line repeats one number, which makes the errors of a plain sum add up.
    """
    x = np.random.default_rng(1).integers(2**38, 2**39, shape) / 2**39
    x[0] = x[0, 0]
    if dtype == np.float16:
        x /= max(1, 2 ** (shape[1].bit_length() - 15))
    return (x * (1 - 2j) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def assert_accurate(got, want, ulps):
    """To so many ULP of f32 or f64, and then one rounding to a narrower type."""
    eps = float(finfo(got.dtype).eps)
    allowed = ulps * min(eps, 2.0**-23) + eps / 2
    assert got.shape == want.shape
    error = np.abs(wide(got) - want)
    assert (error <= allowed * np.abs(want)).all(), (error / np.abs(want)).max() / eps


def zero(x):
    return np.zeros((), x.dtype)


def along(axis, size, rest=1):
    return (size, rest) if axis == 0 else (rest, size)


def reduce(x, axis):
    return lax.reduce(x, zero(x), lax.add, (axis,))


def reduce_two(x, axis):
    def add_both(p, q):
        return p[0] + q[0], q[1] + p[1]

    return lax.reduce((-x, x), (zero(x), zero(x)), add_both, (axis,))[1]


def reduce_without_nans(x, axis):
    def add(p, q):
        return lax.select(p != p, q, p + q)

    return lax.reduce(x, zero(x), add, (axis,))


def reduce_by_sign_bits(x, axis):
    def add(p, q):
        return p + jnp.where(jnp.signbit(q), -jnp.abs(q), jnp.abs(q))

    return lax.reduce(x, zero(x), add, (axis,))


def reduce_window(x, axis):
    window = along(axis, x.shape[axis])
    return lax.reduce_window(x, zero(x), lax.add, window, (1, 1), "VALID").ravel()


def segment_sum(x, axis):
    segments = lax.broadcasted_iota("i4", x.shape, 1 - axis)
    return jax.ops.segment_sum(x.ravel(), segments.ravel(), x.shape[1 - axis])


def add_rows(x, axis):
    rows = jnp.moveaxis(x, axis, 0)
    return jnp.zeros_like(rows[:2]).at[jnp.ones(len(rows), "i4")].add(rows)[1]


def gradient_of_a_lookup(x, axis):
    """The table is far larger than what is looked up in it."""
    rows = jnp.moveaxis(x, axis, 0)
    table = jnp.zeros((3 * len(rows), rows.shape[1]), x.dtype)
    places = jnp.full(len(rows), 7)
    return jax.vjp(lambda t: t[places], table)[1](rows)[0][7]


def matvec(x, axis):
    return jnp.tensordot(x, jnp.ones(x.shape[axis], x.dtype), (axis, 0))


def matmul(x, axis):
    return jnp.tensordot(x, jnp.ones((x.shape[axis], 5), x.dtype), (axis, 0))[:, 3]


def convolution(x, axis, features=1):
    signal = jnp.moveaxis(x, axis, 1)[:, None]
    kernel = jnp.ones((features, 1, x.shape[axis]), x.dtype)
    return lax.conv(signal, kernel, (1,), "VALID")[:, 0, 0]


def wide_convolution(x, axis):
    return convolution(x, axis, 4)


# The matrix kernel sums blocks of up to 1,280 terms in order.
SUMS = {reduce: 16, reduce_two: 16, reduce_window: 16, segment_sum: 16, add_rows: 16}
SUMS |= {gradient_of_a_lookup: 16, convolution: 16}
SUMS |= {matvec: 256, matmul: 256, wide_convolution: 256}


def check_sum(op, dtype, shape, axis, mode):
    x = terms(shape, dtype)
    got = run(lambda x: op(x, axis), x if axis else x.T.copy(), mode=mode)
    assert_accurate(got, wide(x).sum(1), SUMS.get(op, 16))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [*FLOATS, np.complex64, np.complex128], ids=name_of)
@pytest.mark.parametrize("op", SUMS, ids=name_of)
def test_sums(op, dtype, mode):
    for i, shape in enumerate(SHAPES):
        check_sum(op, dtype, shape, (i + (mode == "exact")) % 2, mode)


@pytest.mark.parametrize("dtype", [bfloat16, np.float32, np.float64], ids=name_of)
@pytest.mark.parametrize("op", SUMS, ids=name_of)
def test_long_sums(op, dtype):
    check_sum(op, dtype, LONG_SHAPES[0], 0, "fast")
    check_sum(op, dtype, LONG_SHAPES[dtype == np.float32], 1, "fast")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("op", [reduce_without_nans, reduce_by_sign_bits], ids=name_of)
def test_a_sum_whose_body_does_more_than_add(op, dtype, mode):
    for axis, shape in enumerate(SHAPES[-2:]):
        check_sum(op, dtype, shape, axis, mode)


def test_a_long_product_that_runs_a_block_of_rows_at_a_time():
    x = terms((1, 300_000), np.float32)[0]
    factors = np.exp2(np.arange(100) % 9, dtype="f4")

    def product(x, factors, ones):
        return jnp.sqrt(jnp.outer(factors, x) ** 2) @ ones

    got = run(product, x, factors, np.ones((len(x), 8), "f4"))
    assert_accurate(got[:, 5], wide(x).sum() * factors, 256)


@pytest.mark.parametrize("mode", MODES)
def test_a_sum_of_8_bit_floats(mode):
    x = np.ones((1, 4096), float8_e5m2)
    for op in (reduce, reduce_two, segment_sum):
        assert run(lambda x, op=op: op(x, 1), x, mode=mode) == 4096


def running(x, initial, op, axis, reverse):
    """As JAX gives it to a plugin."""
    length = x.shape[axis]
    padding = along(axis, (0, length - 1) if reverse else (length - 1, 0), (0, 0))
    initial = np.array(initial, x.dtype)
    return lax.reduce_window(x, initial, op, along(axis, length), (1, 1), padding)


def check_running(x, initial, op, expect, axis, reverse, mode, ulps):
    given = x[:, ::-1] if reverse else x
    given = (given if axis else given.T).copy()
    got = run(lambda x: running(x, initial, op, axis, reverse), given, mode=mode)
    got = got if axis else got.T
    assert_accurate(got[:, ::-1] if reverse else got, expect(wide(x), axis=1), ulps)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("dtype", [*FLOATS, np.complex64, np.complex128], ids=name_of)
def test_running_sums(dtype, reverse, mode):
    for i, shape in enumerate(SHAPES):
        x, axis = terms(shape, dtype), (i + reverse) % 2
        check_running(x, 0, lax.add, np.cumsum, axis, reverse, mode, 2)


@pytest.mark.parametrize(("dtype", "reverse"), [("f4", False), ("f8", True)])
def test_a_long_running_sum(dtype, reverse):
    x = terms(LONG_SHAPES[1], dtype)
    check_running(x, 0, lax.add, np.cumsum, 1, reverse, "fast", 2)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_products(dtype, mode):
    steps = np.random.default_rng(2).normal(0, 0.01, (2, 2500))
    x = np.exp(np.stack([steps, -steps], 2).reshape(2, -1)).astype(dtype)
    for reverse in (False, True):
        check_running(x, 1, lax.mul, np.cumprod, int(reverse), reverse, mode, 2)
    got = run(lambda x: lax.reduce(x, np.ones((), dtype), lax.mul, (1,)), x, mode=mode)
    assert_accurate(got, wide(x).prod(1), 2)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_running_logsumexp(dtype, reverse, mode):
    x = (1 + terms((2, 30_001), np.float64)).astype(dtype)
    expect = np.logaddexp.accumulate
    check_running(x, -np.inf, jnp.logaddexp, expect, 1, reverse, mode, 8)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [7, 300])
def test_complex_running_logsumexp(length, reverse, mode):
    def expect(x, axis):
        return np.log(np.exp(x).cumsum(axis))

    x = terms((3, length), np.complex64) / 2 + 1
    check_running(x, -np.inf, jnp.logaddexp, expect, 1, reverse, mode, 8)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_the_gradient_of_a_maximum_that_many_windows_share(dtype, mode):
    length = 600
    source = terms((1, length), dtype)[0]
    x = (np.arange(2 * length - 1) == length - 1).astype(dtype)

    def gradient(x, source):
        def pool(x):
            return lax.reduce_window(x, -np.inf, lax.max, (length,), (1,), "VALID")

        return jax.vjp(pool, x)[1](source)[0]

    assert_accurate(
        run(gradient, x, source, mode=mode), wide(x) * wide(source).sum(), 2
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [*FLOATS, np.complex128], ids=name_of)
@pytest.mark.parametrize("rows", [20, 5000])
def test_a_scatter_leaves_the_rest_alone_and_drops_what_is_outside(rows, dtype, mode):
    rng = np.random.default_rng(3)
    table = rng.integers(-9, 9, (2, rows, 3)).astype(dtype)
    places = rng.choice([0, 1, 5, rows - 1, rows, rows + 9], (2, 100)).astype("i4")
    updates = rng.integers(-2, 3, (2, 100, 3)).astype(dtype)
    want = table.copy()
    for batch, (where, what) in enumerate(zip(places, updates, strict=True)):
        np.add.at(want[batch], where[where < rows], what[where < rows])
    add = jax.vmap(lambda t, p, u: t.at[p].add(u, mode="drop"))
    np.testing.assert_array_equal(run(add, table, places, updates, mode=mode), want)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_sums_keep_infinities_and_the_sign_of_zero(dtype, mode):
    x = np.ones((4, 9000), dtype)
    x[0], x[1, 77], x[2, [5, 8000]], x[3] = (
        -0.0,
        np.inf,
        [np.inf, -np.inf],
        finfo(dtype).max,
    )
    minus_zero = np.array(-0.0, dtype)
    got = run(
        lambda x: lax.reduce(x, minus_zero, lambda p, q: p + q, (1,)), x, mode=mode
    )
    np.testing.assert_array_equal(got, [0, np.inf, np.nan, np.inf])
    assert np.signbit(got[0])


@pytest.mark.parametrize("op", SUMS, ids=name_of)
def test_a_long_sum_does_not_depend_on_the_threads(op):
    x = terms((9, 100_003), np.float32)
    alone, *others = (run(lambda x: op(x, 1), x, threads=n) for n in (1, 2, 7))
    assert all((alone == other).all() for other in others)


def test_jax_draws_from_all_of_many_narrow_probabilities():
    with jax.default_device(jax.devices("canter")[0]):
        p = jnp.full(1000, 0.001, jnp.bfloat16)
        draws = np.asarray(jax.random.choice(jax.random.key(0), 1000, (4000,), p=p))
        slopes = jax.grad(lambda x: jnp.cumsum(x).astype("f4").sum())(p)
    assert abs(draws.mean() - 500) < 25
    np.testing.assert_array_equal(slopes, np.arange(1000, 0, -1).astype(bfloat16))


def test_a_sum_over_many_devices(tmp_path):
    program = """sdy.mesh @mesh = <["a"=2048]>
      func.func @main(%x: tensor<2048x3xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}, {}]>})
          -> (tensor<3xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
        %zero = stablehlo.constant dense<0.0> : tensor<f32>
        %y = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
          : (tensor<2048x3xf32>, tensor<f32>) -> tensor<3xf32>
        return %y : tensor<3xf32>
      }"""
    x = terms((3, 2048), np.float32)
    (got,) = run_canter(tmp_path, program, [x.T.copy()], "--devices", 2048)
    assert_accurate(got, wide(x).sum(1), 16)


@pytest.mark.parametrize("mode", MODES)
def test_the_cumsum_of_onnx(tmp_path, mode):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 17]>
      g (float[n] x) => (float[n] y) {
        axis = Constant <value = int64 {0}> ()
        y = CumSum <reverse = 1> (x, axis)
      }""")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    module = canter.graph.convert(canter.graph.read_onnx(tmp_path / "m.onnx"))
    x = terms((1, 9000), np.float32)[0]
    got = canter.compile(str(module), **MODES[mode])(x)
    assert_accurate(got, wide(x).cumsum()[::-1], 2)
