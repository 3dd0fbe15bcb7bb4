"""Running totals, scatters of integers and batched loops that are cut into parts."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import canter
from harness import run_canter

RNG = np.random.default_rng(0)
BATCH, STEPS = 768, 300


def noise(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def run(folder, fn, *args):
    """The results, which are the same on any number of threads, and the lowered graph."""
    text = jax.jit(fn, keep_unused=True).lower(*args).as_text()
    results = run_canter(folder, text, args, "--dump-ir", folder)
    for threads in 1, 2, 7, 64:
        again = jax.tree.leaves(canter.compile(text, threads=threads)(*args))
        for ours, first in zip(again, results, strict=True):
            np.testing.assert_array_equal(ours, first)
    (lowered,) = folder.glob("*-lower.hlo")
    return results, lowered.read_text()


@pytest.mark.parametrize("shape", [(1 << 18,), (300_007,), (3, 270_000)])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "i4", "u1"])
def test_a_long_cumulative_sum(tmp_path, shape, reverse, dtype):
    x = (100 * RNG.random(shape)).astype(dtype)
    (got,), graph = run(tmp_path, lambda x: lax.cumsum(x, x.ndim - 1, reverse), x)
    assert graph.count(" reduce-window(") == 2
    order = np.s_[..., :: -1 if reverse else 1]
    if dtype == "f4":
        wanted = np.cumsum(x[order], -1, "f8")[order]
        np.testing.assert_allclose(got, wanted, rtol=2 * np.finfo("f4").eps)
    else:
        np.testing.assert_array_equal(got, np.cumsum(x[order], -1, dtype)[order])


def test_a_nan_reaches_only_what_follows_it(tmp_path):
    x = noise(300_007)
    x[200_001] = np.nan
    (most, sums), _ = run(tmp_path, lambda x: (lax.cummax(x), jnp.cumsum(x)), x)
    np.testing.assert_array_equal(most, np.maximum.accumulate(x))
    np.testing.assert_allclose(sums, np.cumsum(x, dtype="f8"), rtol=0, atol=2e-4)


@pytest.mark.parametrize("updates", [1 << 16, 70_001])
@pytest.mark.parametrize("columns", [(), (3,)])
@pytest.mark.parametrize("dtype", ["i4", "u1"])
def test_many_integers_are_added_to_a_table(tmp_path, updates, columns, dtype):
    table = RNG.integers(0, 100, (50, *columns)).astype(dtype)
    rows = RNG.integers(0, 60, updates).astype("i4")
    terms = RNG.integers(0, 100, (updates, *columns)).astype(dtype)
    (got,), graph = run(
        tmp_path, lambda t, i, v: t.at[i].add(v, mode="drop"), table, rows, terms
    )
    assert "input_batching_dims" in graph
    np.add.at(table, rows[rows < 50], terms[rows < 50])
    np.testing.assert_array_equal(got, table)


def looped(step):
    """A loop over a state of [member, 4], which also has a table."""

    def fn(x, table):
        return lax.fori_loop(0, STEPS, lambda i, x: 0.7 * jnp.sin(step(i, x, table)), x)

    return fn


def nested(i, x, table):
    inner = lax.fori_loop(0, i % 3, lambda _, x: jnp.cos(x) / 2, x)
    return lax.cond(i % 2 == 0, lambda: inner + x / 4, lambda: inner - table[0])


def stacking(x, table):
    def step(x, row):
        for _ in range(8):
            x = 0.7 * jnp.sin(x + row)
        return x, x[:, 0]

    return lax.scan(step, x, table[:STEPS])


def settling(x, table):
    def step(state):
        x, count = state
        for _ in range(4):
            x = 0.98 * jnp.sin(x)
        return x, count + 1

    def one(x, most):
        return lax.while_loop(lambda s: s[1] < most, step, (x, 0))

    return jax.vmap(one)(x, jnp.arange(BATCH) // 16)


OWN = noise(BATCH, 1)
PLACES = RNG.integers(0, 4, BATCH)
INDEPENDENT = {
    "columns": looped(lambda i, x, t: x[:, ::-1] + x[:, :1] / 4 + t[i]),
    "row_sums": looped(lambda i, x, t: x.mean(1, keepdims=True) + t[i]),
    "matmul": looped(lambda i, x, t: x @ t[:4] / 8 + x / 2 + 1),
    "own_constant": looped(lambda i, x, t: x + OWN),
    "own_number": looped(lambda i, x, t: x + jnp.arange(BATCH)[:, None] / BATCH),
    "own_index": looped(
        lambda i, x, t: jax.vmap(lambda x, k: x.at[k].add(x[3 - k] / 4 + 1))(x, PLACES)
    ),
    "lookup": looped(lambda i, x, t: x + t[(PLACES + i) % 5]),
    "flattened": looped(lambda i, x, t: jnp.cos(x.ravel()).reshape(x.shape) + x / 4),
    "nested": looped(nested),
    "stacking": stacking,
    "own_number_of_steps": settling,
}
DEPENDENT = {
    "mean": looped(lambda i, x, t: x / 2 + x.mean(0) / 2 + 1),
    "neighbour": looped(lambda i, x, t: jnp.roll(x, 1, 0) + OWN),
    "reversed": looped(lambda i, x, t: x[::-1] + OWN),
    "one_is_read": looped(lambda i, x, t: x / 2 + x[i] / 2 + OWN),
    "one_is_written": looped(
        lambda i, x, t: lax.dynamic_update_slice(x, t[:1], (2 * i, 0)) + OWN
    ),
    "some_are_written": looped(lambda i, x, t: x.at[PLACES[:3] + 2 * i].add(1) + OWN),
    "regrouped": looped(lambda i, x, t: x.T.reshape(x.shape) + OWN),
    "running_total": looped(lambda i, x, t: jnp.cumsum(x, 0) / BATCH + OWN),
    "all_go_on_while_any_does": lambda x, t: lax.while_loop(
        lambda x: (jnp.abs(x) > 0.2).any(),
        lambda x: jnp.where(jnp.abs(x) > 0.1, 0.9 * jnp.sin(jnp.sin(x)), x),
        x * (np.arange(BATCH, dtype="f4") / BATCH)[:, None] ** 4,
    ),
    "stops_together": lambda x, t: lax.while_loop(
        lambda x: jnp.abs(x).max() > 0.2, lambda x: 0.9 * jnp.sin(x), x
    ),
}


@pytest.mark.parametrize("name", INDEPENDENT | DEPENDENT)
def test_a_loop_is_split_only_if_its_members_are_independent(tmp_path, name):
    fn, args = (INDEPENDENT | DEPENDENT)[name], (noise(BATCH, 4), noise(STEPS, 4))
    got, graph = run(tmp_path, fn, *args)
    for ours, theirs in zip(got, jax.tree.leaves(jax.jit(fn)(*args)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
    loops = graph[graph.index("ENTRY") :].count(" while(")
    assert (loops > 1) == (name in INDEPENDENT)
