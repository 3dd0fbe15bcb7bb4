"""Pgx: 20 random legal moves in each of 128 board games."""

import jax
import jax.numpy as jnp
import pgx

from layers import Array, Tree, Workload

GAMES, MOVES = 128, 20


def build(game: str) -> Workload:
    env = pgx.make(game)

    def move(state: Tree, key: Array) -> Tree:
        scores = jax.random.uniform(key, state.legal_action_mask.shape)
        action = jnp.where(state.legal_action_mask, scores, -1).argmax(-1)
        state = jax.vmap(env.step)(state, action)
        return state, state.rewards

    def play(key: Array) -> Tree:
        first, rest = jax.random.split(key)
        state = jax.vmap(env.init)(jax.random.split(first, GAMES))
        state, rewards = jax.lax.scan(move, state, jax.random.split(rest, MOVES))
        return state.observation, state.legal_action_mask, rewards

    return play, (jax.random.PRNGKey(109),)
