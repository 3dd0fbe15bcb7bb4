"""Short compositions of ops that sweep.py times, along each axis of an array with three.

An op that is fast alone can still be slow beside the op that it is fused or tiled with.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from sweep_ops import Arrays, Op

Idiom = Callable[[jax.Array, int], Any]


def part(x: jax.Array, axis: int, *bounds: int | None) -> jax.Array:
    return x[(slice(None),) * axis + (slice(*bounds),)]


def padded(x: jax.Array, axis: int, mode: str) -> jax.Array:
    return jnp.pad(x, [(2, 2) if d == axis else (0, 0) for d in range(x.ndim)], mode)


def along(vector: jax.Array, axis: int) -> jax.Array:
    return jnp.expand_dims(vector, [d for d in range(3) if d != axis])


def positions(x: jax.Array, axis: int) -> jax.Array:
    return along(jnp.arange(x.shape[axis]), axis)


def split(x: jax.Array, axis: int, size: int) -> jax.Array:
    return x.reshape(*x.shape[:axis], -1, size, *x.shape[axis + 1 :])


def standardize(x: jax.Array, axis: int | tuple[int, ...]) -> jax.Array:
    centered = x - x.mean(axis, keepdims=True)
    return centered * lax.rsqrt((centered * centered).mean(axis, keepdims=True) + 1e-3)


def rotate_pairs(x: jax.Array, axis: int) -> jax.Array:
    even, odd = part(x, axis, 0, None, 2), part(x, axis, 1, None, 2)
    pairs = [0.8 * even - 0.6 * odd, 0.6 * even + 0.8 * odd]
    return jnp.stack(pairs, axis + 1).reshape(x.shape)


def rotate_halves(x: jax.Array, axis: int) -> jax.Array:
    first, second = jnp.split(x, 2, axis)
    return 0.8 * x + 0.6 * jnp.concatenate([-second, first], axis)


def gate(x: jax.Array, axis: int) -> jax.Array:
    first, second = jnp.split(x, 2, axis)
    return first * jnp.tanh(second)


def smooth(mode: str, x: jax.Array, axis: int) -> jax.Array:
    wide = padded(x, axis, mode)
    return part(wide, axis, 0, -4) + part(wide, axis, 3, -1) + 2 * x


def resize(method: str, x: jax.Array, axis: int) -> jax.Array:
    shape = [2 * n if d == axis else n for d, n in enumerate(x.shape)]
    return jax.image.resize(x, shape, method)


def decay(x: jax.Array, axis: int) -> jax.Array:
    def step(state: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
        return (state := 0.5 * state + row), state

    rows = jnp.moveaxis(x, axis, 0)
    return jnp.moveaxis(lax.scan(step, rows[0], rows)[1], 0, axis)


def recurrence(x: jax.Array, axis: int) -> jax.Array:
    def combine(a: Any, b: Any) -> Any:
        return a[0] * b[0], a[1] * b[0] + b[1]

    return lax.associative_scan(combine, (0.5 * x, x), axis=axis)[1]


def mix(x: jax.Array, axis: int) -> jax.Array:
    """A small matrix is applied along the axis."""
    n = x.shape[axis]
    weights = jnp.resize(x.ravel()[: 8 * n], (n, 8))
    return jnp.moveaxis(jnp.tensordot(x, weights, (axis, 0)), -1, axis) + 1


def others(axis: int) -> tuple[int, ...]:
    return tuple(d for d in range(3) if d != axis)


ANY_NUMBERS: dict[str, Idiom] = {
    "pool": lambda x, d: jnp.tanh(x.mean(d)),
    "pool_others": lambda x, d: jnp.tanh(x.mean(others(d))),
    "center": lambda x, d: x - x.mean(d, keepdims=True),
    "masked_mean": lambda x, d: (x * (positions(x, d) % 3 > 0)).sum(d) / 3,
    "difference": lambda x, d: jnp.diff(x, axis=d) ** 2,
    "laplacian": lambda x, d: jnp.roll(x, 1, d) + jnp.roll(x, -1, d) - 2 * x,
    "central_difference": lambda x, d: jnp.gradient(x, axis=d),
    "smooth_zeros": partial(smooth, "constant"),
    "smooth_edge": partial(smooth, "edge"),
    "smooth_reflect": partial(smooth, "reflect"),
    "smooth_wrap": partial(smooth, "wrap"),
    "ragged_ratio": lambda x, d: part(x, d, 0, -3) / x.mean(d, keepdims=True),
    "padded_ratio": lambda x, d: padded(x / (x + 1), d, "constant") + 1,
    "mirror": lambda x, d: x * jnp.flip(x, d),
    "rotate_pairs": rotate_pairs,
    "rotate_halves": rotate_halves,
    "gate": gate,
    "coarsen": lambda x, d: split(x, d, 2).mean(d + 1),
    "upsample": lambda x, d: jnp.repeat(x, 2, d) + 1,
    "tile": lambda x, d: jnp.concatenate([x, 2 * x], d) + 1,
    "borders": lambda x, d: x.at[(slice(None),) * d + (0,)].set(0) * x,
    "add_to_every_other": lambda x, d: x.at[
        (slice(None),) * d + (slice(0, None, 2),)
    ].add(1),
    "move_to_front": lambda x, d: jnp.moveaxis(x * x, d, 0) + 1,
    "move_to_back": lambda x, d: jnp.moveaxis(x * x, d, -1) + 1,
    "running_mean": lambda x, d: (
        jnp.cumsum(x, d) / (positions(x, d) + 1).astype(x.dtype)
    ),
    "shuffle": lambda x, d: x * jnp.take(x, np.arange(x.shape[d]) * 7 % x.shape[d], d),
    "decay": decay,
    "recurrence": recurrence,
    "mix": mix,
    "gram": lambda x, d: jnp.tensordot(x, x, (others(d), others(d))) / x.size,
}
REAL_NUMBERS: dict[str, Idiom] = {
    "standardize": standardize,
    "standardize_others": lambda x, d: standardize(x, others(d)),
    "group_norm": lambda x, d: standardize(split(x, d, 4), d + 1).reshape(x.shape),
    "unit_length": lambda x, d: x / jnp.linalg.norm(x, axis=d, keepdims=True),
    "softmax": jax.nn.softmax,
    "logsumexp": jax.nn.logsumexp,
    "range": lambda x, d: x.max(d) - x.min(d),
    "coarsen_max": lambda x, d: split(x, d, 2).max(d + 1),
    "pick_largest": lambda x, d: jnp.take_along_axis(x, x.argmax(d, keepdims=True), d),
    "one_hot": lambda x, d: (
        x * jax.nn.one_hot(x.argmax(d), x.shape[d], axis=d, dtype=x.dtype)
    ),
    "count": lambda x, d: (x > 0.5).sum(d) * x.sum(d),
    "drawdown": lambda x, d: (lax.cummax(x, d) - x).max(d),
    "median": lambda x, d: jnp.median(x, d),
    "quantize": lambda x, d: jnp.round(127 * x / abs(x).max(d, keepdims=True)) + x,
    "resize_nearest": partial(resize, "nearest"),
    "resize_linear": partial(resize, "linear"),
}


def cube(a: Arrays) -> tuple[np.ndarray, ...]:
    """About as many elements as an op's main operand. Every size is a multiple of four."""
    rows = 4 * max(1, round(a.side ** (2 / 3) / 4))
    return (a(max(4, rows // 16 * 4), rows, 4 * rows),)


def points(a: Arrays) -> tuple[np.ndarray, ...]:
    """Likewise, with a short last axis, as coordinates and colours have."""
    rows = 4 * max(1, a.side // 8)
    return (a(rows, rows, 4),)


# In bf16, the gradient of a normalization is a difference of rounded terms, and that of a
# median goes to any of the elements that tie.
UNSTABLE_IN_BF16 = ("standardize", "group_norm", "median")


def all_idioms() -> Iterator[Op]:
    for (name, idiom), operands, axis in itertools.product(
        (ANY_NUMBERS | REAL_NUMBERS).items(), (cube, points), range(3)
    ):
        label = f"{operands.__name__}_{name}_axis{axis}"
        function = partial(lambda f, d, x: f(x, d), idiom, axis)
        types = ("bf16", "f32", "f64", *(["c64"] if name in ANY_NUMBERS else []))
        unstable = ("bf16",) if name in UNSTABLE_IN_BF16 else ()
        yield Op(label, function, types, operands, unstable_gradients=unstable)
