"""BlackJAX: 10 HMC transitions of 64 chains on a stochastic volatility model, in f64."""

import blackjax
import jax
import jax.numpy as jnp
import numpy as np

from layers import Array, Tree, Workload


def build() -> Workload:
    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(100)
    days, chains = 500, 64

    def run(key: Array, starts: Array, returns: Array) -> Tree:
        def log_density(volatility: Array) -> Array:
            walk = jax.scipy.stats.norm.logpdf(jnp.diff(volatility), 0, 0.2)
            fit = jax.scipy.stats.t.logpdf(returns, 5, 0, jnp.exp(volatility))
            return walk.sum() + fit.sum()

        hmc = blackjax.hmc(log_density, 0.01, jnp.ones(days), num_integration_steps=8)

        def transition(state: Tree, key: Array) -> Tree:
            state, info = hmc.step(key, state)
            return state, info.acceptance_rate

        def chain(key: Array, start: Array) -> Tree:
            state, rates = jax.lax.scan(
                transition, hmc.init(start), jax.random.split(key, 10)
            )
            return state.position, rates

        return jax.vmap(chain)(jax.random.split(key, chains), starts)

    return run, (
        jax.random.PRNGKey(0),
        0.1 * rng.normal(size=(chains, days)),
        rng.normal(size=days),
    )
