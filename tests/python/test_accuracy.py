"""The published errors of functions, and the ways in which a function reaches Canter."""

import importlib.util
import re

import jax
import mpmath
import numpy as np
import pytest
from jax import export, lax

import canter
from harness import ENGINES, ROOT, run_canter
from programs import Program, ulps

spec = importlib.util.spec_from_file_location(
    "measure", ROOT / "scripts/measure_accuracy.py"
)
measure = importlib.util.module_from_spec(spec)
spec.loader.exec_module(measure)
TABLE = {
    title: [cell.strip() for cell in cells.split("|")]
    for title, cells in re.findall(
        r"(?m)^\| (`.*?) \|(.*)\|$", measure.PAGE.read_text()
    )
}
SPECIAL = (
    "erf",
    "erf_inv",
    "erfc",
    "bessel_i1e",
    "lgamma",
    "digamma",
    "polygamma",
    "zeta",
)


@pytest.mark.parametrize(
    "row", measure.ROWS, ids=lambda row: row.title.replace("`", "")
)
def test_published_errors_hold(row):
    for name, published in zip(measure.TYPES, TABLE[row.title], strict=True):
        worst = measure.measure(row, name, 150)
        assert bool(worst) == bool(published)
        if worst:
            # The last place may differ with the C library.
            assert worst[0] <= float(published) + 0.5, (name, worst)
            if not row.op.endswith(SPECIAL):
                assert float(published) <= 4


def exactly(function, x):
    with mpmath.workprec(200):
        return np.array([complex(function(v.item())) for v in x])


LINE = np.float32([1e-30, 1e-7, 0.3, 0.99999, 1, 8.7, 10.3, 40.1, 70.3, 89.3])
NEAR_ZERO = np.complex64([1e-8 + 1e-8j, 3e-7 - 1e-3j, -1e-12 + 0.6j, 1e-20 + 1e-20j])


@pytest.mark.parametrize("any_size", [False, True])
@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("sinh", LINE),
        ("cosh", LINE),
        ("asinh", LINE),
        ("erf", LINE),
        ("sinh", NEAR_ZERO),
        ("asin", NEAR_ZERO),
    ],
)
def test_a_composite_is_as_accurate_as_its_op(name, x, any_size):
    shape = export.symbolic_shape("n") if any_size else x.shape
    function = jax.jit(getattr(lax, name))
    exported = export.export(function, platforms=["cpu"])(
        jax.ShapeDtypeStruct(shape, x.dtype)
    )
    assert f'composite "chlo.{name}"' in exported.mlir_module()
    exact = exactly(getattr(mpmath, name), x)
    for engine in ("fast", "reference"):
        got = canter.compile(exported.serialize(), engine=engine)(x)
        assert ulps(got, exact) <= 4


def test_a_composite_that_only_has_the_name_runs_its_decomposition():
    text = """func.func @main(%x: tensor<i32>) -> tensor<i32> {
      %y = stablehlo.composite "chlo.sinh" %x {decomposition = @f, version = 1 : i32}
        : (tensor<i32>) -> tensor<i32>
      return %y : tensor<i32>
    }
    func.func private @f(%x: tensor<i32>) -> tensor<i32> {
      %y = stablehlo.negate %x : tensor<i32>
      return %y : tensor<i32>
    }"""
    assert canter.compile(text)(np.int32(3)) == -3


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gamma_functions_keep_their_digits_near_their_roots(tmp_path, engine, dtype):
    steps = np.outer([-1, 1], np.geomspace(4 * np.finfo(dtype).eps, 0.1, 20)).ravel()
    x = np.add.outer([1, 1.4616321449683623, 2], steps).ravel().astype(dtype)
    p = Program(x)
    results = [p.op(f"chlo.{name}", "%arg0") for name in ("lgamma", "digamma")]
    results += [
        p.op("custom_call", "%arg0", rest=f'{{call_target_name = "cpu_{name}_ffi"}}')
        for name in ("lgamma", "digamma")
    ]
    exact = [exactly(f, x).real for f in (mpmath.loggamma, mpmath.digamma)] * 2
    got = run_canter(tmp_path, p.text(*results), [x], engine=engine)
    assert max(map(ulps, got, exact)) <= 6


@pytest.mark.parametrize("engine", ENGINES)
def test_polygamma_of_negative_numbers(tmp_path, engine):
    x = np.tile([-0.3, -2.7, -9.9, -10.2, -20.25, -1000.6], 3)
    p = Program(np.repeat([1.0, 2.0, 5.0], 6), x)
    (got,) = run_canter(
        tmp_path, p.text(p.op("chlo.polygamma", *p.arguments)), p.inputs, engine=engine
    )
    want = [float(mpmath.polygamma(int(n), v)) for n, v in zip(*p.inputs, strict=True)]
    np.testing.assert_allclose(got, want, rtol=1e-14)
