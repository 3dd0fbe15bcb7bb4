"""No rewrite turns a zero into noise, a number into an infinity, or a NaN into either."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import canter


def run(function, *args):
    return canter.compile(jax.jit(function).lower(*args).as_text())(*args)


@pytest.mark.parametrize(
    "difference",
    [
        lambda x, y, same_x: x * y - y * x,
        lambda x, y, same_x: x * y - same_x * y,
        lambda x, y, same_x: x * y + -y * same_x,
        lambda x, y, same_x: (x + y) * y - y * (y + x),
        lambda x, y, same_x: jnp.cross(x, x),
        lambda x, y, same_x: jnp.cross(x, same_x),
        lambda x, y, same_x: jnp.outer(x, y) - jnp.outer(y, x).T,
    ],
)
def test_equal_products_cancel(difference):
    x, y = np.random.default_rng(0).random((2, 100, 3), np.float32)
    text = jax.jit(difference, keep_unused=True).lower(x, y, x).as_text()
    assert not canter.compile(text)(x, y, x.copy()).any()


@pytest.mark.parametrize("size", [3e37, 1e-37])
@pytest.mark.parametrize("queries", [1, 200])
def test_attention_to_values_near_the_ends_of_the_range(queries, size):
    rng = np.random.default_rng(0)
    scores = rng.random((queries, 512), np.float32)
    scores[0, 3] = 50
    scores[-1, 3] = 0
    values = ((1 + rng.random((512, 16))) * size).astype("f4")
    weights = np.exp(scores.astype("f8"))
    want = weights / weights.sum(1, keepdims=True) @ values
    got = run(lambda s, v: jax.nn.softmax(s) @ v, scores, values)
    np.testing.assert_allclose(got, want, rtol=1e-5)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize(
    ("size", "scale"),
    [(1, np.inf), (1, np.nan), (1e37, 1e-6), (1e-30, 1e37), (1e30, 1e20), (np.inf, 0)],
)
def test_scaled_weights_mean_what_is_written(size, scale, rows, axis):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 128, (64, 64), np.int8)
    codes[:, 0], codes[5], codes[5, 1] = 0, 0, 100
    x = np.full((rows, 64), size if axis == 0 else 1, "f4")
    x[:, 5] = size
    scales = np.full(64, 1e-6, "f4")
    scales[[0, 1, 5]] = scale
    scales = np.expand_dims(scales, axis)
    with np.errstate(all="ignore"):
        want = (x[..., None] * (codes * scales).astype("f8")).sum(1).astype("f4")
    got = run(lambda x, w, s: x @ (w.astype("f4") * s), x, codes, scales)
    np.testing.assert_allclose(got, want, rtol=1e-5)
