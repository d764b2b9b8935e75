"""All that a frame shows of a player, worked out in one compiled call."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from games_jax import Game
from games_jax.game import has_won
from games_jax.random import without_keys
from jaxevo.evaluation import Replay, computing_in
from jaxevo.evaluation.episode import Episode
from jaxevo.policies import Pair, Policy
from jaxevo.policies.actions import hidden_state
from jaxevo.policies.policy import Inspectable

View = Callable[[Any, Any], Any]


class Sight(NamedTuple):
    """One player as NumPy values, or many as arrays. `view` is what the drawing asked for."""

    state: Any
    view: Any
    fitness: Any
    is_over: Any = False  # ended, or cut off
    has_won: Any = False
    observation: Any = None  # None hides the senses
    action: Any = None
    activations: Any = ()
    memory: Any = ()

    def of_player(self, index: int) -> "Sight":
        """Pick one out of many."""
        return jax.tree.map(lambda column: column[index], self)


def _plain(view: View, game: Game, state: Any) -> Sight:
    return Sight(
        without_keys(state),
        view(game, state),
        jnp.asarray(game.fitness_of(state)),
        state.done,
        has_won(state),
    )


@functools.partial(jax.jit, static_argnums=0)
def _of_many(view: View, game: Game, episodes: Episode) -> Sight:
    axes = jax.tree.map(lambda leaf: 0 if jnp.ndim(leaf) else None, game)
    sights = jax.vmap(functools.partial(_plain, view), (axes, 0))(game, episodes.state)
    return sights._replace(is_over=episodes.is_over)


@functools.partial(jax.jit, static_argnums=0)
def _of_one(view: View, game: Game, policy: Policy, genome: Array, episode: Episode) -> Sight:
    observation, weights = game.observe(episode.state), policy.decode(genome)
    memory = episode.memory
    if isinstance(policy, Pair):  # show the first player's mind
        policy, weights, memory = policy.first, weights[0], memory[0]
        observation = observation[: policy.observation_size]
    return _plain(view, game, episode.state)._replace(
        observation=observation,
        memory=hidden_state(memory),
        action=policy.act(weights, memory, observation)[0],
        activations=policy.activations(weights, memory, observation)
        if isinstance(policy, Inspectable)
        else (),
        is_over=episode.is_over,
    )


_of_state = jax.jit(_plain, static_argnums=0)


def sight_of_state(view: View, game: Game, state: Any) -> Sight:
    """Look at a game that no policy plays."""
    return jax.device_get(_of_state(view, game, state))


def sight_at(view: View, replay: Replay, step: int) -> Sight:
    """Look at a replay after `step` moves."""
    episode = replay.at(step)
    with computing_in(replay.precision):
        if replay.is_group:
            return jax.device_get(_of_many(view, replay.game, episode))
        return jax.device_get(_of_one(view, replay.game, replay.policy, replay.genomes, episode))
