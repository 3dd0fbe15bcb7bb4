"""mctx: 32 simulations of Gumbel MuZero from 64 states of a random decision process."""

import jax
import jax.numpy as jnp
import mctx

from layers import Array, Inputs, Tree, Workload

STATES, ACTIONS = 1000, 12


def search(key: Array, tables: Tree, starts: Array) -> Tree:
    def expand(tables: Tree, key: Array, action: Array, state: Array) -> Tree:
        after = tables["next"][state, action]
        return mctx.RecurrentFnOutput(
            reward=tables["reward"][state, action],
            discount=jnp.full(state.shape, 0.95),
            prior_logits=tables["prior"][after],
            value=tables["value"][after],
        ), after

    root = mctx.RootFnOutput(
        prior_logits=tables["prior"][starts],
        value=tables["value"][starts],
        embedding=starts,
    )
    policy = mctx.gumbel_muzero_policy(tables, key, root, expand, num_simulations=32)
    return policy.action, policy.action_weights


def build() -> Workload:
    r = Inputs(108)
    tables = {
        "next": r.ints(STATES, STATES, ACTIONS),
        "reward": r.noise(STATES, ACTIONS),
        "prior": r.noise(STATES, ACTIONS),
        "value": r.noise(STATES),
    }
    return search, (jax.random.PRNGKey(0), tables, r.ints(STATES, 64))
