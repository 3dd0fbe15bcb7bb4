"""A loop costs what it touches, and a nest of loops over scalars is one function."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import ISAS, canter, run_canter

RNG = np.random.default_rng(5)
SIZE = 5000
TABLE = RNG.standard_normal(SIZE).astype(np.float32)
PLACES = RNG.integers(0, SIZE - 40, 30, np.int32)


def explained(folder, function, *args):
    """The steps of a function, whose results must agree with XLA's."""
    program = jax.jit(function, keep_unused=True).lower(*args).as_text()
    want = jax.tree.leaves(jax.jit(function)(*args))
    for engine in ISAS:
        for ours, theirs in zip(
            run_canter(folder, program, args, engine=engine), want, strict=True
        ):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
    return json.loads(canter("explain", "-", "--json", input=program).stdout)["kernels"]


def gradient_through(step):
    def loss(table, places):
        table, outputs = lax.scan(step, table, places)
        return (table * table).sum() + outputs.sum()

    return jax.grad(loss)


def guarded_write(table, j):
    return jnp.where(j % 3 == 0, table.at[j].set(1.0).at[j + 1].mul(2), table), j


def lookup_in_branch(table, places):
    def step(total, j):
        return lax.cond(
            j % 2,
            lambda: jnp.tanh(total + lax.dynamic_slice(table, (j,), (32,))),
            lambda: total,
        ), 0

    return lax.scan(step, jnp.zeros(32), places)[0].sum()


def batched_loops(table, places):
    def fill(row, limit):
        return lax.while_loop(
            lambda s: s[0] < limit,
            lambda s: (s[0] + 1, s[1].at[s[0]].add(s[0])),
            (0, row),
        )[1]

    return jax.vmap(fill)(table.reshape(10, -1), places[:10] % 7)


UPDATES = {
    "set": gradient_through(lambda t, j: (t.at[j].set(jnp.sin(t[j + 3])), 0.0)),
    "shift": gradient_through(
        lambda t, j: (
            lax.dynamic_update_slice(t, lax.dynamic_slice(t, (j + 1,), (32,)), (j,)),
            t[j],
        )
    ),
    "rows": jax.grad(
        lambda t, js: lax.scan(
            lambda c, j: (jnp.tanh(c + t.reshape(-1, 20)[j % 250]), c),
            jnp.zeros((3, 20)),
            js.reshape(-1, 3),
        )[1].sum()
    ),
    "guarded": lambda t, js: lax.scan(guarded_write, t, js),
    "branch": jax.grad(lookup_in_branch),
    "batched": batched_loops,
}


@pytest.mark.parametrize("name", UPDATES)
def test_no_step_of_a_loop_goes_through_the_whole_array(tmp_path, name):
    steps = explained(tmp_path, UPDATES[name], TABLE, PLACES)
    assert {"while", "fused loop"} & {step["kind"] for step in steps}
    assert [
        s["title"] for s in steps if s["depth"] > 0 and s["bytes"] >= TABLE.nbytes
    ] == []


def test_adding_zeros_in_a_loop_keeps_the_signs_of_zeros(tmp_path):
    def loops(zeros, ones):
        def plus_one_at(i, a):
            return a + jnp.zeros_like(a).at[i].add(ones[i])

        def reads(a, i):
            return plus_one_at(i, a), a[300]

        def writes(i, a):
            return plus_one_at(i, a.at[i + 100].set(zeros[i]))

        seen = lax.scan(reads, zeros, jnp.arange(20))[1]
        return seen, lax.fori_loop(0, 20, writes, ones)[100:120]

    args = -np.zeros(512, "f"), np.ones(512, "f")
    seen, written = run_canter(tmp_path, jax.jit(loops).lower(*args).as_text(), args)
    assert np.signbit(seen).tolist() == [True] + [False] * 19
    assert not written.any() and not np.signbit(written).any()


def insertion_sort(x):
    def insert(i, x):
        value = x[i]
        j, x = lax.while_loop(
            lambda s: (s[0] > 0) & (s[1][s[0] - 1] > value),
            lambda s: (s[0] - 1, s[1].at[s[0]].set(s[1][s[0] - 1])),
            (i, x),
        )
        return x.at[j].set(value)

    return lax.fori_loop(1, x.size, insert, x)


def bubble_sort(x):
    def order(j, x):
        return lax.cond(
            x[j] > x[j + 1],
            lambda: x.at[j].set(x[j + 1]).at[j + 1].set(x[j]),
            lambda: x,
        )

    return lax.fori_loop(
        0, x.size, lambda i, x: lax.fori_loop(0, x.size - 1 - i, order, x), x
    )


@pytest.mark.parametrize("function", [insertion_sort, bubble_sort])
def test_a_nest_of_loops_and_branches_is_one_function(tmp_path, function):
    steps = explained(tmp_path, function, TABLE[:60])
    assert [step["kind"] for step in steps if step["kind"] != "copy"] == ["fused loop"]
