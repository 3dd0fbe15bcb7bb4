"""10,000 positive definite 4x4 matrices: a `solve` with each, or its logarithm by `eigh`."""

import jax
import jax.numpy as jnp
import numpy as np

from layers import Array, Workload

COUNT, N = 10_000, 4


def logarithm(a: Array, _: Array) -> Array:
    values, vectors = jnp.linalg.eigh(a)
    return (vectors * jnp.log(values)) @ vectors.T


def build(op: str) -> Workload:
    rng = np.random.default_rng(0)
    root = rng.normal(size=(COUNT, N, N)).astype(np.float32)
    a = root @ root.transpose(0, 2, 1) / N + np.eye(N, dtype=np.float32)
    b = rng.normal(size=(COUNT, N)).astype(np.float32)
    return jax.vmap(jnp.linalg.solve if op == "solve" else logarithm), (a, b)
