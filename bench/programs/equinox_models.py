"""Equinox: the gradient of a `gru` tagger, or of a `pinn` for Burgers' equation."""

import equinox as eqx
import jax
import jax.numpy as jnp

from layers import Array, Inputs, Tree, Workload


def gru() -> Workload:
    r = Inputs(103)
    keys = jax.random.split(jax.random.PRNGKey(0), 3)
    model = (
        eqx.nn.Embedding(2000, 48, key=keys[0]),
        eqx.nn.GRUCell(48, 96, key=keys[1]),
        eqx.nn.Linear(96, 17, key=keys[2]),
    )

    def sentence_loss(model: Tree, words: Array, tags: Array) -> Array:
        embed, cell, head = model

        def step(hidden: Array, word: Array) -> Tree:
            hidden = cell(embed(word), hidden)
            return hidden, jax.nn.log_softmax(head(hidden))

        scores = jax.lax.scan(step, jnp.zeros(96), words)[1]
        return -jnp.take_along_axis(scores, tags[:, None], 1).mean()

    def loss(model: Tree, words: Array, tags: Array) -> Array:
        return jax.vmap(sentence_loss, (None, 0, 0))(model, words, tags).mean()

    return jax.value_and_grad(loss), (
        model,
        r.ints(2000, 32, 60),
        r.ints(17, 32, 60),
    )


def pinn() -> Workload:
    mlp = eqx.nn.MLP(2, "scalar", 40, 4, jnp.tanh, key=jax.random.PRNGKey(1))
    params, static = eqx.partition(mlp, eqx.is_array)

    def loss(params: Tree, points: Array) -> Array:
        u = eqx.combine(params, static)

        def residual(point: Array) -> Array:
            u_t, u_x = jax.grad(u)(point)
            return u_t + u(point) * u_x - 0.01 * jax.hessian(u)(point)[1, 1]

        return (jax.vmap(residual)(points) ** 2).mean()

    return jax.value_and_grad(loss), (params, Inputs(104).noise(4000, 2))


def build(kind: str) -> Workload:
    return {"gru": gru, "pinn": pinn}[kind]()
