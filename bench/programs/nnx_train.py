"""Flax NNX: an AdamW step of a two-layer causal transformer on 2,048 tokens, with remat."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from layers import Array, Tree, Workload

WIDTH, HEADS, VOCABULARY = 256, 8, 4096


class Block(nnx.Module):
    def __init__(self, dtype: np.dtype, rngs: nnx.Rngs) -> None:
        self.norm1 = nnx.LayerNorm(WIDTH, dtype=dtype, rngs=rngs)
        self.norm2 = nnx.LayerNorm(WIDTH, dtype=dtype, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(
            HEADS, WIDTH, dtype=dtype, decode=False, rngs=rngs
        )
        self.up = nnx.Linear(WIDTH, 4 * WIDTH, dtype=dtype, rngs=rngs)
        self.down = nnx.Linear(4 * WIDTH, WIDTH, dtype=dtype, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        x = x + self.attention(self.norm1(x), mask=nnx.make_causal_mask(x[..., 0]))
        return x + self.down(nnx.gelu(self.up(self.norm2(x))))


class LanguageModel(nnx.Module):
    def __init__(self, dtype: np.dtype, rngs: nnx.Rngs) -> None:
        self.embed = nnx.Embed(VOCABULARY, WIDTH, dtype=dtype, rngs=rngs)
        self.blocks = nnx.List([Block(dtype, rngs) for _ in range(2)])
        self.output = nnx.Linear(WIDTH, VOCABULARY, dtype=dtype, rngs=rngs)

    def __call__(self, tokens: Array) -> Array:
        x = self.embed(tokens)
        for block in self.blocks:
            x = nnx.remat(lambda block, x: block(x))(block, x)
        return self.output(x).astype(jnp.float32)


def flatten(tree: Tree) -> Array:
    return jnp.concatenate([x.ravel() for x in jax.tree.leaves(tree)])


def build(dtype: str) -> Workload:
    graph, params = nnx.split(LanguageModel(jnp.dtype(dtype), nnx.Rngs(0)))
    optimizer = optax.adamw(1e-3, eps=1e-3)

    def loss(params: Tree, tokens: Array) -> Array:
        logits = nnx.merge(graph, params)(tokens[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(
            logits, tokens[:, 1:]
        ).mean()

    def step(params: Tree, state: Tree, tokens: Array) -> Tree:
        value, gradient = jax.value_and_grad(loss)(params, tokens)
        updates, state = optimizer.update(gradient, state, params)
        params = optax.apply_updates(params, updates)
        return value, flatten(params), flatten(state[0].mu), flatten(state[0].nu)

    tokens = np.random.default_rng(0).integers(0, VOCABULARY, (1, 2049), dtype=np.int32)
    return step, (params, optimizer.init(params), tokens)
