"""The ops that sweep.py times: each of StableHLO and CHLO that JAX can be made to emit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TYPES: dict[str, Any] = {
    "bool": np.bool_,
    "i8": np.int8,
    "u8": np.uint8,
    "i16": np.int16,
    "i32": np.int32,
    "u32": np.uint32,
    "i64": np.int64,
    "u64": np.uint64,
    "f16": np.float16,
    "bf16": jnp.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "c64": np.complex64,
    "c128": np.complex128,
}
SIGNED = ("i8", "i16", "i32", "i64")
INTEGERS = (*SIGNED, "u8", "u32", "u64")
FLOATS = ("f16", "bf16", "f32", "f64")
COMPLEX = ("c64", "c128")
INEXACT = FLOATS + COMPLEX
REAL = INTEGERS + FLOATS
NUMBERS = REAL + COMPLEX
LAPACK = ("f32", "f64", *COMPLEX)
# An op that only moves elements sees nothing of their type but its width.
WIDTHS = ("u8", "bf16", "f32", "f64", "c128")


class Arrays:
    """Seeded operands of one type. An op's main operand has `side` rows and columns."""

    def __init__(self, type_name: str, side: int) -> None:
        self.dtype = np.dtype(TYPES[type_name])
        self.side = side
        self.rng = np.random.default_rng(0)

    def __call__(self, *shape: int) -> np.ndarray:
        """Floats lie between 0.1 and 0.9, and integers between 1 and 100."""
        shape = shape or (self.side, self.side)
        x = self.rng.uniform(0.1, 0.9, shape)
        if self.dtype.kind == "c":
            return (x + 1j * self.rng.uniform(-1, 1, shape)).astype(self.dtype)
        if self.dtype.kind == "b":
            return x > 0.5
        return (x * 110 if self.dtype.kind in "iu" else x).astype(self.dtype)

    def indices(self, *shape: int) -> np.ndarray:
        return self.rng.integers(0, self.side, shape, dtype=np.int32)

    def matrices(self, n: int) -> np.ndarray:
        """A batch of well-conditioned positive definite ones, or just one if n is 0."""
        count, n = (
            (max(1, self.side**2 // (4 * n * n)), n) if n else (1, self.side // 2)
        )
        a = self(count, n, n) - 0.5
        return (a @ a.conj().swapaxes(1, 2) / n + np.eye(n)).astype(self.dtype)


Operands = Callable[[Arrays], tuple[np.ndarray, ...]]


def one(a: Arrays) -> tuple[np.ndarray, ...]:
    return (a(),)


def two(a: Arrays) -> tuple[np.ndarray, ...]:
    return a(), a()


@dataclass(frozen=True)
class Op:
    name: str
    function: Callable[..., Any]
    types: tuple[str, ...]
    operands: Operands = one
    # Whether its rounding is the op's own, so that the two sides' values must be close.
    is_comparable: bool = True
    # The types in which the two sides' gradients need not be close, though their values are.
    unstable_gradients: tuple[str, ...] = ()


def named(names: str, types: tuple[str, ...], operands: Operands = one) -> list[Op]:
    return [Op(name, getattr(lax, name), types, operands) for name in names.split()]


def elementwise() -> Iterator[Op]:
    yield from named("exp exp2 expm1 log log1p logistic sqrt rsqrt", INEXACT)
    yield from named("sin cos tan tanh asin acos atan sinh cosh asinh atanh", INEXACT)
    yield from named("cbrt ceil floor round is_finite erf erfc erf_inv", FLOATS)
    yield from named("lgamma digamma bessel_i1e", FLOATS)
    yield from named("abs", SIGNED + INEXACT)
    yield from named("neg sign square", NUMBERS)
    yield from named("real imag conj", COMPLEX)
    yield from named("population_count clz", INTEGERS)
    yield from named("bitwise_not", ("bool", *INTEGERS))
    yield from named("add sub mul div max eq", NUMBERS, two)
    yield from named("rem min lt", REAL, two)
    yield from named("pow atan2", INEXACT, two)
    yield from named("nextafter", FLOATS, two)
    yield from named("complex", ("f32", "f64"), two)
    yield from named("bitwise_and bitwise_or bitwise_xor", ("bool", *INTEGERS), two)
    yield from named("shift_left shift_right_logical", INTEGERS, two)
    yield from named("shift_right_arithmetic", SIGNED, two)
    yield Op("acosh", lambda x: lax.acosh(x + 1), INEXACT)
    yield Op("log2", jnp.log2, INEXACT)
    yield Op("zeta", lambda x, y: lax.zeta(x + 1, y), FLOATS, two)
    yield Op("polygamma", lambda x: lax.polygamma(jnp.ones_like(x), x), FLOATS)
    yield Op("integer_power", jnp.power, INTEGERS, two)
    yield Op("div_by_7", lambda x: x // 7, INTEGERS)
    yield Op("rem_by_7", lambda x: x % 7, REAL)
    yield Op("round_even", jnp.round, FLOATS)
    yield Op("reduce_precision", lambda x: lax.reduce_precision(x, 5, 4), FLOATS)
    yield Op("clamp", lambda x, y: lax.clamp(y, x, y + y), REAL, two)
    yield Op(
        "select",
        jnp.where,
        WIDTHS,
        lambda a: (a.indices(a.side, a.side) % 2 > 0, *two(a)),
    )
    yield Op("bitcast", partial(lax.bitcast_convert_type, new_dtype=np.uint8), FLOATS)
    for name, dtype in TYPES.items():
        sources = tuple(
            t for t in TYPES if t != name and (t not in COMPLEX or name in COMPLEX)
        )
        yield Op(
            f"to_{name}", partial(lax.convert_element_type, new_dtype=dtype), sources
        )


def along(axis: int) -> Iterator[Op]:
    """The ops that work along one axis of a matrix."""

    def here(value: Any, elsewhere: Any) -> tuple[Any, Any]:
        return (value, elsewhere) if axis == 0 else (elsewhere, value)

    def indexed(a: Arrays) -> tuple[np.ndarray, ...]:
        return a(), a.indices(a.side)

    def one_index(a: Arrays) -> tuple[np.ndarray, ...]:
        return a(), a.indices()

    def at(x: jax.Array, i: jax.Array) -> Any:
        return x.at[here(i, slice(None))]

    def windowed(op: Any, start: float, size: int, stride: int) -> Callable[..., Any]:
        return lambda x: lax.reduce_window(
            x, np.array(start, x.dtype), op, here(size, 1), here(stride, 1), "SAME"
        )

    yield Op("reverse", partial(jnp.flip, axis=axis), WIDTHS)
    yield Op("roll", partial(jnp.roll, shift=3, axis=axis), WIDTHS)
    yield Op("repeat", partial(jnp.repeat, repeats=3, axis=axis), WIDTHS)
    yield Op("slice", lambda x: x[here(slice(1, None, 2), slice(None))], WIDTHS)
    yield Op("pad", lambda x: jnp.pad(x, here((1, 2), (0, 0))), WIDTHS)
    yield Op(
        "dilate", lambda x: lax.pad(x, x[0, 0], here((0, 0, 1), (0, 0, 0))), WIDTHS
    )
    yield Op("concatenate", lambda *xs: jnp.concatenate(xs, axis), WIDTHS, two)
    yield Op("stack", lambda *xs: jnp.stack(xs, 2 * axis), WIDTHS, two)
    yield Op("broadcast", lambda x: x + x[here(slice(1), slice(None))], WIDTHS)
    yield Op("iota", lambda x: x + lax.broadcasted_iota(x.dtype, x.shape, axis), REAL)
    yield Op(
        "dynamic_slice",
        lambda x, i: lax.dynamic_slice_in_dim(x, i, len(x) // 2, axis),
        WIDTHS,
        one_index,
    )
    yield Op(
        "dynamic_update_slice",
        lambda x, i: lax.dynamic_update_slice_in_dim(x, x[:3, :3], i, axis),
        WIDTHS,
        one_index,
    )
    yield Op("take", partial(jnp.take, axis=axis), WIDTHS, indexed)
    yield Op(
        "take_along_axis",
        partial(jnp.take_along_axis, axis=axis),
        WIDTHS,
        lambda a: (a(), a.indices(a.side, a.side)),
    )
    yield Op("scatter_set", lambda x, i: at(x, i).set(x), WIDTHS, indexed, False)
    yield Op("scatter_add", lambda x, i: at(x, i).add(x), ("i32", *INEXACT), indexed)
    yield Op("scatter_max", lambda x, i: at(x, i).max(x), ("i32", *FLOATS), indexed)
    for name in ("sum", "prod", "cumsum", "cumprod"):
        yield Op(name, partial(getattr(jnp, name), axis=axis), NUMBERS, one, False)
    for name in ("max", "argmax", "sort", "argsort"):
        yield Op(name, partial(getattr(jnp, name), axis=axis), ("bool", *REAL))
    yield Op("any", partial(jnp.any, axis=axis), ("bool",))
    yield Op("cummax", partial(lax.cummax, axis=axis), REAL)
    yield Op("cumlogsumexp", partial(lax.cumlogsumexp, axis=axis), FLOATS, one, False)
    yield Op("sort_by_two", lambda *xs: lax.sort(xs, axis, num_keys=2), NUMBERS, two)
    yield Op("max_pool", windowed(lax.max, -np.inf, 3, 2), FLOATS)
    yield Op("moving_sum", windowed(lax.add, 0, 50, 1), ("i32", *INEXACT), one, False)
    yield Op("fft", partial(jnp.fft.fft, axis=axis), COMPLEX)
    yield Op("rfft", partial(jnp.fft.rfft, axis=axis), ("f32", "f64"))
    yield Op("irfft", partial(jnp.fft.irfft, axis=axis), COMPLEX)
    yield Op(
        "matvec",
        lambda x, v: jnp.tensordot(x, v, (axis, 0)),
        NUMBERS,
        lambda a: (a(), a(a.side)),
        False,
    )


def convolution(name: str, kernel: tuple[int, ...], stride: int, **options: Any) -> Op:
    features = kernel[2] * options.get("feature_group_count", 1)
    return Op(
        name,
        partial(
            lax.conv_general_dilated,
            window_strides=(stride, stride),
            padding=((1, 1), (1, 1)),
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            **options,
        ),
        ("f16", "bf16", "f32", "f64", "c64"),
        lambda a: (a(1, a.side // 4, a.side // 4, features), a(*kernel)),
    )


def factorizations(n: int) -> Iterator[Op]:
    """Of a batch of n by n matrices, or of a single large one if n is 0."""

    def matrices(a: Arrays) -> tuple[np.ndarray, ...]:
        return (a.matrices(n),)

    def by_eigenvectors(x: jax.Array) -> jax.Array:
        values, vectors = jnp.linalg.eigh(x)
        return (vectors * jnp.log(values)[:, None].astype(x.dtype)) @ vectors.conj().mT

    def polar_factor(x: jax.Array) -> jax.Array:
        # That of x itself is the identity, where the sweep's gradient is zero but for rounding.
        u, _, vh = jnp.linalg.svd(x[..., ::-1] + jnp.triu(x, 1), full_matrices=False)
        return u @ vh

    functions: dict[str, Callable[..., Any]] = {
        "matmul": lambda x: x @ x,
        "cholesky": jnp.linalg.cholesky,
        "triangular_solve": lambda x: lax.linalg.triangular_solve(x, x, left_side=True),
        "solve": lambda x: jnp.linalg.solve(x, x[..., :1] + 1),
        "inv": jnp.linalg.inv,
        "slogdet": jnp.linalg.slogdet,
        "qr": jnp.linalg.qr,
        "eigh": by_eigenvectors,
        "svd": polar_factor,
    }
    for name, function in functions.items():
        yield Op(f"{name}_{n or 'whole'}", function, LAPACK, matrices)


def others() -> Iterator[Op]:
    def key(a: Arrays) -> tuple[np.ndarray, ...]:
        return a(), np.array([1, 2], np.uint32)

    def flat_index(a: Arrays) -> tuple[np.ndarray, ...]:
        return a(a.side**2), a.indices(a.side**2)

    yield Op("transpose", jnp.transpose, WIDTHS)
    yield Op("sum", jnp.sum, NUMBERS, one, False)
    yield Op("prod", jnp.prod, NUMBERS, one, False)
    yield Op("argmax", jnp.argmax, REAL)
    yield Op("cumsum", jnp.cumsum, NUMBERS, one, False)
    yield Op("sort", partial(jnp.sort, axis=None), NUMBERS)
    yield Op("top_k", partial(lax.top_k, k=4), REAL)
    yield Op("lookup", lambda x, i: x[i], WIDTHS, flat_index)
    yield Op(
        "histogram", lambda x, i: x[:2048].at[i].add(x), NUMBERS, flat_index, False
    )
    yield Op("matmul", jnp.matmul, ("bool", *NUMBERS), lambda a: (a(), a(a.side, 64)))
    yield Op("outer", lambda x: jnp.outer(x[0], x[1]), NUMBERS)
    yield Op("cond", lambda x: lax.cond(x[0, 0] > x[0, 1], jnp.sin, jnp.cos, x), FLOATS)
    yield Op(
        "bits",
        lambda x, k: jax.random.bits(k, x.shape, x.dtype),
        ("u8", "u32", "u64"),
        key,
    )
    yield Op(
        "normal", lambda x, k: jax.random.normal(k, x.shape, x.dtype), INEXACT, key
    )
    yield Op(
        "randint",
        lambda x, k: jax.random.randint(k, x.shape, 0, 99, x.dtype),
        SIGNED,
        key,
    )
    yield convolution("convolution", (3, 3, 16, 16), 1)
    yield convolution("convolution_strided", (3, 3, 3, 32), 2)
    yield convolution("convolution_depthwise", (3, 3, 1, 16), 1, feature_group_count=16)
    yield convolution("convolution_transposed", (4, 4, 16, 3), 1, lhs_dilation=(2, 2))


def all_ops() -> Iterator[Op]:
    yield from elementwise()
    for axis in (0, 1):
        for op in along(axis):
            yield Op(
                f"{op.name}_axis{axis}",
                op.function,
                op.types,
                op.operands,
                op.is_comparable,
            )
    for n in (3, 8, 16, 0):
        yield from factorizations(n)
    yield from others()
