"""jax-md: 10 NVE steps of 4,096 Lennard-Jones atoms, with a neighbour list."""

import jax
import jax.numpy as jnp
import numpy as np
from jax_md import energy, partition, simulate, space

from layers import Array, Tree, Workload

SIDE, SPACING = 16, 1.1


def build(list_format: str) -> Workload:
    box = SIDE * SPACING
    cells = np.stack(np.meshgrid(*[np.arange(SIDE)] * 3), -1).reshape(-1, 3)
    jitter = np.random.default_rng(0).normal(size=(SIDE**3, 3)) * 0.03
    positions = jnp.asarray(((cells + 0.5) * SPACING + jitter).astype(np.float32))
    displacement, shift = space.periodic(box)
    neighbor_fn, energy_fn = energy.lennard_jones_neighbor_list(
        displacement, box, dr_threshold=0.3, format=getattr(partition, list_format)
    )
    neighbors = neighbor_fn.allocate(positions)
    init, advance = simulate.nve(energy_fn, shift, 5e-3)
    state = init(jax.random.PRNGKey(0), positions, kT=1.0, neighbor=neighbors)

    def step(_: Array, carry: Tree) -> Tree:
        state, neighbors = carry
        state = advance(state, neighbor=neighbors)
        return state, neighbors.update(state.position)

    def run(state: Tree, neighbors: Tree) -> Tree:
        state, neighbors = jax.lax.fori_loop(0, 10, step, (state, neighbors))
        return state.position, state.momentum, neighbors.did_buffer_overflow

    return run, (state, neighbors)
