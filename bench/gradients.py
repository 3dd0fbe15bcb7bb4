"""Gradients that would need a quadratic or vocabulary-sized temporary if they were computed as written."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from layers import Array, Workload

HEADS, HEAD_SIZE = 8, 64


def normal(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def builtin(q: Array, k: Array, v: Array) -> Array:
    return jax.nn.dot_product_attention(q, k, v, is_causal=True)


def flax(q: Array, k: Array, v: Array) -> Array:
    from flax import linen

    return linen.dot_product_attention(
        q, k, v, mask=linen.make_causal_mask(q[..., 0, 0])
    )


def additive(q: Array, k: Array, v: Array) -> Array:
    length = q.shape[1]
    mask = jnp.where(jnp.tri(length, dtype=bool), 0, -1e9).astype(q.dtype)
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / HEAD_SIZE**0.5 + mask
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v)


def attention_gradient(
    attend: Callable[..., Array], dtype: Any, length: int = 4096
) -> Workload:
    def gradients(q: Array, k: Array, v: Array) -> Any:
        return jax.grad(
            lambda *qkv: jnp.sin(attend(*qkv).astype(np.float32)).sum(), (0, 1, 2)
        )(q, k, v)

    return gradients, tuple(normal(3, 1, length, HEADS, HEAD_SIZE, dtype=dtype))


def cross_entropy(tokens: int = 4096, width: int = 256, words: int = 16384) -> Workload:
    def loss(x: Array, w: Array, bias: Array, labels: Array) -> Array:
        return -jnp.take_along_axis(
            jax.nn.log_softmax(x @ w + bias), labels[:, None], 1
        ).mean()

    labels = np.random.default_rng(0).integers(words, size=tokens, dtype=np.int32)
    return jax.value_and_grad(loss, (0, 1, 2)), (
        normal(tokens, width),
        normal(width, words) / 16,
        normal(words),
        labels,
    )


def pair_energy(points: int = 4096) -> Workload:
    def energy(x: Array) -> Array:
        return jax.lax.rsqrt(((x[:, None] - x[None]) ** 2).sum(-1) + 0.1).sum()

    return jax.grad(energy), (normal(points, 3),)


def kernel_mean(points: int = 4096, width: int = 32) -> Workload:
    def mean(x: Array, y: Array) -> Array:
        squares = (x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T
        return jnp.exp(-squares / width).mean()

    return jax.grad(mean, (0, 1)), tuple(normal(2, points, width))


WORKLOADS = {
    **{
        f"{attend.__name__}_{np.dtype(dtype).name}": partial(
            attention_gradient, attend, dtype
        )
        for attend in (builtin, flax, additive)
        for dtype in (jnp.float32, jnp.bfloat16)
    },
    "cross_entropy": cross_entropy,
    "pair_energy": pair_energy,
    "kernel_mean": kernel_mean,
}
