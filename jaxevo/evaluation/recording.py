"""Playing one episode and keeping every state of it."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from games_jax import Game
from games_jax.game import dials_of
from games_jax.indexing import put
from games_jax.native import call_natively
from games_jax.random import without_keys
from jaxevo.evaluation.cpu_forms import in_cpu_forms
from jaxevo.evaluation.duels import Duel
from jaxevo.evaluation.episode import Episode, advance, begin
from jaxevo.policies import Policy

STEPS_PER_CALL = 2048


def record_episode(
    game: Game, policy: Policy, genome: ArrayLike, key: Array, max_steps: int | None = None
) -> tuple[Any, np.ndarray]:
    """Return the states and actions of an episode, as NumPy arrays stacked over time.

    The first state is the one before any move, so there is one more state than actions.
    """
    parts = list(_play_in_parts(game, policy, genome, begin_one(game, policy, key, max_steps)))
    states, actions = jax.tree.map(lambda *pieces: np.concatenate(pieces), *parts)
    return states, actions[1:]


def _play_in_parts(
    game: Game, policy: Policy, genome: ArrayLike, episode: Episode
) -> Iterator[Any]:
    yield jax.tree.map(lambda leaf: np.asarray(leaf)[None], _first_entry(game, episode))
    while not jax.device_get(episode).is_over:
        episode, count, log = play_part(game, policy, genome, episode, np.int32(STEPS_PER_CALL))
        filled = slice(int(count))
        yield jax.tree.map(lambda column, filled=filled: np.asarray(column)[filled], log)


def _first_entry(game: Game, episode: Episode) -> tuple[Any, np.ndarray]:
    return without_keys(episode.state), _no_action(game)


def _no_action(game: Game) -> np.ndarray:
    sides = game.acting_sides if isinstance(game, Duel) else ()
    if dials_of(game):
        return np.zeros((*sides, game.action_count), jax.dtypes.canonicalize_dtype(float))
    return np.zeros(sides, np.int32)


begin_one = jax.jit(functools.partial(in_cpu_forms, begin))


@jax.jit
def play_part(*arguments: Any) -> tuple[Episode, Array, Any]:
    """`log_steps`, compiled once for records and replays, so that both round alike."""
    return call_natively(log_steps, *arguments)


def log_steps(
    game: Game,
    policy: Policy,
    genome: Array,
    episode: Episode,
    most: Array,
    room: int = STEPS_PER_CALL,
) -> tuple[Episode, Array, Any]:
    """Play at most `most` steps. Also return their count, and a log with `room` for so many."""
    weights = lax.optimization_barrier(policy.decode(genome))

    def step(carry: tuple[Episode, Array, Any]) -> tuple[Episode, Array, Any]:
        episode, count, log = carry
        episode, action = in_cpu_forms(advance, game, policy, weights, episode)
        entry = without_keys(episode.state), jnp.asarray(action, _no_action(game).dtype)
        return episode, count + 1, put(log, count, entry)

    log = jax.tree.map(
        lambda leaf: jnp.zeros((room, *leaf.shape), leaf.dtype), _first_entry(game, episode)
    )
    return lax.while_loop(
        lambda carry: ~carry[0].is_over & (carry[1] < most),
        step,
        (episode, jnp.int32(0), log),
    )
