"""Steps that overlap, and kernels that are cut up by the number of threads."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import canter

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.standard_normal(shape).astype(np.float32) / 8


def independent_loops(xs, w):
    def scan(x):
        return lax.scan(lambda h, row: (jnp.tanh(h @ w + row), h.sum()), x[0], x)

    return [scan(x) for x in xs], jnp.sort(xs[0].ravel()), jnp.cumsum(xs[1].ravel())


def branches_in_a_loop(x, ws):
    def step(_, h):
        a, b, c = (jnp.tanh(h @ w) for w in ws)
        return lax.cond(a[0, 0] > 9, lambda: a, lambda: (a + b * c) / 2)

    return lax.fori_loop(0, 12, step, x)


def layers(ws, x):
    for w in ws:
        x = jnp.tanh(x @ w)
        x = x - x.mean(-1, keepdims=True)
    return (x * x).sum()


def convolution(x, w):
    numbers = ("NHWC", "HWIO", "NHWC")
    y = lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=numbers)
    return jnp.maximum(y, 0)


def narrow_reductions(x):
    x = jnp.round(8 * x).astype(jnp.bfloat16)
    total = lax.reduce(x, jnp.bfloat16(0), lax.add, (0,))
    return total.astype("f4"), x.max().astype("f4")


CASES = {
    independent_loops: lambda: ([noise(40, 8, 64) for _ in range(4)], noise(64, 64)),
    branches_in_a_loop: lambda: (noise(48, 96), [noise(96, 96) for _ in range(3)]),
    layers: lambda: ([noise(128, 128) for _ in range(3)], noise(1003, 128)),
    convolution: lambda: (noise(1, 23, 25, 32), noise(3, 3, 32, 200)),
    narrow_reductions: lambda: (
        np.resize([0.125, 0.25, -0.375], 100_001).astype("f4"),
    ),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_results_do_not_depend_on_the_number_of_threads(case):
    fn = jax.jit(jax.value_and_grad(case) if case is layers else case)
    args = CASES[case]()
    text = fn.lower(*args).as_text()

    def run(threads):
        program = canter.compile(text, threads=threads)
        return jax.tree.leaves(program(*jax.tree.leaves(args)))

    alone = run(1)
    for ours, theirs in zip(alone, jax.tree.leaves(fn(*args)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
    for threads in (2, 7, 64) * 3:
        for ours, first in zip(run(threads), alone, strict=True):
            np.testing.assert_array_equal(ours, first)
