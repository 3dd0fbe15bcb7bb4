"""RLax: the gradient of IMPALA's V-trace loss, on 128 trajectories of 100 steps."""

import jax
import jax.numpy as jnp
import rlax

from layers import Array, Inputs, Tree, Workload


def trajectory_loss(
    outputs: Tree, behaviour: Array, actions: Array, rewards: Array
) -> Array:
    logits, values = outputs
    ratios = rlax.categorical_importance_sampling_ratios(logits, behaviour, actions)
    ones = jnp.ones_like(rewards)
    trace = rlax.vtrace_td_error_and_advantage(
        values[:-1], values[1:], rewards, 0.99 * ones, ratios
    )
    policy = rlax.policy_gradient_loss(logits, actions, trace.pg_advantage, ones)
    return (
        policy + 0.5 * (trace.errors**2).mean() + 0.01 * rlax.entropy_loss(logits, ones)
    )


def build() -> Workload:
    r = Inputs(111)
    outputs = r.noise(128, 100, 18), r.noise(128, 101)
    experience = r.noise(128, 100, 18), r.ints(18, 128, 100), r.noise(128, 100)
    return jax.vmap(jax.value_and_grad(trajectory_loss)), (outputs, *experience)
