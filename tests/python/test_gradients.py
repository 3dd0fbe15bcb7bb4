"""Gradients through wide arrays agree with XLA's, need little memory, and do not depend on the threads."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import canter
from harness import canter as command
from harness import run_xla

MIB = 1 << 20
LENGTH, HEADS = 700, 8


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def check(function, *args, tolerance=2e-5, most_mib=None, skips=False):
    program = jax.jit(function, keep_unused=True).lower(*args).as_text()
    got = [canter.compile(program, threads=threads)(*args) for threads in (1, 2, 7, 64)]
    got = [jax.tree.leaves(results) for results in got]
    for i, expected in enumerate(run_xla(program, args)):
        expected = expected.astype("f8")
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(
            got[0][i].astype("f8"), expected, atol=tolerance * scale
        )
        for other in got[1:]:
            np.testing.assert_array_equal(other[i].astype("f8"), got[0][i].astype("f8"))
    report = json.loads(
        command("explain", "-", "--json", "--threads", 2, input=program).stdout
    )
    assert most_mib is None or report["temp_bytes"] < most_mib * MIB
    runs = [
        kernel["title"]
        for kernel in report["kernels"]
        if kernel["kind"] == "tiled" and "dot" in kernel["title"]
    ]
    assert not skips or (runs and all(title.startswith("mask") for title in runs))


def causal():
    return jnp.tri(LENGTH, dtype=bool)


def by_hand(scores):
    e = jnp.exp(scores - scores.max(-1, keepdims=True))
    return e * (1 / e.sum(-1, keepdims=True))


def dropout(weights, seed):
    keeps = jax.random.bernoulli(jax.random.key(seed.astype("i4")), 0.9, weights.shape)
    return jnp.where(keeps, weights / 0.9, 0)


WEIGHTS = {
    "select": lambda s, _: jax.nn.softmax(jnp.where(causal(), s, -jnp.inf)),
    "added": lambda s, _: jax.nn.softmax(
        s + jnp.where(causal(), 0, -1e9).astype(s.dtype)
    ),
    "added input": lambda s, mask: jax.nn.softmax(s + mask.astype(s.dtype)),
    "input": lambda s, mask: jax.nn.softmax(jnp.where(mask == 0, s, -1e30)),
    "by hand": lambda s, mask: by_hand(s + mask.astype(s.dtype)),
    "logarithms": lambda s, mask: jnp.exp(jax.nn.log_softmax(s + mask.astype(s.dtype))),
    "capped": lambda s, mask: jax.nn.softmax(
        30 * jnp.tanh(s / 30) + mask.astype(s.dtype)
    ),
    "dropout": lambda s, mask: dropout(
        jax.nn.softmax(jnp.where(causal(), s, -1e30)), mask[0, 0]
    ),
}


def attention_gradient(weigh):
    def loss(q, k, v, mask):
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / 4
        mixed = jnp.einsum("bhqk,bkhd->bqhd", weigh(scores, mask), v)
        return jnp.sin(mixed.astype("f4")).sum()

    return jax.grad(loss, (0, 1, 2))


def attention_inputs(dtype="f4"):
    return [
        *normal(3, 1, LENGTH, HEADS, 16).astype(dtype),
        np.where(np.tri(LENGTH), 0, -1e4).astype("f4"),
    ]


@pytest.mark.parametrize("name", WEIGHTS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-5), (jnp.bfloat16, 4e-2)])
def test_attention(name, dtype, tolerance):
    # One copy of the scores takes 15 MiB in f32.
    check(
        attention_gradient(WEIGHTS[name]),
        *attention_inputs(dtype),
        tolerance=tolerance,
        most_mib=6,
        skips=True,
    )


@pytest.mark.parametrize("name", ["select", "added input"])
@pytest.mark.parametrize("operand", range(3))
@pytest.mark.parametrize("value", [np.nan, np.inf, 3e4])
def test_skipping_hides_no_extreme_value(name, operand, value):
    args = attention_inputs()
    args[operand][0, 650, 3, 5] = value
    check(attention_gradient(WEIGHTS[name]), *args, tolerance=1e-2)


def test_a_row_that_a_mask_hides_whole_sees_every_key():
    *args, mask = attention_inputs()
    mask[5] = -1e4
    check(attention_gradient(WEIGHTS["added input"]), *args, mask, tolerance=1e-3)


@pytest.mark.parametrize(
    ("batch", "heads", "groups", "length"),
    [(1, 1, 1, 2100), (2, 2, 3, 555), (40, 2, 1, 200)],
)
def test_the_builtin_attention_of_any_size(batch, heads, groups, length):
    def loss(q, k, v):
        return (jax.nn.dot_product_attention(q, k, v, is_causal=True) ** 2).sum()

    q, (k, v) = (
        normal(batch, length, heads * groups, 16),
        normal(2, batch, length, heads, 16),
    )
    check(jax.grad(loss, (0, 1, 2)), q, k, v, most_mib=10)


LOSSES = {
    "optax": optax.softmax_cross_entropy_with_integer_labels,
    "picked": lambda x, labels: (
        -jnp.take_along_axis(jax.nn.log_softmax(x), labels[..., None], -1)
    ),
    "indexed": lambda x, labels: (
        -jax.nn.log_softmax(x)[jnp.arange(3)[:, None], jnp.arange(1000), labels]
    ),
    "shifted": lambda x, labels: optax.softmax_cross_entropy_with_integer_labels(
        x[:, :-1], labels[:, 1:]
    ),
    "mapped": jax.vmap(jax.vmap(lambda x, label: -jax.nn.log_softmax(x)[label])),
    "one-hot": lambda x, labels: (
        -(jax.nn.one_hot(labels, x.shape[-1]) * jax.nn.log_softmax(x)).sum(-1)
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_cross_entropy_with_its_projection(name):
    def loss(x, w, bias, labels):
        return LOSSES[name](x @ w + bias, labels).mean()

    labels = np.random.default_rng(0).integers(2001, size=(3, 1000), dtype=np.int32)
    args = normal(3, 1000, 24), normal(24, 2001) / 4, normal(2001), labels
    check(
        jax.value_and_grad(loss, (0, 1, 2)), *args, most_mib=10
    )  # The logits take 23.


@pytest.mark.parametrize("x64", [False, True])
def test_no_layer_stores_its_scores(x64):
    def loss(x):
        for _ in range(3):
            x = x + jax.nn.dot_product_attention(x / 2, jnp.sin(x), x, is_causal=True)
        return (x**2).sum()

    with jax.enable_x64(x64):
        check(jax.grad(loss), normal(1, 1500, 8, 8), most_mib=12, skips=True)


def test_a_wide_array_that_is_too_dear_to_repeat_is_stored():
    def loss(u, w, x):
        return jnp.linalg.norm(jnp.tanh(x @ w) @ u - x)

    check(
        jax.grad(loss), normal(1400, 260) / 32, normal(260, 1400) / 16, normal(800, 260)
    )


def test_sums_over_pairs():
    def energy(x):
        return jax.lax.rsqrt(((x[:, None] - x[None]) ** 2).sum(-1) + 0.1).sum()

    def kernel_mean(x, y):
        return jnp.exp(
            -((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T) / 8
        ).mean()

    check(jax.value_and_grad(energy), normal(2500, 3), most_mib=8)
    check(
        jax.value_and_grad(kernel_mean, (0, 1)),
        normal(2500, 8),
        normal(2300, 8),
        most_mib=8,
    )


@pytest.mark.parametrize(
    "sizes", [[100, 0, 300, 7, 193], [0, 600, 0, 0, 0], [50, 50, 50, 50, 50]]
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-5), (jnp.bfloat16, 2e-2)])
@pytest.mark.parametrize("weight", [1, np.inf])
def test_ragged_dot(sizes, dtype, tolerance, weight):
    def loss(x, w, sizes):
        return jnp.sin(jax.lax.ragged_dot(x, w, sizes).astype("f4")).sum()

    w = normal(5, 300, 270) / 32
    w[2, 5, 7] = weight
    args = normal(600, 300).astype(dtype), w.astype(dtype), np.array(sizes, "i4")
    # A copy of the rows for each group would take 3.4 MiB in f32.
    check(jax.grad(loss, (0, 1)), *args, tolerance=tolerance, most_mib=4)


def test_a_gradient_in_bf16_is_rounded_before_it_is_stored():
    def gradients(*qkv):
        def loss(*qkv):
            return jnp.sin(
                jax.nn.dot_product_attention(*qkv, is_causal=True).astype("f4")
            ).sum()

        return jax.grad(loss, (0, 1, 2))(*qkv)

    shape = jax.ShapeDtypeStruct((1, 4096, 8, 64), jnp.bfloat16)
    program = jax.jit(gradients).lower(shape, shape, shape).as_text()
    report = command("explain", "-", "--json", "--threads", 2, input=program).stdout
    assert json.loads(report)["temp_bytes"] < 32 * MIB
    check(gradients, *normal(3, 1, 600, 8, 16).astype(jnp.bfloat16), tolerance=4e-2)
