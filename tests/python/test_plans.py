"""What the fast engine makes of a program, as its dumps show it, and very long programs."""

import platform
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import run_canter

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def schedule(folder, fn, *args):
    """The steps that Canter plans for a function, whose results must agree with XLA's."""
    program = jax.jit(fn, keep_unused=True).lower(*args).as_text()
    got = run_canter(folder, program, args, "--dump-ir", folder)
    for ours, theirs in zip(got, jax.tree.leaves(jax.jit(fn)(*args)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
    (listing,) = folder.glob("*-schedule.txt")
    steps, _buffers = listing.read_text().split("\n\n")
    return [re.sub(r" \[[^[]*\]$", "", line) for line in steps.splitlines()]


@pytest.mark.parametrize(
    "scores",
    [lambda q, k: q @ k.swapaxes(1, 2), lambda q, k: jnp.einsum("hqd,hkd->hqk", q, k)],
)
def test_attention_runs_a_block_of_rows_at_a_time(tmp_path, scores):
    def attention(q, k, v):
        return jax.nn.softmax(scores(q, k) / 5) @ v

    first, *rest = schedule(tmp_path, attention, *(noise(3, 301, 24) for _ in "qkv"))
    assert re.match(r"for each \d+ of 903 rows", first)
    assert all(line.startswith("  ") for line in rest)


@pytest.mark.parametrize("columns", [(), (2,), (5,)])
def test_a_narrow_product_keeps_its_large_operand_out_of_memory(tmp_path, columns):
    def smooth(x, y, values):
        return jnp.exp(x @ y.T / 20) @ values / len(y)

    args = noise(1003, 11), noise(1201, 11), noise(1201, *columns)
    steps = schedule(tmp_path, smooth, *args)
    (large,) = {line[:2] for line in steps if "1003x1201" in line}
    assert large == "  "
    assert steps[-1].startswith("  ")


@pytest.mark.parametrize("shape", [(301, 299), (307, 211), (2, 3, 9001)])
def test_a_dot_of_flattened_arrays_is_summed_in_parts(tmp_path, shape):
    def energy(u, v):
        return jnp.vdot(u * u + 1, jnp.abs(v)), (u > v).ravel().sum()

    steps = schedule(tmp_path, energy, noise(*shape), noise(*shape))
    assert [line for line in steps if re.search(r"reduce\S+ tensor<(\d+x)+f32>", line)]


def test_results_that_share_their_work_share_a_kernel(tmp_path):
    def mix(a, b):
        for _ in range(10):
            a, b = a + b, (b << 3) ^ (a + b)
        return a, b

    words = RNG.integers(2**32, size=(2, 1000), dtype=np.uint32)
    assert len(schedule(tmp_path, mix, *words)) == 1


def test_a_loop_over_a_few_numbers_is_one_kernel(tmp_path):
    def orbit(start):
        def step(s, _):
            pull = lax.cond(s[0] > 0, lambda: 0.01 * s[0], lambda: 0.03 * s[0])
            return jnp.stack([s[0] + 0.01 * s[1], s[1] - pull]), s

        return lax.scan(step, start, length=100)[1]

    steps = schedule(tmp_path, orbit, noise(2))
    assert re.fullmatch(r"while\S+ \S+: kernel \d+", steps[-1])


def test_an_update_waits_for_other_readers_rather_than_copy(tmp_path):
    def fill(table):
        def step(i, state):
            rows, total = state
            return rows.at[i].add(1.0), total + rows[i + 1]

        return lax.fori_loop(0, 40, step, (table, table[0]))

    steps = schedule(tmp_path, fill, noise(50, 300))
    copied = [int(line.split()[1]) for line in steps if line.startswith("  copy")]
    assert max(copied, default=0) <= 4  # The index alone.


def bump(x, i):
    return x.at[i].add(1.0)


BRANCHING_STEPS = {
    "one branch updates": lambda i, a, b: (
        lax.cond(a[i] > 0, lambda: bump(a, i), lambda: a),
        b,
    ),
    "each updates its own": lambda i, a, b: lax.switch(
        i % 3, [lambda: (bump(a, i), b), lambda: (a, b), lambda: (a, bump(b, i))]
    ),
    "nested": lambda i, a, b: lax.cond(
        i % 2 == 0,
        lambda: (lax.cond(b[i] > 0, lambda: bump(a, i), lambda: a), b),
        lambda: (a, b),
    ),
}
CROSSING_STEPS = {
    "swapped": lambda i, a, b: lax.cond(
        i % 3 == 0, lambda: (b, bump(a, i)), lambda: (a, b)
    ),
    "returned twice": lambda i, a, b: lax.cond(
        i % 3 == 0, lambda: (a, a), lambda: (bump(a, i), b)
    ),
    "old and new": lambda i, a, b: lax.cond(
        i % 3 == 0, lambda: (bump(a, i), a), lambda: (a, b)
    ),
    "reversed": lambda i, a, b: lax.cond(
        i % 3 == 0, lambda: (a[::-1], b - a), lambda: (a, b)
    ),
    "read later": lambda i, a, b: (
        lax.cond(i % 3 == 0, lambda: bump(a, i), lambda: a),
        b - a,
    ),
}


@pytest.mark.parametrize("name", [*BRANCHING_STEPS, *CROSSING_STEPS])
def test_a_branch_updates_in_place_where_it_may(tmp_path, name):
    step = (BRANCHING_STEPS | CROSSING_STEPS)[name]

    def loop(a, b):
        return lax.fori_loop(0, 20, lambda i, state: step(i, *state), (a, b))

    steps = schedule(tmp_path, loop, noise(9000), noise(9000))
    if name in BRANCHING_STEPS:
        assert not [line for line in steps if re.match(r" +copy 36000", line)]


@pytest.mark.parametrize(
    ("sizes", "strides", "padding", "dilation"),
    [
        ((20, 30), (1, 1), ((19, 0), (0, 29)), (1, 1)),
        ((3, 17), (2, 2), ((1, 2), (4, 0)), (2, 1)),
    ],
)
def test_a_large_window_takes_a_dimension_at_a_time(
    tmp_path, sizes, strides, padding, dilation
):
    def sums(x):
        return lax.reduce_window(
            x, 0.0, lax.add, sizes, strides, padding, None, dilation
        )

    assert len(schedule(tmp_path, sums, np.round(8 * noise(20, 30)))) == 2


@pytest.mark.parametrize(("start", "op"), [(-np.inf, lax.max), (0.0, lax.add)])
@pytest.mark.parametrize(
    ("strides", "padding", "kernels"),
    [((1, 2, 2), "SAME", 2), ((1, 2, 2), "VALID", 1), ((1, 1, 2), "SAME", 1)],
)
def test_a_window_strides_over_padding_in_its_last_step(
    tmp_path, start, op, strides, padding, kernels
):
    def pool(x):
        return lax.reduce_window(x, start, op, (1, 3, 3), strides, padding)

    assert len(schedule(tmp_path, pool, np.round(8 * noise(2, 21, 38)))) == kernels


@pytest.mark.parametrize(("channels", "copies"), [(3, True), (16, False), (40, False)])
def test_a_product_of_rows_that_lie_a_few_together(tmp_path, channels, copies):
    def resample(x, weights):
        return jnp.einsum("nkc,kj->ncj", x, weights)

    steps = schedule(tmp_path, resample, noise(9, 17, channels), noise(17, 45))
    assert any("transpose" in line for line in steps) == copies


def test_a_long_chain_of_rolls(tmp_path):
    def roll_often(x):
        for _ in range(500):
            x = jnp.concatenate([x[-1:], x[:-1]])
        return x

    x = noise(1000)
    (got,) = run_canter(tmp_path, jax.jit(roll_often).lower(x).as_text(), [x])
    np.testing.assert_array_equal(got, np.roll(x, 500))


def heads_last(q, k, v):
    weights = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", q, k) / 7)
    return jnp.einsum("bhqk,bkhd->bqhd", weights, v)


def keys_first(q, k, v):
    scores = jnp.einsum("bkhd,bqhd->bhkq", k, q) / 7
    e = jnp.exp(scores - scores.max(2, keepdims=True))
    return jnp.einsum("bkhd,bhkq->bqhd", v, e / e.sum(2, keepdims=True))


def grouped_and_causal(q, k, v):
    return jax.nn.dot_product_attention(q, k[:, :, :2], v[:, :, :2], is_causal=True)


def windowed(q, k, v):
    return jax.nn.dot_product_attention(q, k, v, local_window_size=(40, 9))


@pytest.mark.parametrize("fn", [heads_last, keys_first, grouped_and_causal, windowed])
def test_no_spelling_of_attention_stores_its_scores(tmp_path, fn):
    steps = schedule(tmp_path, fn, *(noise(2, 301, 4, 24) for _ in "qkv"))
    (stage,) = (line for line in steps if re.match(r"for each \d+ of 2408 rows", line))
    assert stage.endswith("masked") == (fn in (grouped_and_causal, windowed))
    assert not [line for line in steps if re.match(r"\S+ \S+301x.*301xf32", line)]


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "c8"])
@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((271, 79), (1, 0)),
        ((3, 16, 5, 17), (2, 0, 3, 1)),
        ((2, 9, 31, 130), (0, 3, 1, 2)),
    ],
)
def test_a_transpose_moves_squares(tmp_path, dtype, shape, order):
    x = (30 * noise(2, *shape)).astype(dtype)
    (step,) = schedule(tmp_path, jax.vmap(lambda x: x.transpose(order)), x)
    assert "kernel" not in step


@pytest.mark.parametrize("depth", [70, 2100])
def test_a_product_is_finished_a_block_at_a_time(tmp_path, depth):
    def layer(x, w, b):
        return jax.nn.relu(x @ w + b)

    args = (np.round(noise(*shape)) for shape in [(50, depth), (depth, 777), (777,)])
    assert schedule(tmp_path, layer, *args)[0] == "for each block"


@pytest.mark.parametrize(("groups", "dilation"), [(1, 1), (2, 1), (1, 2)])
def test_a_convolution_is_finished_a_block_at_a_time(tmp_path, groups, dilation):
    def layer(x, w, b):
        layout = ("NHWC", "HWIO", "NHWC")
        y = lax.conv_general_dilated(
            x, w, (1, 1), [(1, 1)] * 2, (dilation,) * 2, None, layout, groups
        )
        return jnp.tanh(y + b) + (x if dilation == 1 else 0)

    args = noise(2, 21, 23, 42), noise(3, 3, 42 // groups, 42) / 20, noise(42)
    assert schedule(tmp_path, layer, *args)[0] == "for each block"


def test_small_independent_products_run_at_the_same_time(tmp_path):
    def powers(matrices):
        return [jnp.tanh(x @ x) @ x for x in matrices]

    matrices = [noise(40 + i, 40 + i) / 7 for i in range(20)]
    schedule(tmp_path, lambda *x: powers(x), *matrices)
    (listing,) = tmp_path.glob("*-schedule.txt")
    places = re.findall(
        r"temporary of \d+ bytes in (\S+), for dot", listing.read_text()
    )
    # Sharing memory would make one wait for another.
    assert len(places) == len(set(places)) == len(matrices)


@pytest.mark.skipif(
    platform.machine() != "x86_64", reason="only machine code is chained"
)
@pytest.mark.parametrize("size", [37, 150, 501])
@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("product", [True, False])
def test_the_small_kernels_of_a_loop_are_one_function(tmp_path, size, counted, product):
    def relax(x, w, steps):
        def step(state):
            i, x, old, trace = state
            new = jnp.tanh(jnp.roll(x, 1) - x.mean()) + old / 4
            if product:
                new += jnp.tanh(w + x[0]).dot(w)[1, 2] / 100
            new /= jnp.abs(new).max()
            return i + 1, new, x, trace.at[i].set(new[3])

        start = 0, x, x * 2, jnp.zeros(12)
        return lax.while_loop(
            lambda state: state[0] < (11 if counted else steps), step, start
        )

    schedule(tmp_path, relax, noise(size), noise(40, 40), np.int32(11))
    (kernels,) = tmp_path.glob("*-kernels.vir")
    assert ": a chain" in kernels.read_text()
    assert ("stop if false" in kernels.read_text()) == (not counted and not product)


def kernels(folder):
    """The vector IR of each kernel of the last `schedule`."""
    (listing,) = folder.glob("*-kernels.vir")
    return listing.read_text().split("\n\n")


@pytest.mark.parametrize("reverse", [False, True])
def test_the_arrays_that_a_scan_stacks_are_neither_zeroed_nor_copied(tmp_path, reverse):
    def stacks(xs):
        def step(state, x):
            return (state := jnp.tanh(state + x)), (state, 2 * state)

        return lax.scan(step, xs[0], xs, reverse=reverse)[1]

    steps = schedule(tmp_path, stacks, noise(50, 300))
    assert "copy 60000 bytes" not in steps
    fills = {int(step.split()[-1]) for step in steps if step.startswith("broadcast")}
    assert fills
    assert not any("loop" in kernels(tmp_path)[number] for number in fills)


def test_pooling_over_a_middle_axis_loads_whole_vectors(tmp_path):
    schedule(tmp_path, lambda x: jnp.tanh(x.mean(1)), noise(8, 128, 768))
    assert not any("gather" in kernel for kernel in kernels(tmp_path))


@pytest.mark.parametrize("step", [1, 2, 4, -1, -2])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_strided_reads_under_wide_padding(tmp_path, step, dtype):
    def padded(x):
        inside = x[:, ::step] / (x[:1, ::step] + 9)
        return jnp.pad(inside, ((40, 70), (3, 300))) + 1

    schedule(tmp_path, padded, noise(5, 264).view(dtype))
