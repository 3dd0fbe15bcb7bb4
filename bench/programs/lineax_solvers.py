"""Lineax: `gmres` on convection and diffusion, or `tridiagonal` solves in ADI steps, in f64."""

import jax
import jax.numpy as jnp
import lineax as lx
import numpy as np

from layers import Array, Workload


def convect(u: Array) -> Array:
    """The operator of an implicit upwind step."""
    p = jnp.pad(u, 1)
    west, east, south, north = p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:]
    return u + 2 * (4 * u - west - east - south - north) + 1.5 * (u - west)


def gmres(source: Array) -> Array:
    operator = lx.FunctionLinearOperator(convect, jax.eval_shape(lambda: source))
    return lx.linear_solve(
        operator, source, lx.GMRES(rtol=1e-10, atol=1e-10), throw=False
    ).value


def diffuse(heat: Array, conductivity: Array) -> Array:
    def line(u: Array, k: Array) -> Array:
        operator = lx.TridiagonalLinearOperator(1 + 2 * k, -k[1:], -k[:-1])
        return lx.linear_solve(operator, u, lx.Tridiagonal(), throw=False).value

    def step(_: Array, u: Array) -> Array:
        u = jax.vmap(line)(u, conductivity)
        return jax.vmap(line, 1, 1)(u, conductivity)

    return jax.lax.fori_loop(0, 10, step, heat)


def build(kind: str) -> Workload:
    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(102)
    if kind == "gmres":
        return gmres, (rng.normal(size=(96, 96)),)
    return diffuse, (rng.random((200, 200)), rng.uniform(0.5, 2, (200, 200)))
