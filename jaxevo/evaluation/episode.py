"""One policy playing one episode. Lanes and records are all made of these three steps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game
from jaxevo.policies import Policy


class Episode(NamedTuple):
    """All that changes from move to move."""

    state: Any
    memory: Any
    steps: Array


class Outcome(NamedTuple):
    """How an episode ended, or many of them as arrays of one shape."""

    fitness: Array
    score: Array
    won: Array
    steps: Array
    traits: dict[str, Array]


def blank_outcomes(game: Game, policy: Policy, count: int) -> Outcome:
    """Return room for the outcomes of `count` episodes."""
    one = jax.eval_shape(lambda: conclude(game, begin(game, policy, jax.random.key(0))))
    return jax.tree.map(lambda leaf: jnp.zeros(count, leaf.dtype), one)


def begin(game: Game, policy: Policy, key: Array) -> Episode:
    """Start the episode that `key` decides."""
    return Episode(game.reset(key), policy.blank_memory(), jnp.int32(0))


def advance(game: Game, policy: Policy, weights: Any, episode: Episode) -> tuple[Episode, Array]:
    """Play one move, and also return its action."""
    action, memory = policy.act(weights, episode.memory, game.observe(episode.state))
    return Episode(game.step(episode.state, action), memory, episode.steps + 1), action


def conclude(game: Game, episode: Episode) -> Outcome:
    """Sum up a finished episode."""
    state = episode.state
    fitness = game.fitness_of(state).astype(np.float32)
    traits = game.traits_of(state) if hasattr(game, "traits_of") else {}
    return Outcome(fitness, state.score.astype(np.float32), state.won, episode.steps, traits)
