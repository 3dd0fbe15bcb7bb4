"""Sorts as JAX writes them reach the kernels for keys, and agree with NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import canter, run_canter

# With ties, and both zeros.
X = np.random.default_rng(0).integers(-9, 10, (3, 200)) * np.float32([[1], [-1], [0.5]])
X = X.astype(np.float32)
ORDER = np.argsort(X, kind="stable")
Z = X[0] + 1j * X[1]


def run(folder, fn, x):
    """The result, and the program as the back end gets it."""
    program = jax.jit(fn).lower(x).as_text()
    canter("explain", "-", "--dump-ir", folder / "stages", input=program)
    (lowered,) = (folder / "stages").glob("*-lower.hlo")
    return run_canter(folder, program, [x])[0], lowered.read_text()


@pytest.mark.parametrize(
    ("fn", "x", "want"),
    [
        (jnp.lexsort, X, np.lexsort(X)),
        (jnp.lexsort, X > 0, np.lexsort(X > 0)),
        (jnp.sort, Z, np.sort(Z)),
    ],
)
def test_several_keys(tmp_path, fn, x, want):
    np.testing.assert_array_equal(run(tmp_path, fn, x)[0], want)


@pytest.mark.parametrize(
    ("fn", "want"),
    [
        (lambda x: jnp.argsort(x)[:, :5], ORDER[:, :5]),
        (lambda x: jnp.argsort(x)[1:, -5:-1:2], ORDER[1:, -5:-1:2]),
        (lambda x: jnp.argsort(x[0])[::-1][:5], ORDER[0, ::-1][:5]),
        (lambda x: jnp.sort(x.T, 0)[-3], np.sort(X)[:, -3]),
        (lambda x: lax.approx_min_k(x, 5)[1], ORDER[:, :5]),
        (lambda x: lax.approx_max_k(x, 5)[0], -np.sort(-X)[:, :5]),
    ],
)
def test_the_end_of_a_sort_is_a_top_k(tmp_path, fn, want):
    got, lowered = run(tmp_path, fn, X)
    np.testing.assert_array_equal(got, want)
    assert " sort(" not in lowered
