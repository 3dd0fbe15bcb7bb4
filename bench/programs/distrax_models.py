"""Distrax: the gradient of a spline `flow`, or smoothing and decoding of an `hmm`."""

import distrax
import jax
import jax.numpy as jnp

from layers import Array, Inputs, Tree, Workload, dense


def flow_loss(layers: Tree, x: Array) -> Array:
    def spline(params: Array) -> Tree:
        return distrax.RationalQuadraticSpline(params, range_min=-4.0, range_max=4.0)

    def coupling(i: int, first: Tree, second: Tree) -> Tree:
        def conditioner(x: Array) -> Array:
            return dense(second, jnp.tanh(dense(first, x))).reshape(*x.shape, -1)

        return distrax.MaskedCoupling(jnp.arange(6) % 2 == i % 2, conditioner, spline)

    flow = distrax.Chain([coupling(i, *layer) for i, layer in enumerate(layers)])
    base = distrax.MultivariateNormalDiag(jnp.zeros(6), jnp.ones(6))
    return -distrax.Transformed(base, distrax.Inverse(flow)).log_prob(x).mean()


def decode(transitions: Array, means: Array, observed: Array) -> Tree:
    hmm = distrax.HMM(
        init_dist=distrax.Categorical(logits=jnp.zeros_like(means)),
        trans_dist=distrax.Categorical(logits=transitions),
        obs_dist=distrax.Normal(means, jnp.ones_like(means)),
    )
    _, _, posterior, likelihood = hmm.forward_backward(observed)
    return posterior, likelihood, hmm.viterbi(observed)


def build(kind: str) -> Workload:
    r = Inputs(112)
    if kind == "hmm":
        return jax.vmap(decode, (None, None, 0)), (
            r.noise(12, 12),
            r.noise(12, std=2),
            r.noise(32, 500, std=2),
        )
    layers = [(r.dense(6, 64), r.dense(64, 6 * 25)) for _ in range(3)]
    return jax.value_and_grad(flow_loss), (layers, r.noise(1024, 6))
