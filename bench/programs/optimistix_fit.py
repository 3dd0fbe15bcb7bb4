"""Optimistix: Levenberg-Marquardt fits of a peak to each of 256 spectra, in f64."""

import jax
import jax.numpy as jnp
import numpy as np
import optimistix as optx

from layers import Array, Tree, Workload


def peak(params: Array, x: Array) -> Array:
    height, centre, width, floor = params
    return height * jnp.exp(-0.5 * ((x - centre) / width) ** 2) + floor


def fit(spectrum: Array) -> Array:
    x = jnp.linspace(-3, 3, spectrum.size)
    solver: Tree = optx.LevenbergMarquardt(rtol=1e-8, atol=1e-8)
    start = jnp.array([1.0, 0.0, 1.0, 0.0])
    return optx.least_squares(
        lambda p, y: peak(p, x) - y,
        solver,
        start,
        args=spectrum,
        max_steps=40,
        throw=False,
    ).value


def build() -> Workload:
    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(101)
    truth = rng.uniform([1, -0.5, 0.6, 0], [2, 0.5, 1.2, 0.3], (256, 4))
    clean = jax.vmap(peak, (0, None))(
        jnp.asarray(truth), jnp.asarray(np.linspace(-3, 3, 100))
    )
    return jax.vmap(fit), (clean + 0.02 * rng.normal(size=clean.shape),)
