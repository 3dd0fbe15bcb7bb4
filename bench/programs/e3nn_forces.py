"""e3nn-jax: the forces on 200 atoms from an equivariant convolution over 3,000 pairs."""

import e3nn_jax as e3nn
import jax
import jax.numpy as jnp

from layers import Array, Inputs, Workload

ATOMS, PAIRS = 200, 3000


def energy(
    positions: Array, features: Array, radial: Array, senders: Array, receivers: Array
) -> Array:
    offsets = e3nn.IrrepsArray("1o", positions[receivers] - positions[senders])
    harmonics = e3nn.spherical_harmonics([0, 1, 2], offsets, normalize=True)
    sent = e3nn.IrrepsArray("8x0e + 8x1o", features)[senders]
    messages = e3nn.tensor_product(sent, harmonics, filter_ir_out=["0e", "1o", "2e"])
    basis = e3nn.bessel(jnp.linalg.norm(offsets.array, axis=-1), 8, 6.0)
    messages = messages * (basis @ radial)
    received = e3nn.scatter_sum(messages, dst=receivers, output_size=ATOMS)
    return (received.array**2).mean()


def build() -> Workload:
    r = Inputs(114)
    senders = r.ints(ATOMS, PAIRS)
    receivers = (senders + 1 + r.ints(ATOMS - 1, PAIRS)) % ATOMS
    # The product has 16 scalars, 24 vectors and 16 tensors of order two.
    args = r.noise(ATOMS, 3), r.noise(ATOMS, 32), r.matrix(8, 56), senders, receivers
    return jax.value_and_grad(energy), args
