"""One policy playing one episode. Lanes and records are all made of these three steps."""

from typing import Any, NamedTuple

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


def blank_outcomes(count: int) -> Outcome:
    """Return room for the outcomes of `count` episodes."""
    return Outcome(*(jnp.zeros(count, kind) for kind in (np.float32, np.float32, bool, np.int32)))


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
    return Outcome(fitness, state.score.astype(np.float32), state.won, episode.steps)
