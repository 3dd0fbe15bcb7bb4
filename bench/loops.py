"""Fused loops of many kinds, each as a JAX function and as a loop in C that does the same."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from layers import Array

# The functions that C lacks for vectors, by the formulas that Canter uses.
PRELUDE = """
#include <stdint.h>
#define AS(type, x) __builtin_bit_cast(type, x)
#define FMA __builtin_fmaf
#define MIN __builtin_fminf
#define MAX __builtin_fmaxf
#define SHIFTER (0x1.8p23f + 127)
#define POWER_OF_TWO(shifted) AS(float, AS(uint32_t, shifted) << 23)

static inline float reduce(float x, float n) { return FMA(n, 0x1.05c61p-29f, FMA(n, -0x1.62e43p-1f, x)); }
static inline float tail(float r) {
  return FMA(FMA(FMA(FMA(0.00139261818f, r, 0.00836317763f), r, 0.0416665546f), r, 0.16666577f), r, 0.5f);
}
static inline float exponential(float x) {
  float kept = MIN(89, MAX(-104, x)), shifted = FMA(kept, 1.44269504f, SHIFTER), n = shifted - SHIFTER;
  float r = reduce(kept, n), mantissa = x < -104 ? 0 : FMA(FMA(tail(r), r, 1), r, 1);
  float first = FMA(n, 0.5f, SHIFTER);
  return mantissa * POWER_OF_TWO(first) * POWER_OF_TWO(shifted - (first - SHIFTER));
}
static inline float tangent(float x) {
  float twice = 2 * MIN(11.5f, __builtin_fabsf(x)), shifted = FMA(twice, 1.44269504f, SHIFTER);
  float r = reduce(twice, shifted - SHIFTER), scale = POWER_OF_TWO(shifted);
  float t = FMA(scale, FMA(r * r, tail(r), r), scale - 1);
  return __builtin_copysignf(t / (t + 2), x);
}
"""
C_TYPES = {
    "float16": "_Float16",
    "float32": "float",
    "float64": "double",
    "complex64": "float",
    "bool": "_Bool",
}


@dataclass(frozen=True)
class Loop:
    """The operands are a, b and c. `body` sets out[i], or else updates `total`."""

    types: str
    function: Callable[..., Array]
    body: str

    def operands(self, length: int) -> list[np.ndarray]:
        return [np.ones(length, name) for name in self.types.split()]

    def c_source(self, length: int) -> str:
        def pointer(dtype: np.dtype, name: str) -> str:
            return f"{C_TYPES.get(dtype.name, dtype.name + '_t')}* restrict {name}"

        operands = self.operands(length)
        result = jax.eval_shape(self.function, *operands)
        names = zip(operands, "abc", strict=False)
        inputs = ", ".join(f"const {pointer(x.dtype, name)}" for x, name in names)
        count = result.size if result.shape else length
        loop = f"for (long i = 0; i < {count}; ++i) {{ {self.body} }}"
        if not result.shape:
            loop = f"__typeof__(*out) total = a[0]; {loop} *out = total;"
        return f"{PRELUDE}\nvoid loop({pointer(result.dtype, 'out')}, {inputs}) {{ {loop} }}\n"


def hashed(a: Array) -> Array:
    a = (a ^ a >> 16) * np.uint32(0x85EBCA6B)
    a = (a ^ a >> 13) * np.uint32(0xC2B2AE35)
    return a ^ a >> 16


def threefry_rounds(a: Array, b: Array) -> Array:
    for turn in (13, 15, 26, 6):
        a += b
        b = (b << turn | b >> 32 - turn) ^ a
    return a ^ b


F32, TWO_F32, THREE_F32 = "float32", "float32 " * 2, "float32 " * 3

LOOPS = {
    "axpy": Loop(TWO_F32, lambda a, b: 2.5 * a + b, "out[i] = 2.5f * a[i] + b[i];"),
    "bias_relu": Loop(
        TWO_F32, lambda a, b: jnp.maximum(a + b, 0), "out[i] = MAX(a[i] + b[i], 0);"
    ),
    "leaky_relu": Loop(
        F32,
        lambda a: jnp.where(a >= 0, a, 0.01 * a),
        "out[i] = a[i] >= 0 ? a[i] : 0.01f * a[i];",
    ),
    "hard_swish": Loop(
        F32,
        lambda a: a * jnp.clip(a * 0.17 + 0.5, 0, 1),
        "out[i] = a[i] * MIN(MAX(a[i] * 0.17f + 0.5f, 0), 1);",
    ),
    "polynomial": Loop(
        F32,
        lambda a: ((((0.1 * a + 0.2) * a + 0.3) * a + 0.4) * a + 0.6) * a + 0.7,
        "float x = a[i]; out[i] = ((((0.1f * x + 0.2f) * x + 0.3f) * x + 0.4f) * x + 0.6f) * x + 0.7f;",
    ),
    "adam": Loop(
        THREE_F32,
        lambda a, b, c: a - 0.001 * b / (jnp.sqrt(c) + 1e-8),
        "out[i] = a[i] - 0.001f * b[i] / (__builtin_sqrtf(c[i]) + 1e-8f);",
    ),
    "exp": Loop(F32, jnp.exp, "out[i] = exponential(a[i]);"),
    "gelu": Loop(
        F32,
        jax.nn.gelu,
        "float x = a[i]; out[i] = x * (0.5f * (1 + tangent(0.7978846f * (x + 0.044715f * (x * x * x)))));",
    ),
    "sum": Loop(F32, jnp.sum, "total += a[i];"),
    "squared_error": Loop(
        TWO_F32,
        lambda a, b: ((a - b) ** 2).sum(),
        "total += (a[i] - b[i]) * (a[i] - b[i]);",
    ),
    "largest_i32": Loop("int32", jnp.max, "total = a[i] > total ? a[i] : total;"),
    "stencil": Loop(
        F32,
        lambda a: 0.25 * (a[:-2] + a[2:]) + 0.6 * a[1:-1],
        "out[i] = 0.25f * (a[i] + a[i + 2]) + 0.6f * a[i + 1];",
    ),
    "reverse": Loop(
        TWO_F32, lambda a, b: a[::-1] * b, "out[i] = a[LENGTH - 1 - i] * b[i];"
    ),
    "lookup": Loop(
        "float32 int32",
        lambda a, b: a.at[b & 255].get(mode="clip", wrap_negative_indices=False),
        "out[i] = a[b[i] & 255];",
    ),
    "hash": Loop(
        "uint32",
        hashed,
        "uint32_t x = a[i]; x = (x ^ x >> 16) * 0x85EBCA6B; x = (x ^ x >> 13) * 0xC2B2AE35; out[i] = x ^ x >> 16;",
    ),
    "threefry": Loop(
        "uint32 uint32",
        threefry_rounds,
        "uint32_t x = a[i], y = b[i];"
        + "".join(
            f"x += y; y = (y << {n} | y >> {32 - n}) ^ x;" for n in (13, 15, 26, 6)
        )
        + "out[i] = x ^ y;",
    ),
    "pixels": Loop(
        "uint8",
        lambda a: a.astype(np.float32) * 0.0078 - 1,
        "out[i] = a[i] * 0.0078f - 1;",
    ),
    "quantize": Loop(
        F32,
        lambda a: jnp.clip(
            lax.round(a * 31.5, lax.RoundingMethod.TO_NEAREST_EVEN), -127, 127
        ).astype(np.int8),
        "out[i] = (int8_t)MIN(MAX(__builtin_rintf(a[i] * 31.5f), -127), 127);",
    ),
    "threshold": Loop(TWO_F32, lambda a, b: a > b, "out[i] = a[i] > b[i];"),
    "mixed_f16": Loop(
        "float16 float32",
        lambda a, b: (a.astype(np.float32) * b).astype(np.float16),
        "out[i] = (_Float16)((float)a[i] * b[i]);",
    ),
    "add_bytes": Loop("uint8 uint8", lambda a, b: a + b, "out[i] = a[i] + b[i];"),
    "lerp_f64": Loop(
        "float64 " * 3,
        lambda a, b, c: a + c * (b - a),
        "out[i] = a[i] + c[i] * (b[i] - a[i]);",
    ),
    "complex_product": Loop(
        "complex64 complex64",
        lambda a, b: a * b,
        "float p = a[2 * i], q = a[2 * i + 1], r = b[2 * i], s = b[2 * i + 1];"
        "out[2 * i] = p * r - q * s; out[2 * i + 1] = p * s + q * r;",
    ),
}
