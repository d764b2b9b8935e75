"""The compiled part of training: many generations, with validation, in one call."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from games_jax import random
from games_jax.indexing import put
from jaxevo.evaluation.pooling import PooledProblem
from jaxevo.training.streams import Stream, stream_key
from jaxevo.training.trainer import Report, Sample, StepCount, Trainer

MOST_GENERATIONS_PER_CALL = 1024
_NEAR_PERFECT_WIN_RATE = 0.95
_HISTORY_SLOTS = 63  # two for each doubling of the generation number


class Best(NamedTuple):
    """A champion and its validation results. `generation` is 0 while there is none."""

    genome: Array
    score: Array
    win_rate: Array
    generation: Array

    def is_as_good_as(self, other: "Best") -> Array:
        """Compare by score, unless either nearly always wins: then by wins first.

        A loss at the last moment costs almost no score, so the score stops telling them apart.
        """
        near_perfect = jnp.maximum(self.win_rate, other.win_rate) >= _NEAR_PERFECT_WIN_RATE
        by_wins = near_perfect & (self.win_rate != other.win_rate)
        return jnp.where(by_wins, self.win_rate > other.win_rate, self.score >= other.score)


class LoopState(NamedTuple):
    """All that training carries from one generation to the next."""

    generation: Array
    trainer: Any
    champion: Best
    history: Best  # earlier champions, stacked


class Plan(NamedTuple):
    """What stays the same through a run. All of it is traced, but for the trainer's shapes."""

    trainer: Trainer
    seed_words: np.ndarray
    validate_every: int
    target_score: float
    target_win_rate: float
    target_best_score: float = np.inf
    ends_on_convergence: bool = False

    def is_reached_by(self, state: LoopState, best_score: Array | float) -> Array:
        """Tell whether this state, or the best score in training, ends the run."""
        champion = state.champion
        good = (champion.score >= self.target_score) | (champion.win_rate >= self.target_win_rate)
        good |= self.ends_on_convergence & self.trainer.has_converged(state.trainer)
        return (good | (best_score >= self.target_best_score)) & (champion.generation > 0)


class Rows(NamedTuple):
    """Figures for each generation of one call. Only the first `length` are filled."""

    length: Array
    report: Report
    champion_score: Array
    sample: Sample  # of the last generation
    is_reached: Array  # whether that one met the plan's target


@jax.jit
def first_state(plan: Plan) -> LoopState:
    """Return the state before generation 1."""
    state = plan.trainer.init(stream_key(plan.seed_words, Stream.START))
    genome = jnp.zeros_like(plan.trainer.candidate(state))
    nobody = Best(genome, jnp.float32(-np.inf), jnp.float32(0), jnp.int32(0))
    history = jax.tree.map(lambda leaf: lax.broadcast(leaf, (_HISTORY_SLOTS,)), nobody)
    return LoopState(jnp.int32(0), state, nobody, history)


@jax.jit
def run_generations(
    plan: Plan, state: LoopState, most_generations: ArrayLike, most_steps: ArrayLike
) -> tuple[LoopState, Rows]:
    """Train until either allowance is spent or the target is reached.

    A generation depends on its number and the state alone, so how a run is cut into calls
    changes nothing.
    """

    def goes_on(carry: tuple[LoopState, Rows, Array]) -> Array:
        _, rows, steps = carry
        has_allowance = (rows.length < most_generations) & (steps < most_steps)
        return has_allowance & ~rows.is_reached

    def one_more(carry: tuple[LoopState, Rows, Array]) -> tuple[LoopState, Rows, Array]:
        state, rows, steps = carry
        state, report, sample = next_generation(plan, state, goes_on(carry))
        is_reached = plan.is_reached_by(state, report.best_score)
        columns = put(
            (rows.report, rows.champion_score), rows.length, (report, state.champion.score)
        )
        return (
            state,
            Rows(rows.length + 1, *columns, sample, is_reached),
            steps + report.steps.rough,
        )

    sample = Sample.blank(plan.trainer.genomes_per_generation, len(state.champion.genome))
    state, rows, _ = lax.while_loop(goes_on, one_more, (state, _blank_rows(sample), jnp.float32(0)))
    return state, rows


def next_generation(
    plan: Plan, state: LoopState, is_wanted: Array | bool = True
) -> tuple[LoopState, Report, Sample]:
    """Train for one generation, and validate if that is due."""
    generation = state.generation + 1
    key = random.fold_in(stream_key(plan.seed_words, Stream.TRAINING), generation)
    trained, report, sample = _only_if(is_wanted, plan.trainer).step(key, state.trainer)

    def challenge() -> tuple[Best, Best]:
        genome = plan.trainer.candidate(trained)
        if plan.trainer.start is not None:  # so that the run cannot end worse than it began
            genome = jnp.where(generation == 1, plan.trainer.start, genome)
        # The same episodes every time, so that candidates are compared on equal terms.
        verdict = _only_if(is_wanted & is_due, plan.trainer).validate(
            stream_key(plan.seed_words, Stream.VALIDATION), genome
        )
        is_sound = jnp.isfinite(verdict.score) & jnp.isfinite(genome).all()
        challenger = Best(genome, verdict.score, verdict.win_rate, generation)
        wins = is_sound & (
            challenger.is_as_good_as(state.champion) | getattr(plan.trainer, "keeps_latest", False)
        )
        champion = jax.tree.map(lambda a, b: jnp.where(wins, a, b), challenger, state.champion)
        return champion, put(state.history, _history_slot(generation), champion)

    # Powers of two come first, so that a short run does not end with its random first champion.
    is_early = (generation < plan.validate_every) & (lax.population_count(generation) == 1)
    is_early |= plan.trainer.has_converged(trained)  # its best is about to be lost
    is_early |= report.best_score >= plan.target_best_score
    is_due = is_early | (generation % plan.validate_every == 0) | (state.champion.generation == 0)
    champion, history = lax.cond(is_due, challenge, lambda: (state.champion, state.history))
    return LoopState(generation, trained, champion, history), report, sample


def _only_if(is_wanted: Array | bool, trainer: Any) -> Trainer:
    """Under `vmap`, a finished loop and a branch not taken still run. Have them play nothing."""
    if not isinstance(getattr(trainer, "problem", None), PooledProblem):
        return trainer
    problem = dataclasses.replace(trainer.problem, is_wanted=is_wanted)
    return dataclasses.replace(trainer, problem=problem)


def _history_slot(generation: Array) -> Array:
    doublings = 31 - lax.clz(generation)
    return 2 * doublings + ((generation >> jnp.maximum(doublings - 1, 0)) & 1)


def _blank_rows(sample: Sample) -> Rows:
    floats, counts = (jnp.zeros(MOST_GENERATIONS_PER_CALL, kind) for kind in (np.float32, np.int32))
    steps = StepCount(counts.astype(np.uint32), floats)
    return Rows(
        jnp.int32(0),
        Report(floats, floats, floats, steps, counts, counts, floats),
        floats,
        sample,
        jnp.bool(False),
    )


def idle_arguments(plan: Plan, state: LoopState) -> tuple[Plan, LoopState, np.int32, np.float32]:
    """Return arguments with which `run_generations` does nothing."""
    return plan, state, np.int32(0), np.float32(0)
