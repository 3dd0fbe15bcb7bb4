"""JAX-CFD: 20 finite-volume steps of decaying flow on a periodic 128x128 grid."""

import jax
import jax_cfd.base as cfd
import numpy as np

from layers import Tree, Workload


def build() -> Workload:
    grid = cfd.grids.Grid((128, 128), domain=((0, 2 * np.pi), (0, 2 * np.pi)))
    start = cfd.initial_conditions.filtered_velocity_field(
        jax.random.PRNGKey(115), grid, maximum_velocity=2.0
    )
    step = cfd.equations.semi_implicit_navier_stokes(
        density=1.0, viscosity=1e-2, dt=5e-3, grid=grid
    )

    def run(velocity: Tree) -> Tree:
        return [
            component.data for component in cfd.funcutils.repeated(step, 20)(velocity)
        ]

    return run, (start,)
