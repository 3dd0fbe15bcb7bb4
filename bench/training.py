"""A training step of a residual network, and ways to shard it over all devices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

# The specs of the batch, and of the two matrices of a layer.
LAYOUTS = {
    "data-parallel": (P("all"), P(), P()),
    "tensor-parallel": (P(), P(None, "all"), P("all", None)),
    "fully sharded": (P("all"), P("all"), P("all")),
}


@dataclass(frozen=True)
class Sizes:
    batch: int = 512
    width: int = 512
    hidden: int = 2048
    layers: int = 4


def loss(layers: Any, x: jax.Array, y: jax.Array) -> jax.Array:
    for up, down in layers:
        normal = x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6)
        x = x + jax.nn.gelu(normal @ up) @ down
    return jnp.mean((x - y) ** 2)


def step(state: Any, x: jax.Array, y: jax.Array) -> tuple[Any, jax.Array]:
    """Gradient descent with momentum."""
    layers, velocity = state
    value, gradient = jax.value_and_grad(loss)(layers, x, y)
    velocity = jax.tree.map(lambda v, g: 0.9 * v + g, velocity, gradient)
    return (jax.tree.map(lambda w, v: w - 0.1 * v, layers, velocity), velocity), value


def mesh_of(devices: Any) -> Mesh:
    return Mesh(np.array(devices), ("all",))


def prepare(
    layout: str, devices: Any, sizes: Sizes
) -> tuple[Callable[..., Any], Any, tuple[jax.Array, jax.Array]]:
    """The jitted step, its first state and its batch, which are alike in every process."""
    random = np.random.default_rng(0)
    batch, up, down = (NamedSharding(mesh_of(devices), x) for x in LAYOUTS[layout])

    def array(sharding: NamedSharding, rows: int, columns: int, scale: float) -> Any:
        whole = np.float32(scale) * random.standard_normal((rows, columns), np.float32)
        return jax.make_array_from_callback(
            whole.shape, sharding, lambda index: whole[index].copy()
        )

    def layers(scale: float) -> Any:
        return [
            (
                array(up, sizes.width, sizes.hidden, scale / sizes.width**0.5),
                array(down, sizes.hidden, sizes.width, scale / sizes.hidden**0.5),
            )
            for _ in range(sizes.layers)
        ]

    state = layers(1), layers(0)
    x, y = (array(batch, sizes.batch, sizes.width, 1) for _ in range(2))
    kept = jax.tree.map(lambda w: w.sharding, state)
    return jax.jit(step, donate_argnums=0, out_shardings=(kept, None)), state, (x, y)


def bytes_held(jitted: Any, *args: Any) -> int:
    """The arguments, results and temporaries of one device."""
    memory = jitted.lower(*args).compile().memory_analysis()
    return int(
        memory.argument_size_in_bytes
        + memory.output_size_in_bytes
        - memory.alias_size_in_bytes
        + memory.temp_size_in_bytes
    )
