"""Donated arguments: what is reused, and what must never be overwritten."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.errors import JaxRuntimeError

from peer import xla_device

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.filterwarnings("error")]

X = np.arange(256 * 64, dtype=np.float32).reshape(256, 64) % 17
ROWS = np.array([3, 200, 7])


def adam_step(weights, mean, square):
    gradient = X.T @ (X @ weights[:64]) / 1e6
    gradient = jnp.tile(gradient, (4, 1))
    mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
    return weights - mean / (jnp.sqrt(square) + 1), mean, square


IN_PLACE = {
    "slice": lambda x: lax.dynamic_update_slice(x, x[:1] + 1, (x[0, 5].astype(int), 0)),
    "scatter": lambda x: x.at[ROWS].add(1),
    "two updates": lambda x: x.at[3].set(1).at[:, 2].set(7).reshape(256, 64),
    "loop": lambda x: lax.fori_loop(0, 100, lambda i, x: x.at[i].add(i), x),
    "branch": lambda x: lax.cond(x[0, 1] > 0, lambda: x.at[9].set(0), lambda: x),
    "elementwise": lambda x: 2 * x + 1,
    "swap": lambda x, y: (y, x),
    "update and read": lambda x, y: ((x := x.at[4].set(2)), y * x.sum(0)),
    "optimizer": adam_step,
}
# These read an argument while they write the result of its size.
OTHERS = {
    "reverse": lambda x: x[::-1],
    "product": lambda x: x @ x[:64],
    "both": lambda x, y: (x + y, x - y),
    "twice": lambda x, y: (x, x),
    "old and new": lambda x, y: (x.at[0].set(5), x),
    "constant": lambda x, y: (jnp.asarray(X), y + x[0]),
}


def run_donated(function):
    """The memory of a call and whether it reused every argument. It must agree with `cpu`."""
    count = function.__code__.co_argcount
    with jax.default_device(xla_device()):
        want = jax.jit(function)(*(X + i for i in range(count)))
    args = [jnp.asarray(X) + i for i in range(count)]
    places = {x.unsafe_buffer_pointer() for x in args}
    donating = jax.jit(function, donate_argnums=range(count), keep_unused=True)
    compiled = donating.lower(*args).compile()
    got = compiled(*args)
    assert all(x.is_deleted() for x in args)
    used = [x.unsafe_buffer_pointer() for x in jax.tree.leaves(got)]
    assert len(set(used)) == len(used)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-5, 1e-5), got, want)
    return compiled.memory_analysis(), set(used) == places


@pytest.mark.parametrize("name", IN_PLACE)
def test_results_stay_in_donated_memory(name):
    memory, is_reused = run_donated(IN_PLACE[name])
    assert is_reused
    assert memory.alias_size_in_bytes == memory.output_size_in_bytes
    if name != "optimizer":
        assert memory.temp_size_in_bytes < X.nbytes / 8


@pytest.mark.parametrize("name", OTHERS)
def test_results_are_right_where_that_cannot_be(name):
    run_donated(OTHERS[name])


def test_spares_a_view_of_the_argument():
    x, y = jnp.asarray(X) + 0, jnp.asarray(X)
    view = np.asarray(x)
    z = jax.jit(jnp.add, donate_argnums=0)(x, y)
    assert (x.is_deleted(), y.is_deleted()) == (True, False)
    np.testing.assert_array_equal(z, 2 * X)
    np.testing.assert_array_equal(view, X)


def test_spares_memory_of_the_host(device):
    memory = np.ones(1040, dtype=np.float32)
    x = jax.device_put(memory[-memory.ctypes.data % 64 // 4 :], device)
    assert (jax.jit(jnp.negative, donate_argnums=0)(x) == -1).all()
    assert (memory == 1).all()


@pytest.mark.parametrize("donated", [0, (0, 1)])
def test_one_array_as_two_arguments(donated):
    x = jnp.asarray(X) + 0
    f = jax.jit(lambda a, b: (a.at[0].set(9), b + 1), donate_argnums=donated)
    with pytest.raises(JaxRuntimeError, match="cannot be another argument as well"):
        f(x, x)
    np.testing.assert_array_equal(x, X)
