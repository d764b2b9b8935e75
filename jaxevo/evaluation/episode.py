"""One policy playing one episode. Lanes and records are all made of these three steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from games_jax import Game
from games_jax.game import (
    HasTraits,
    first_state,
    has_won,
    legal_action_mask_of,
    longest_episode_of,
    next_state,
)
from jaxevo.policies import Policy
from jaxevo.policies.actions import seeded
from jaxevo.policies.policy import TraitMemory, act_legally


class Episode(NamedTuple):
    """A rollout under way."""

    state: Any
    memory: Any
    steps: Array
    max_steps: Array

    @property
    def is_over(self) -> Array:
        """Whether the game has ended, or has been cut off."""
        return self.state.done | (self.steps >= self.max_steps)


class Rollouts(NamedTuple):
    """The results of a batch of episodes, as arrays with one element for each episode.

    Attributes:
        fitness: The game's `fitness_of` for the final state.
        score: The final state's score.
        won: Whether the episode was won.
        steps: The number of steps played.
        traits: The game's `traits_of` for the final state, by name.
    """

    fitness: Array
    score: Array
    won: Array
    steps: Array
    traits: dict[str, Array]


def blank_rollouts(game: Game, policy: Policy, count: int) -> Rollouts:
    """Return room for the results of `count` episodes."""
    one = jax.eval_shape(lambda: conclude(game, begin(game, policy, jax.random.key(0))))
    return jax.tree.map(lambda leaf: jnp.zeros((count, *leaf.shape), leaf.dtype), one)


def begin(game: Game, policy: Policy, key: Array, max_steps: ArrayLike | None = None) -> Episode:
    """Start the episode that `key` decides. By default, the game says how long it may last."""
    limit = jnp.asarray(longest_episode_of(game) if max_steps is None else max_steps, np.int32)
    memory = jax.tree.map(jnp.asarray, seeded(policy.blank_memory(), key))
    return Episode(first_state(game, key), memory, jnp.int32(0), limit)


def advance(
    game: Game,
    policy: Policy,
    weights: Any,
    episode: Episode,
    step: Callable[..., Any] = next_state,
) -> tuple[Episode, Array]:
    """Play one move, and also return its action. `step` is a form of `next_state`."""
    seen, legal = game.observe(episode.state), legal_action_mask_of(game, episode.state)
    action, memory = act_legally(policy, weights, episode.memory, seen, legal)
    state = step(game, episode.state, action)
    return Episode(state, memory, episode.steps + 1, episode.max_steps), action


def conclude(game: Game, episode: Episode) -> Rollouts:
    """Sum up a finished episode."""
    state = episode.state
    traits = game.traits_of(state) if isinstance(game, HasTraits) else {}
    if isinstance(episode.memory, TraitMemory):
        traits = traits | episode.memory.traits
    figures = game.fitness_of(state), state.score, traits
    fitness, score, traits = jax.tree.map(lambda figure: jnp.asarray(figure, float), figures)
    return Rollouts(fitness, score, has_won(state), episode.steps, traits)
