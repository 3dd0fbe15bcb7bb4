"""Train a small convolutional network with Flax and Optax to tell where a bright patch lies.

JAX_PLATFORMS=canter python examples/jax/train_flax.py
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn


class Network(nn.Module):
    training: bool

    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        x = nn.Conv(8, (3, 3), use_bias=False)(images)
        x = nn.gelu(nn.BatchNorm(not self.training, momentum=0.8)(x))
        x = nn.avg_pool(x, (2, 2), (2, 2)).reshape(len(x), -1)
        return nn.Dense(4)(nn.Dropout(0.1, deterministic=not self.training)(x))


OPTIMIZER = optax.chain(optax.clip_by_global_norm(1), optax.adamw(1e-2))


def make_batch(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noisy 8 x 8 images, and the number of each one's bright quadrant."""
    labels = rng.integers(4, size=64)
    patches = np.kron(np.eye(4)[labels].reshape(-1, 2, 2), np.ones((4, 4)))
    images = patches + rng.normal(size=patches.shape)
    return images[..., None].astype(np.float32), labels


@jax.jit
def train_step(
    variables: Any, state: Any, key: jax.Array, images: jax.Array, labels: jax.Array
) -> tuple[Any, Any, jax.Array]:
    def loss_of(params: Any) -> tuple[jax.Array, Any]:
        logits, statistics = Network(training=True).apply(
            variables | {"params": params},
            images,
            rngs={"dropout": key},
            mutable="batch_stats",
        )
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        return losses.mean(), statistics

    params = variables["params"]
    (loss, statistics), gradients = jax.value_and_grad(loss_of, has_aux=True)(params)
    updates, state = OPTIMIZER.update(gradients, state, params)
    return statistics | {"params": optax.apply_updates(params, updates)}, state, loss


def main() -> dict[str, jax.Array]:
    rng = np.random.default_rng(0)
    images, labels = make_batch(rng)
    first_key, *keys = jax.random.split(jax.random.key(0), 41)
    model = Network(training=False)
    variables = model.init(first_key, images)
    state, losses = OPTIMIZER.init(variables["params"]), []
    for key in keys:
        variables, state, loss = train_step(variables, state, key, *make_batch(rng))
        losses.append(loss)
    accuracy = (
        jnp.argmax(jnp.asarray(model.apply(variables, images)), 1) == labels
    ).mean()
    return {"losses": jnp.stack(losses[::5]), "accuracy": accuracy}


if __name__ == "__main__":
    for name, value in main().items():
        print(name, value)
