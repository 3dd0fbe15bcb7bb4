"""Diffrax: Kvaerno5 on 256 of Robertson's stiff reactions, in f64."""

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

from layers import Array, Tree, Workload


def robertson(t: Tree, y: Array, rates: Array) -> Array:
    a, b, c = rates[0] * y[0], rates[1] * y[1] ** 2, rates[2] * y[1] * y[2]
    return jnp.stack([-a + c, a - b - c, b])


def solve(rates: Array) -> Tree:
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(robertson),
        diffrax.Kvaerno5(),
        t0=0.0,
        t1=100.0,
        dt0=2e-4,
        y0=jnp.array([1.0, 0, 0]),
        args=rates,
        saveat=diffrax.SaveAt(ts=jnp.linspace(0, 100.0, 20)),
        stepsize_controller=diffrax.PIDController(rtol=1e-8, atol=1e-8),
    )
    return solution.ys, solution.stats["num_steps"]


def build() -> Workload:
    jax.config.update("jax_enable_x64", True)
    spread = np.random.default_rng(0).uniform(0.5, 2, (256, 3))
    return jax.vmap(solve), (np.array([0.04, 3e7, 1e4]) * spread,)
