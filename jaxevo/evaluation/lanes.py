"""Working through a queue of episodes on one device, with lanes that are refilled as they end."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import Game
from games_jax.component import LARGEST_COUNT
from games_jax.game import next_state
from games_jax.indexing import put, take, where
from games_jax.native import cpu_barrier, equations_of
from jaxevo.evaluation.cpu_forms import in_cpu_forms
from jaxevo.evaluation.episode import Episode, Rollouts, advance, begin, blank_rollouts, conclude
from jaxevo.evaluation.lanes_last import with_lanes_last
from jaxevo.evaluation.layout import Layout
from jaxevo.policies import Policy

_BUSY_SHARE_AT_REFILL = 0.75
# Lanes left over from whole vectors would run as scalar code, which rounds differently.
_WIDEST_VECTOR = 16
_STEPS_FUSED_ON_A_GPU, _MOST_OPERATIONS_FUSED = 8, 1200

_Step = Callable[[Episode, Array], Episode]  # moves the lanes that the mask picks


class Queue(NamedTuple):
    """Jobs, numbered along the rows of `keys`. Those from `length` on are padding."""

    game: Game  # a parameter is a scalar, or has one value for each genome
    genomes: Array  # [rows, genes]
    keys: Array  # [rows, episodes]
    length: Array
    max_steps: Array | None = None

    def job(self, number: Array) -> tuple[Game, Array, Array]:
        """Return the game, genome and key of one job."""
        row = lax.div(number, np.int32(self.keys.shape[1]))
        game = jax.tree.map(lambda leaf: take(leaf, row) if leaf.ndim else leaf, self.game)
        return game, take(self.genomes, row), take(self.keys.ravel(), number)


class _Rules(NamedTuple):
    """An episode's three parts, in the forms that suit a layout."""

    begin: Callable[[Game, Policy, Array, Array | None], Episode]
    move: Callable[[Game, Policy, Any, Episode], Episode]
    conclude: Callable[[Game, Episode], Rollouts]

    @staticmethod
    def of(layout: Layout) -> "_Rules":
        is_rewritten = layout.has_lanes_last and layout.lanes > 1
        step = with_lanes_last(next_state) if is_rewritten else next_state

        def move(game: Game, policy: Policy, weights: Any, episode: Episode) -> Episode:
            return advance(game, policy, weights, episode, step)[0]

        if not layout.is_cpu:
            return _Rules(begin, move, conclude)
        return _Rules(*(functools.partial(in_cpu_forms, part) for part in (begin, move, conclude)))


def play_in_turn(policy: Policy, queue: Queue, layout: Layout) -> Rollouts:
    """Play one job after another. Unbatched, a game's `cond` skips the work it does not need."""
    rules = _Rules.of(layout)

    def play(number: Array, outcomes: Rollouts) -> Rollouts:
        game, genome, key = queue.job(number)
        weights = lax.optimization_barrier(policy.decode(genome))
        episode = lax.while_loop(
            lambda episode: ~episode.is_over,
            functools.partial(rules.move, game, policy, weights),
            rules.begin(game, policy, key, queue.max_steps),
        )
        return put(outcomes, number, rules.conclude(game, episode))

    blank = blank_rollouts(queue.job(jnp.int32(0))[0], policy, queue.keys.size)
    return lax.fori_loop(np.int32(0), queue.length, play, blank)


class _Lanes(NamedTuple):
    numbers: Array  # each lane's job; past the queue's end for a lane with nothing left to do
    episodes: Episode
    is_fresh: Array  # whether a lane's job has yet to begin
    jobs_taken: Array
    outcomes: Rollouts


def play_together(policy: Policy, queue: Queue, layout: Layout) -> Rollouts:
    """Step a batch of lanes, and give each lane that finishes the next job in the queue."""
    spare = queue.keys.size  # the slot to which lanes with no new result write
    width = math.ceil(min(layout.lanes, spare) / _WIDEST_VECTOR) * _WIDEST_VECTOR
    game_axes = jax.tree.map(lambda leaf: 0 if leaf.ndim else None, queue.game)

    rules = _Rules.of(layout)
    begin_all = jax.vmap(rules.begin, (game_axes, None, 0, None))
    move_all = jax.vmap(rules.move, (game_axes, None, -1, 0))

    def refill_and_play(lanes: _Lanes) -> _Lanes:
        numbers, jobs_taken = lanes.numbers, lanes.jobs_taken
        has_job = numbers < queue.length
        games, genomes, keys = jax.vmap(queue.job, out_axes=(game_axes, 0, 0))(numbers)
        weights = lax.optimization_barrier(jax.vmap(policy.decode, out_axes=-1)(genomes))
        fresh = begin_all(games, policy, keys, queue.max_steps)
        episodes = where(lanes.is_fresh, fresh, lanes.episodes)

        def step(episodes: Episode, is_playing: Array) -> Episode:
            return where(is_playing, move_all(games, policy, weights, episodes), episodes)

        if layout.burst is None:
            few = jnp.where(jobs_taken < queue.length, int(width * _BUSY_SHARE_AT_REFILL), 0)
            episodes = _play_until_few_are_left(step, episodes, has_job, few)
        else:
            episodes = _play_a_burst(step, episodes, has_job, layout)

        slots = jnp.where(has_job & episodes.is_over, numbers, spare)
        results = jax.vmap(rules.conclude, (game_axes, 0))(games, episodes)
        outcomes = _store_all(lanes.outcomes, slots, results, layout)
        # Jobs are dealt last: at the start, XLA would redo the running sum for each gene it reads.
        idle = ~has_job | episodes.is_over
        numbers = jnp.where(idle, jobs_taken + jnp.cumsum(idle, dtype=np.int32) - 1, numbers)
        jobs_taken = jnp.minimum(jobs_taken + idle.sum(dtype=np.int32), queue.length)
        return _Lanes(numbers, episodes, idle, jobs_taken, outcomes)

    def has_work(lanes: _Lanes) -> Array:
        return (lanes.numbers < queue.length).any()

    game, _, key = queue.job(jnp.int32(0))
    episode = jax.eval_shape(begin, game, policy, key)
    first = _Lanes(
        numbers=jnp.arange(width, dtype=np.int32),
        episodes=jax.tree.map(lambda leaf: jnp.zeros((width, *leaf.shape), leaf.dtype), episode),
        is_fresh=jnp.ones(width, bool),
        jobs_taken=jnp.minimum(width, queue.length),
        outcomes=blank_rollouts(game, policy, spare + 1),
    )
    outcomes = lax.while_loop(has_work, refill_and_play, first).outcomes
    return jax.tree.map(lambda column: column[:spare], outcomes)


def _play_until_few_are_left(step: _Step, episodes: Episode, has_job: Array, few: Array) -> Episode:
    """Stop too at the first lane's cut-off: one counter costs less than a test in every lane."""
    began = has_job & ~episodes.is_over
    steps_left = jnp.where(began, episodes.max_steps - episodes.steps, LARGEST_COUNT).min()

    def goes_on(carry: tuple[Episode, Array]) -> Array:
        episodes, steps_left = carry
        return ((began & ~episodes.state.done).sum() > few) & (steps_left > 0)

    def play(carry: tuple[Episode, Array]) -> tuple[Episode, Array]:
        episodes, steps_left = carry
        return step(episodes, cpu_barrier(began & ~episodes.state.done)), steps_left - 1

    return lax.while_loop(goes_on, play, (episodes, steps_left))[0]


def _play_a_burst(step: _Step, episodes: Episode, has_job: Array, layout: Layout) -> Episode:
    def play(episodes: Episode) -> Episode:
        return step(episodes, has_job & ~episodes.is_over)

    unroll = 1 if layout.is_cpu else _steps_to_fuse(play, episodes)
    with naming_steps(layout.burst):
        return lax.fori_loop(0, layout.burst, lambda _, now: play(now), episodes, unroll=unroll)


def naming_steps(count: int | None) -> contextlib.AbstractContextManager[object]:
    """Mark a loop of so many game steps, by which a profile or a count of kernels can find it."""
    return jax.named_scope(f"{count}_steps")


def _steps_to_fuse(step: Callable[[Episode], Episode], episodes: Episode) -> int:
    """Unrolled steps share GPU kernels, but long ones would take minutes to compile."""
    operations = sum(1 for _ in equations_of(jax.make_jaxpr(step)(episodes).jaxpr))
    return _STEPS_FUSED_ON_A_GPU if operations <= _MOST_OPERATIONS_FUSED else 1


def _store_all(outcomes: Rollouts, slots: Array, results: Rollouts, layout: Layout) -> Rollouts:
    if layout.burst is not None:
        return jax.tree.map(lambda column, values: column.at[slots].set(values), outcomes, results)
    # A native CPU loop cannot hold a scatter.
    return lax.scan(lambda stored, lane: (put(stored, *lane), None), outcomes, (slots, results))[0]
