"""Haiku: the gradient of a convolutional variational autoencoder on 32 small images."""

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from layers import Array, Inputs, Workload


def negative_elbo(images: Array) -> Array:
    x = images
    for channels in (16, 32):
        x = jax.nn.silu(hk.Conv2D(channels, 3, stride=2)(x))
    mean, log_std = jnp.split(hk.Linear(32)(hk.Flatten()(x)), 2, -1)
    z = mean + jnp.exp(log_std) * jax.random.normal(hk.next_rng_key(), mean.shape)
    x = jax.nn.silu(hk.Linear(7 * 7 * 32)(z)).reshape(-1, 7, 7, 32)
    x = jax.nn.silu(hk.GroupNorm(4)(hk.Conv2DTranspose(16, 3, stride=2)(x)))
    logits = hk.Conv2DTranspose(1, 3, stride=2)(x)
    reconstruction = (jax.nn.softplus(logits) - images * logits).sum()
    divergence = 0.5 * (mean**2 + jnp.exp(2 * log_std) - 1 - 2 * log_std).sum()
    return (reconstruction + divergence) / len(images)


def build() -> Workload:
    images = (Inputs(105).ints(4, 32, 28, 28, 1) == 0).astype(np.float32)
    model, key = hk.transform(negative_elbo), jax.random.PRNGKey(0)
    return jax.value_and_grad(model.apply), (
        jax.jit(model.init)(key, images),
        key,
        images,
    )
