"""A state-vector simulation of two layers of gates on 20 qubits, in complex64."""

import jax.numpy as jnp
import numpy as np

from layers import Array, Tree, Workload

QUBITS = 20
CNOT = np.eye(4, dtype=np.complex64)[[0, 1, 3, 2]].reshape(2, 2, 2, 2)


def apply(state: Array, gate: Array | np.ndarray, wires: list[int]) -> Array:
    k = len(wires)
    product = jnp.tensordot(gate, state, (list(range(k, 2 * k)), wires))
    return jnp.moveaxis(product, list(range(k)), wires)


def energy(angles: Array) -> Tree:
    """The sum of the expectations of Z on every third qubit."""
    state = jnp.zeros(2**QUBITS, jnp.complex64).at[0].set(1).reshape((2,) * QUBITS)
    for layer in angles:
        for q in range(QUBITS):
            cos, sin = jnp.cos(layer[q, 0]), jnp.sin(layer[q, 0])
            phase = jnp.exp(1j * layer[q, 1])
            state = apply(
                state, jnp.array([[cos, -sin * phase], [sin, cos * phase]]), [q]
            )
        for q in range(QUBITS - 1):
            state = apply(state, CNOT, [q, q + 1])
    probability = jnp.abs(state) ** 2
    return sum(
        probability.sum([a for a in range(QUBITS) if a != q]) @ jnp.array([1.0, -1])
        for q in range(0, QUBITS, 3)
    )


def build() -> Workload:
    angles = np.random.default_rng(0).normal(size=(2, QUBITS, 2))
    return energy, (angles.astype(np.float32),)
