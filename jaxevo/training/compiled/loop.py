"""The compiled part of training: many generations, with their validations, in one call."""

import enum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from games_jax.indexing import put, take
from jaxevo.algorithms.algorithm import figure_names_of, figures_of
from jaxevo.evaluation.pooling import playing_only_if
from jaxevo.runs.generation import Sample
from jaxevo.runs.history import SPANS
from jaxevo.trainers.report import Statistics, StepCount
from jaxevo.training.compiled.stepping import (
    Incumbent,
    LoopState,
    Plan,
    candidate_of,
    train_once,
    validate,
)

MOST_GENERATIONS_PER_CALL = 1024
_MOST_GENES_CROWNED_PER_CALL = 2**18


class Purpose(enum.IntEnum):
    """What a call is for."""

    TRAINING = 0
    CLOSING = 1  # validate the last generation's candidate, out of turn
    RECHECKING = 2  # validate the champion again


class Request(NamedTuple):
    """What one call may do."""

    generations: ArrayLike = np.int32(0)
    steps: ArrayLike = np.float32(0)
    purpose: ArrayLike = np.int32(Purpose.TRAINING)


class Log(NamedTuple):
    """What one call did. Of the figures for each generation, the first `length` are filled."""

    length: Array
    statistics: Statistics
    figures: Array  # [generations, the trainer's own]
    champion_scores: Array
    validation_steps: Array  # with an extra place at the end, for a call that trains nothing
    crowned: Incumbent  # the last champion of each span of history that the call has entered
    sample: Sample  # of the last generation
    is_validated: Array  # whether that one's candidate was
    is_reached: Array  # whether it met the plan's target


class _Carry(NamedTuple):
    state: LoopState
    log: Log
    steps: Array
    is_due: Array


def run_generations(plan: Plan, state: LoopState, request: Request) -> tuple[LoopState, Log]:
    """Train until either allowance is spent or the target is reached.

    A generation depends on its number and the state alone, so how a run is cut into calls
    changes nothing.
    """
    first_span = _span_of(state.generation + 1)
    spans = int(np.clip(_MOST_GENES_CROWNED_PER_CALL // len(state.champion.genome), 1, SPANS))

    def trains_on(carry: _Carry) -> Array:
        has_allowance = (carry.log.length < request.generations) & (carry.steps < request.steps)
        has_room = _span_of(carry.state.generation + 1) - first_span < spans
        return has_allowance & has_room & ~carry.log.is_reached & ~carry.is_due

    def train(carry: _Carry) -> _Carry:
        state, report, is_due = train_once(playing_only_if(trains_on(carry), plan), carry.state)
        log, row = carry.log, carry.log.length
        log = log._replace(
            length=row + 1,
            statistics=put(log.statistics, row, report.statistics),
            figures=_with_figures(log.figures, row, plan, state),
            champion_scores=put(log.champion_scores, row, state.champion.score),
            sample=Sample.of(report.genomes, report.scores),
            is_validated=jnp.bool(False),
        )
        return _Carry(state, log, carry.steps + report.statistics.steps.rough, is_due)

    def judge(carry: _Carry) -> _Carry:
        state, log = carry.state, carry.log
        candidate, is_own = candidate_of(plan, state, request.purpose == Purpose.CLOSING)
        candidate = jnp.where(
            request.purpose == Purpose.RECHECKING, state.champion.genome, candidate
        )
        state, steps = validate(playing_only_if(carry.is_due, plan), state, candidate)
        row = jnp.where(log.length > 0, log.length - 1, MOST_GENERATIONS_PER_CALL)
        span = jnp.maximum(_span_of(state.generation) - first_span, 0)
        log = log._replace(
            champion_scores=put(log.champion_scores, row, state.champion.score),
            validation_steps=put(log.validation_steps, row, steps),
            crowned=put(log.crowned, span, state.champion),
            is_validated=is_own,
            is_reached=plan.is_reached_by(state, take(log.statistics.best_score, row)),
        )
        return _Carry(state, log, carry.steps + steps.astype(np.float32), jnp.bool(False))

    def train_and_judge(carry: _Carry) -> _Carry:
        carry = lax.while_loop(trains_on, train, carry)
        return lax.cond(carry.is_due, judge, lambda carry: carry, carry)

    is_due = jnp.asarray(request.purpose != Purpose.TRAINING)
    carry = _Carry(state, _blank_log(plan, state.champion, spans), jnp.float32(0), is_due)
    carry = lax.while_loop(lambda now: now.is_due | trains_on(now), train_and_judge, carry)
    return carry.state, carry.log


def _with_figures(figures: Array, row: Array, plan: Plan, state: LoopState) -> Array:
    return put(figures, row, figures_of(plan.trainer, state.trainer)) if figures.size else figures


def _span_of(generation: Array) -> Array:
    """As `history.span_of`, for a traced number."""
    doublings = 31 - lax.clz(generation)
    return 2 * doublings + ((generation >> jnp.maximum(doublings - 1, 0)) & 1)


def _blank_log(plan: Plan, champion: Incumbent, spans: int) -> Log:
    rows = MOST_GENERATIONS_PER_CALL + 1
    floats, counts = jnp.zeros(rows), jnp.zeros(rows, np.int32)
    steps = StepCount(counts.astype(np.uint32), counts.astype(np.float32))
    return Log(
        length=jnp.int32(0),
        statistics=Statistics(floats, floats, floats, floats, steps, counts, counts),
        figures=jnp.zeros((rows, len(figure_names_of(plan.trainer)))),
        champion_scores=floats,
        validation_steps=counts,
        crowned=jax.tree.map(lambda leaf: jnp.zeros((spans, *leaf.shape), leaf.dtype), champion),
        sample=Sample.blank(plan.population, len(champion.genome)),
        is_validated=jnp.bool(False),
        is_reached=jnp.bool(False),
    )
