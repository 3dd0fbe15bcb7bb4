"""NumPyro: 30 NUTS transitions on a regression with varying intercepts and slopes, in f64."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import NUTS, init_to_median

from layers import Tree, Workload

GROUPS, ROWS = 85, 2000


def observations() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    group = rng.integers(0, GROUPS, ROWS)
    x = rng.normal(size=ROWS)
    intercept = rng.normal(size=GROUPS)
    slope = 1 + 0.3 * rng.normal(size=GROUPS)
    return group, x, intercept[group] + slope[group] * x + 0.7 * rng.normal(size=ROWS)


def model(group: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    # The sites' names order the sampler's state, and so decide which momentum each gets.
    mean: Tree = numpyro.sample("mu", dist.Normal(0, 5).expand([2]))
    scale: Tree = numpyro.sample("s", dist.HalfNormal(2.0).expand([2]))
    factor = numpyro.sample("L", dist.LKJCholesky(2, 2.0))
    z = numpyro.sample("z", dist.Normal(0, 1).expand([GROUPS, 2]))
    lines = mean + z @ (scale[:, None] * factor).T
    predicted = lines[group, 0] + lines[group, 1] * x
    noise = numpyro.sample("sig", dist.HalfNormal(2.0))
    numpyro.sample("y", dist.Normal(predicted, noise), obs=y)


def build() -> Workload:
    jax.config.update("jax_enable_x64", True)
    data = observations()
    kernel = NUTS(
        model,
        step_size=0.01,
        adapt_step_size=False,
        adapt_mass_matrix=False,
        max_tree_depth=6,
        init_strategy=init_to_median,
    )
    init = jax.jit(lambda key: kernel.init(key, 0, model_args=data, model_kwargs={}))

    def transition(state: Tree, _: None) -> Tree:
        state = kernel.sample(state, data, {})
        return state, (state.z["mu"], state.num_steps)

    def run(state: Tree) -> Tree:
        return jax.lax.scan(transition, state, None, 30)[1]

    return run, (init(jax.random.PRNGKey(0)),)
