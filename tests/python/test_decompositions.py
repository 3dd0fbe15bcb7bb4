"""The ops outside the core, against SciPy, NumPy and XLA."""

import itertools

import jax
import ml_dtypes
import numpy as np
import pytest
from scipy import special

from harness import ENGINES, canter, run_canter, run_xla
from programs import Program, element, tensor, type_of, ulps

pytestmark = [
    pytest.mark.parametrize("engine", ENGINES),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

INVERSES = {
    name: getattr(np, "arc" + name[1:])
    for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh")
}
HYPERBOLIC = {"cosh": np.cosh, "sinh": np.sinh}


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(dtype)


def whole_line(dtype, count):
    """Every magnitude, the neighbours of 1, and the edge of exp's range."""
    info = np.finfo(dtype)
    sizes = [
        np.geomspace(float(info.tiny), float(info.max) / 2, count),
        np.linspace(0, 10, count),
        1 + np.outer([-1, 1], np.geomspace(float(info.eps), 0.5, count // 4)).ravel(),
        [1, np.log(info.max) + 0.5, info.max, np.inf],
    ]
    return np.outer([1, -1], np.concatenate(sizes)).ravel().astype(dtype)


def worst_errors(folder, engine, x, exact):
    p = Program(x)
    text = p.text(*(p.op(f"chlo.{name}", "%arg0") for name in exact))
    got = run_canter(folder, text, [x], engine=engine)
    return {name: ulps(y, exact[name]) for name, y in zip(exact, got, strict=True)}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_real_functions_over_the_whole_line(tmp_path, engine, dtype):
    x = np.append(whole_line(dtype, 2000), dtype(np.nan))
    functions = INVERSES | HYPERBOLIC
    exact = {name: f(x.astype(np.longdouble)) for name, f in functions.items()}
    exact["erf"] = special.erf(x.astype(np.float64))
    errors = worst_errors(tmp_path, engine, x, exact)
    assert {name: error for name, error in errors.items() if error > 4} == {}


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_functions_over_the_whole_plane(tmp_path, engine, dtype):
    line = whole_line(np.finfo(dtype).dtype.type, 24)
    z = np.empty((len(line), len(line)), dtype)
    z.real, z.imag = line[:, None], line
    exact = {name: f(z.astype(np.clongdouble)) for name, f in INVERSES.items()}
    errors = worst_errors(tmp_path, engine, z, exact)
    assert {name: error for name, error in errors.items() if error > 4} == {}


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-12)]
)
def test_special_functions(tmp_path, engine, dtype, tolerance):
    x = np.append(np.linspace(-8.97, 26, 3001), [1e-20, 1e9, np.inf, np.nan]).astype(
        dtype
    )
    unit = np.linspace(-1, 1, len(x)).astype(dtype)
    order = (np.arange(len(x)) % 4).astype(dtype)
    p = Program(x, unit, order, abs(x), order + 1.5)
    wide = x.astype(np.float64)
    cases = [
        (p.op("chlo.erfc", "%arg0"), special.erfc(wide), 1, np.finfo(dtype).tiny),
        (p.op("chlo.bessel_i1e", "%arg0"), special.i1e(wide), 2, 0),
        (p.op("chlo.lgamma", "%arg0"), special.gammaln(wide), 1, 1e-14),
        (p.op("chlo.digamma", "%arg0"), special.digamma(wide), 1, 1e-13),
        (p.op("chlo.erf_inv", "%arg1"), special.erfinv(unit.astype(np.float64)), 4, 0),
        (
            p.op("chlo.polygamma", "%arg2", "%arg3"),
            special.polygamma(order.astype(int), abs(wide)),
            1,
            1e-13,
        ),
        (
            p.op("chlo.zeta", "%arg4", "%arg3"),
            special.zeta(order.astype(np.float64) + 1.5, abs(wide)),
            1,
            0,
        ),
    ]
    got = run_canter(
        tmp_path, p.text(*(case[0] for case in cases)), p.inputs, engine=engine
    )
    for line, y, (_, exact, factor, floor) in zip(p.lines, got, cases, strict=True):
        np.testing.assert_allclose(
            y, exact.astype(dtype), factor * tolerance, floor, err_msg=line
        )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("f32", np.float32),
        ("f8E4M3FNUZ", ml_dtypes.float8_e4m3fnuz),
        ("f8E5M2", ml_dtypes.float8_e5m2),
        ("f6E3M2FN", ml_dtypes.float6_e3m2fn),
        ("f4E2M1FN", ml_dtypes.float4_e2m1fn),
    ],
)
def test_next_after(tmp_path, engine, name, dtype):
    info = ml_dtypes.finfo(dtype)
    sizes = np.array(
        [0, info.smallest_subnormal, info.tiny, 1.5, 2, info.max], np.float32
    )
    a, b = np.meshgrid(*[np.append(sizes, -sizes)] * 2)
    p = Program(a, b)
    after = p.op(
        "chlo.next_after", *(p.cast("convert", x, to=name) for x in p.arguments)
    )
    (got,) = run_canter(
        tmp_path, p.text(p.cast("convert", after, to="f32")), [a, b], engine=engine
    )
    want = np.nextafter(a.astype(dtype), b.astype(dtype)).astype(np.float32)
    np.testing.assert_array_equal(got, want)


def test_implicit_broadcasting(tmp_path, engine):
    a, b = noise(2, 1, 4), noise(3, 1)
    p = Program(a, b)
    less = "{comparison_direction = #chlo<comparison_direction LT>}"
    mask = p.op(
        "chlo.broadcast_compare", *p.arguments, to="tensor<2x3x4xi1>", rest=less
    )
    full = "tensor<2x3x4xf32>"
    results = [p.op("chlo.broadcast_select", mask, *p.arguments, to=full)]
    results += [
        p.op(f"chlo.broadcast_{op}", "%arg1", "%arg0", to=full)
        for op in ("subtract", "next_after")
    ]
    got = run_canter(tmp_path, p.text(*results), [a, b], engine=engine)
    np.testing.assert_array_equal(got, [np.minimum(a, b), b - a, np.nextafter(b, a)])


@pytest.mark.parametrize(
    ("algorithm", "words"),
    [("THREE_FRY", 2), ("PHILOX", 2), ("PHILOX", 3), ("DEFAULT", 2)],
)
def test_random_bits_are_xlas(tmp_path, engine, algorithm, words):
    state = np.array([0x123456789ABCDEF, 2**64 - 3, 77][:words], np.uint64)
    p = Program(state)
    results = ["%arg0"]
    for shape, bits in itertools.product([(), (7,), (3, 4, 2), (3, 5, 1)], (8, 32, 64)):
        results += p.multi(
            "rng_bit_generator",
            ["%arg0"],
            [type_of(state), tensor(shape, f"ui{bits}")],
            f"{{rng_algorithm = #stablehlo<rng_algorithm {algorithm}>}}",
        )
    got = run_canter(tmp_path, p.text(*results), [state], engine=engine)
    for a, b in zip(got, run_xla(p.text(*results), [state]), strict=True):
        np.testing.assert_array_equal(a, b)


def test_rng_has_its_distribution(tmp_path, engine):
    p = Program(np.float32(2), np.float32(5), np.int32(-3), np.int32(4))
    shape = p.op(
        "constant", to="tensor<1xi64>", rest="{value = dense<20000> : tensor<1xi64>}"
    )

    def draw(a, b, kind, element):
        rest = f"{{rng_distribution = #stablehlo<rng_distribution {kind}>}}"
        return p.op("rng", a, b, shape, to=tensor([20000], element), rest=rest)

    text = p.text(
        draw("%arg0", "%arg1", "UNIFORM", "f32"),
        draw("%arg0", "%arg1", "NORMAL", "f32"),
        draw("%arg2", "%arg3", "UNIFORM", "i32"),
    )
    uniform, normal, whole = run_canter(tmp_path, text, p.inputs, engine=engine)
    assert 2 <= uniform.min() < 2.01 and 4.99 < uniform.max() < 5
    np.testing.assert_allclose(
        [uniform.mean(), normal.mean(), normal.std()], [3.5, 2, 5], atol=0.1
    )
    assert abs(np.corrcoef(uniform, normal)[0, 1]) < 0.03
    assert set(whole) == set(range(-3, 4))


def test_batch_norms_are_xlas(tmp_path, engine):
    x, row = noise(4, 3, 5), noise(3)
    p = Program(x, row, row[::-1].copy(), x * x)
    rest = "{epsilon = 0.01 : f32, feature_index = 1 : i64}"
    types = [type_of(x), type_of(row), type_of(row)]
    results = p.multi("batch_norm_training", p.arguments[:3], types, rest)
    results += p.multi(
        "batch_norm_grad", [*p.arguments[:2], *results[1:], "%arg3"], types, rest
    )
    results.append(
        p.op(
            "batch_norm_inference", "%arg3", *p.arguments[1:3], *results[1:3], rest=rest
        )
    )
    got = run_canter(tmp_path, p.text(*results), p.inputs, engine=engine)
    for a, b in zip(got, run_xla(p.text(*results), p.inputs), strict=True):
        np.testing.assert_allclose(a, b, 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("config", "shapes"),
    [
        ("bij,bjk->kbi", [(2, 3, 4), (2, 4, 5)]),
        ("iij,kl->lj", [(3, 3, 4), (2, 5)]),
        ("...ab,...b->a...", [(2, 5, 3, 4), (5, 4)]),
        ("aba->b", [(3, 2, 3)]),
    ],
)
def test_einsum(tmp_path, engine, config, shapes):
    p = Program(*(noise(*shape) for shape in shapes))
    want = np.einsum(config, *p.inputs)
    op = "einsum" if len(shapes) == 2 else "unary_einsum"
    result = p.op(
        op, *p.arguments, to=type_of(want), rest=f'{{einsum_config = "{config}"}}'
    )
    (got,) = run_canter(tmp_path, p.text(result), p.inputs, engine=engine)
    np.testing.assert_allclose(got, want, 1e-5, 1e-5)


@pytest.mark.parametrize(
    "config", ["ab", "abc->a", "ab->ac", "ab->ba", "ab,b->a", "aa->a"]
)
def test_einsum_that_does_not_fit(tmp_path, engine, config):
    p = Program(noise(2, 3))
    text = p.text(p.op("unary_einsum", "%arg0", rest=f'{{einsum_config = "{config}"}}'))
    np.save(tmp_path / "input_0.npy", p.inputs[0])
    assert (
        ":2:"
        in canter(
            "run", "-", "--input", tmp_path, input=text, engine=engine, status=1
        ).stderr
    )


def test_torch_index_select_with_a_batch(tmp_path, engine):
    x, index = noise(2, 3, 4, 5), np.array([[3, 0, 1], [2, 2, 0]], np.int32)
    want = np.stack([np.take(x[b], index[b], axis=1) for b in range(2)])
    p = Program(x, index)
    result = p.op(
        "torch_index_select",
        *p.arguments,
        to=type_of(want),
        rest="{dim = 2 : i64, batch_dims = 1 : i64}",
    )
    np.testing.assert_array_equal(
        run_canter(tmp_path, p.text(result), p.inputs, engine=engine)[0], want
    )


@pytest.mark.parametrize("contracted", [False, True])
def test_ragged_dot_with_sizes_for_each_batch(tmp_path, engine, contracted):
    lhs, sizes = noise(2, 6, 6), np.array([[1, 0, 4], [2, 3, 1]], np.int32)
    rhs = noise(2, 6, 4) if contracted else noise(3, 2, 6, 4)
    ends = sizes.cumsum(1)[..., None]
    member = (np.arange(6) >= ends - sizes[..., None]) & (np.arange(6) < ends)
    want = np.einsum(
        "bgk,bmk,bkn->gbmn" if contracted else "bgm,bmk,gbkn->bmn", member, lhs, rhs
    )
    numbers = (
        f"lhs_batching_dimensions = [0], rhs_batching_dimensions = [{1 - contracted}], "
        f"lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [{2 - contracted}], "
        f"lhs_ragged_dimensions = [{1 + contracted}], rhs_group_dimensions = [{'' if contracted else 0}]"
    )
    p = Program(lhs, rhs, sizes)
    result = p.op(
        "chlo.ragged_dot",
        *p.arguments,
        to=type_of(want),
        rest=f"{{ragged_dot_dimension_numbers = #chlo.ragged_dot<{numbers}>}}",
    )
    (got,) = run_canter(tmp_path, p.text(result), p.inputs, engine=engine)
    np.testing.assert_allclose(got, want, 1e-5, 1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_linear_algebra_is_xlas(tmp_path, engine, dtype):
    a, b = noise(2, 4, 4, dtype=dtype), noise(2, 4, 4, dtype=dtype)[::-1].copy()
    if dtype is np.complex64:
        a, b = a + 1j * b, b - 2j * a
    p = Program(a @ a.conj().mT + 4 * np.eye(4, dtype=dtype), b)
    results = [
        p.op("cholesky", "%arg0", rest=f"{{lower = {lower}}}")
        for lower in ("true", "false")
    ]
    for left, lower, unit, how in itertools.product(
        *[("true", "false")] * 3, ("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")
    ):
        rest = f"{{left_side = {left}, lower = {lower}, unit_diagonal = {unit}, transpose_a = #stablehlo<transpose {how}>}}"
        results.append(p.op("triangular_solve", *p.arguments, rest=rest))
    got = run_canter(tmp_path, p.text(*results), p.inputs, engine=engine)
    want = run_xla(p.text(*results), p.inputs)
    want[:2] = np.tril(want[0]), np.triu(want[1])
    for line, x, y in zip(p.lines, got, want, strict=True):
        np.testing.assert_allclose(x, y, 1e-4, 1e-4, err_msg=line)


def test_approximate_top_k_is_exact(tmp_path, engine):
    x = noise(3, 40)
    text = jax.jit(lambda x: jax.lax.approx_min_k(x, 4)).lower(x).as_text()
    values, places = run_canter(tmp_path, text, [x], engine=engine)
    np.testing.assert_array_equal(places, np.argsort(x)[:, :4])
    np.testing.assert_array_equal(values, np.sort(x)[:, :4])


def test_quantized_reduction_widens_and_limits_hold(tmp_path, engine):
    x = np.array([[-80, 0.25, 0.75, 60], [40, 40, 40, 40]], np.float32)
    narrow, wide = (
        "!quant.uniform<i8<-100:100>:f32, 0.5:10>",
        "!quant.uniform<i32:f32, 0.25:-7>",
    )
    p = Program(x, np.float32(0))
    q, zero = (p.cast("uniform_quantize", v, to=narrow) for v in p.arguments)
    scalar = tensor([], wide)
    body = f"({{^bb0(%a: {scalar}, %b: {scalar}): %c = stablehlo.add %a, %b : {scalar}\n stablehlo.return %c : {scalar}}})"
    total = p.op(
        "reduce",
        q,
        zero,
        to=tensor([2], wide),
        rest=body + " {dimensions = array<i64: 1>}",
    )
    text = p.text(q, p.cast("uniform_dequantize", total, to=element(x.dtype)))
    stored, sums = run_canter(tmp_path, text, p.inputs, engine=engine)
    assert stored.tolist() == [[-100, 10, 12, 100], [90] * 4]
    assert sums.tolist() == [-9, 160]
