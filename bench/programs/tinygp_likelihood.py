"""tinygp: a likelihood's gradient, `dense` on 500 points or `quasisep` on 5,000, in f64."""

import jax
import jax.numpy as jnp
import numpy as np
from tinygp import GaussianProcess, kernels

from layers import Array, Workload


def build(kind: str) -> Workload:
    jax.config.update("jax_enable_x64", True)

    def likelihood(log_params: Array, t: Array, y: Array) -> Array:
        amplitude, scale, period, noise = jnp.exp(log_params)
        if kind == "dense":
            seasons = kernels.ExpSineSquared(scale=period, gamma=1.0)
            kernel = amplitude * kernels.Matern52(scale) * seasons
        else:
            seasons = kernels.quasisep.SHO(omega=2 * jnp.pi / period, quality=3.0)
            kernel = amplitude * kernels.quasisep.Matern32(scale) + seasons
        return GaussianProcess(kernel, t, diag=noise).log_probability(y)

    rng = np.random.default_rng(107)
    t = np.sort(rng.uniform(0, 100, 500 if kind == "dense" else 5000))
    y = np.sin(t) + 0.3 * rng.normal(size=t.size)
    return jax.value_and_grad(likelihood), (np.log([1.0, 10.0, 6.0, 0.1]), t, y)
