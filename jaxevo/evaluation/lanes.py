"""Working through a queue of episodes on one device, with lanes that are refilled as they end."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import Game
from games_jax.indexing import put, take
from jaxevo.evaluation.episode import Episode, Outcome, advance, begin, blank_outcomes, conclude
from jaxevo.evaluation.layout import Layout
from jaxevo.policies import Policy

_IDLE_SHARE_AT_REFILL = 0.25


class Queue(NamedTuple):
    """Jobs, numbered along the rows of `keys`. Those from `length` on are padding."""

    game: Game  # a parameter is a scalar, or has one value for each genome
    genomes: Array  # [rows, genes]
    keys: Array  # [rows, episodes]
    length: Array

    def job(self, number: Array) -> tuple[Game, Array, Array]:
        """Return the game, genome and key of one job."""
        row = lax.div(number, np.int32(self.keys.shape[1]))
        game = jax.tree.map(lambda leaf: take(leaf, row) if leaf.ndim else leaf, self.game)
        return game, take(self.genomes, row), take(self.keys.ravel(), number)


def play_in_turn(policy: Policy, queue: Queue) -> Outcome:
    """Play one job after another. Unbatched, a game's `cond` skips the work it does not need."""

    def play(number: Array, outcomes: Outcome) -> Outcome:
        game, genome, key = queue.job(number)
        weights = lax.optimization_barrier(policy.decode(genome))
        episode = lax.while_loop(
            lambda episode: ~episode.state.done,
            lambda episode: advance(game, policy, weights, episode)[0],
            begin(game, policy, key),
        )
        return put(outcomes, number, conclude(game, episode))

    return lax.fori_loop(0, queue.length, play, blank_outcomes(queue.keys.size))


class _Lanes(NamedTuple):
    numbers: Array  # each lane's job; past the queue's end for a lane with nothing left to do
    episodes: Episode
    next_number: Array
    outcomes: Outcome


def play_together(policy: Policy, queue: Queue, layout: Layout) -> Outcome:
    """Step a batch of lanes, and give each lane that finishes the next job in the queue."""
    spare = queue.keys.size  # the slot to which idle lanes write
    width = layout.lanes if layout.burst is None else min(layout.lanes, spare)
    game_axes = jax.tree.map(lambda leaf: 0 if leaf.ndim else None, queue.game)

    def load(numbers: Array) -> tuple[Game, Array, Array]:
        return jax.vmap(queue.job, out_axes=(game_axes, 0, 0))(numbers)

    def begin_all(numbers: Array) -> Episode:
        games, _, keys = load(numbers)
        return jax.vmap(begin, (game_axes, None, 0))(games, policy, keys)

    def play_and_refill(lanes: _Lanes) -> _Lanes:
        games, genomes, _ = load(lanes.numbers)
        weights = lax.optimization_barrier(jax.vmap(policy.decode, out_axes=-1)(genomes))
        has_job = lanes.numbers < queue.length

        def is_playing(episodes: Episode) -> Array:
            return has_job & ~episodes.state.done

        def step(episodes: Episode) -> Episode:
            moved, _ = jax.vmap(advance, (game_axes, None, -1, 0))(games, policy, weights, episodes)
            return _where(is_playing(episodes), moved, episodes)

        if layout.burst is not None:
            episodes = lax.fori_loop(0, layout.burst, lambda _, now: step(now), lanes.episodes)
        else:
            busy_at_refill = int(width * (1 - _IDLE_SHARE_AT_REFILL))
            enough = jnp.where(lanes.next_number < queue.length, busy_at_refill, 0)
            episodes = lax.while_loop(
                lambda now: is_playing(now).sum() > enough, step, lanes.episodes
            )

        ended = has_job & episodes.state.done
        results = jax.vmap(conclude, (game_axes, 0))(games, episodes)
        slots = jnp.where(ended, lanes.numbers, spare)
        numbers = jnp.where(ended, lanes.next_number + jnp.cumsum(ended) - 1, lanes.numbers)
        return _Lanes(
            numbers=numbers,
            episodes=_where(ended, begin_all(numbers), episodes),
            next_number=lanes.next_number + ended.sum(),
            outcomes=_store_all(lanes.outcomes, slots, results, layout),
        )

    numbers = jnp.arange(width, dtype=np.int32)
    lanes = _Lanes(numbers, begin_all(numbers), jnp.int32(width), blank_outcomes(spare + 1))
    lanes = lax.while_loop(lambda now: (now.numbers < queue.length).any(), play_and_refill, lanes)
    return jax.tree.map(lambda column: column[:spare], lanes.outcomes)


def _where(lanes: Array, chosen: Any, otherwise: Any) -> Any:
    def choose(a: Array, b: Array) -> Array:
        return lax.select(lax.broadcast_in_dim(lanes, a.shape, (0,)), a, b)

    return jax.tree.map(choose, chosen, otherwise)


def _store_all(outcomes: Outcome, slots: Array, results: Outcome, layout: Layout) -> Outcome:
    if layout.burst is not None:
        return jax.tree.map(lambda column, values: column.at[slots].set(values), outcomes, results)
    # A native CPU loop cannot hold a scatter.
    return lax.scan(lambda stored, lane: (put(stored, *lane), None), outcomes, (slots, results))[0]
