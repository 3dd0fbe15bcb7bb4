"""The gradient of a top-2 mixture of 16 experts on 1,024 tokens, with `ragged_dot`."""

import jax
import jax.numpy as jnp
import numpy as np

from layers import Array, Tree, Workload


def mixture(params: Tree, x: Array) -> Array:
    weights, experts = jax.lax.top_k(jax.nn.softmax(x @ params["router"]), 2)
    experts = experts.ravel()
    order = jnp.argsort(experts)
    sizes = jnp.bincount(experts, length=16).astype(jnp.int32)
    hidden = jax.nn.silu(jax.lax.ragged_dot(x[order // 2], params["up"], sizes))
    out = jax.lax.ragged_dot(hidden, params["down"], sizes)
    return jnp.zeros_like(x).at[order // 2].add(out * weights.ravel()[order, None])


def build() -> Workload:
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> np.ndarray:
        return (rng.normal(size=shape) / 16).astype(np.float32)

    params = {
        "router": normal(256, 16),
        "up": normal(16, 256, 512),
        "down": normal(16, 512, 256),
    }
    tokens = normal(1024, 256) * 16
    return jax.grad(lambda p, x: (mixture(p, x) ** 2).mean()), (params, tokens)
