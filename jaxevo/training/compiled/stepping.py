"""One generation of any trainer, and the choice of a champion."""

import dataclasses
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import static
from jaxevo.algorithms.algorithm import Converges
from jaxevo.evaluation import Scores
from jaxevo.evaluation.streams import Stream, stream_key
from jaxevo.trainers import Report, Trainer
from jaxevo.trainers.trainer import HoldsContests, KeepsLatest

_NEAR_PERFECT_WIN_RATE = 0.95


class Incumbent(NamedTuple):
    """A champion and its validation results. `generation` is 0 while there is none."""

    genome: Array
    score: Array
    win_rate: Array
    fitness: Array
    generation: Array

    @staticmethod
    def nobody(genome: Array) -> "Incumbent":
        """Return the incumbent that anyone replaces."""
        lowest = jnp.asarray(-np.inf, float)
        return Incumbent(genome, lowest, jnp.zeros(()), lowest, jnp.int32(0))


class BestTried(NamedTuple):
    """The best genome that training has scored since the last validation."""

    genome: Array
    merit: Array


class LoopState(NamedTuple):
    """All that training carries from one generation to the next."""

    generation: Array
    trainer: Any
    champion: Incumbent
    best_tried: BestTried | None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Plan:
    """What stays the same through a run.

    Attributes:
        trainer: The way of learning.
        seed_words: The run's seed.
        population: The genomes in each of the trainer's reports.
        validate_every: Generations between validations.
        start: The genome that the run begins from. It is generation 1's candidate.
        by_fitness: Whether champions are compared by fitness, and not by score.
        offers_best_tried: Whether the best genome of training is a candidate too.
    """

    trainer: Trainer
    seed_words: np.ndarray
    population: int = static()
    validate_every: int = 1
    start: Array | None = None
    by_fitness: bool = static(default=False)
    offers_best_tried: bool = static(default=False)
    target_score: float = math.nan  # NaN is never reached, not even by infinity
    target_win_rate: float = math.nan
    target_best_score: float = math.nan
    ends_on_convergence: bool = False

    def has_converged(self, state: LoopState) -> Array:
        """Tell whether the trainer could only go on by starting afresh."""
        if isinstance(self.trainer, Converges):
            return self.trainer.has_converged(state.trainer)
        return jnp.bool(False)

    def is_reached_by(self, state: LoopState, best_score: Array | float) -> Array:
        """Tell whether this state, or the best score in training, ends the run."""
        champion = state.champion
        good = (champion.score >= self.target_score) | (champion.win_rate >= self.target_win_rate)
        good |= self.ends_on_convergence & self.has_converged(state)
        return (good | (best_score >= self.target_best_score)) & (champion.generation > 0)

    def merit_of(self, results: Any) -> Array:
        """Return the measure that chooses the champion, from `Scores` or an `Incumbent`."""
        return results.fitness if self.by_fitness else results.score

    def replaces(self, challenger: Incumbent, champion: Incumbent) -> Array:
        """Compare by merit, unless that is the score and either nearly always wins.

        A loss at the last moment costs almost no score, so the wins must tell those apart.
        """
        is_as_good = self.merit_of(challenger) >= self.merit_of(champion)
        if self.by_fitness:
            return is_as_good
        near_perfect = jnp.maximum(challenger.win_rate, champion.win_rate) >= _NEAR_PERFECT_WIN_RATE
        by_wins = near_perfect & (challenger.win_rate != champion.win_rate)
        return jnp.where(by_wins, challenger.win_rate > champion.win_rate, is_as_good)


def initial_state(plan: Plan) -> LoopState:
    """Return the state before generation 1."""
    trainer = jax.tree.map(
        jnp.asarray, plan.trainer.init(stream_key(plan.seed_words, Stream.START))
    )
    nobody = Incumbent.nobody(jnp.zeros(plan.trainer.candidate(trainer).shape))
    best_tried = BestTried(nobody.genome, nobody.score) if plan.offers_best_tried else None
    return LoopState(jnp.int32(0), trainer, nobody, best_tried)


def train_once(plan: Plan, state: LoopState) -> tuple[LoopState, Report, Array]:
    """Train for one generation, and tell whether a validation is due."""
    generation = state.generation + 1
    key = random.fold_in(stream_key(plan.seed_words, Stream.TRAINING), generation)
    trainer, report = plan.trainer.step(key, state.trainer)
    best_tried = state.best_tried and _best_tried(plan, state.best_tried, report)
    state = LoopState(generation, trainer, state.champion, best_tried)
    # Powers of two come first, so that a young run does not keep its random first champion.
    is_due = (generation < plan.validate_every) & (lax.population_count(generation) == 1)
    is_due |= (generation % plan.validate_every == 0) | (state.champion.generation == 0)
    is_due |= plan.has_converged(state)  # its best is about to be lost
    is_due |= report.statistics.best_score >= plan.target_best_score
    return state, report, is_due


def _best_tried(plan: Plan, so_far: BestTried, report: Report) -> BestTried:
    merit = plan.merit_of(report.scores)
    merit = jnp.where((report.scores.fitness > -np.inf) & (merit > -np.inf), merit, -np.inf)
    merit = merit[: len(report.genomes)]
    best = jnp.argmax(merit)
    latest = BestTried(report.genomes[best].astype(float), merit[best].astype(float))
    return _either(latest.merit > so_far.merit, latest, so_far)


def candidate_of(plan: Plan, state: LoopState, is_closing: Any = False) -> tuple[Array, Array]:
    """Return the genome to validate, and whether it is the trainer's own."""
    own = plan.trainer.candidate(state.trainer).astype(float)
    if plan.start is None:
        return own, jnp.bool(True)
    is_own = (state.generation > 1) | is_closing  # or the run could end worse than it began
    return jnp.where(is_own, own, plan.start), is_own


def validate(plan: Plan, state: LoopState, candidate: Array) -> tuple[LoopState, Array]:
    """Let a candidate, and the best genome tried, challenge the champion. Count the steps too."""
    tried = state.best_tried
    if tried is None:
        champion, steps = _challenge(plan, state, state.champion, candidate, True)
        return state._replace(champion=champion), steps

    def challenge(champion: Incumbent, entry: tuple[Array, Array]) -> tuple[Incumbent, Array]:
        return _challenge(plan, state, champion, *entry)

    is_promising = tried.merit > plan.merit_of(state.champion)
    is_another = ~is_promising | (candidate != tried.genome).any()
    entries = jnp.stack([tried.genome, candidate]), jnp.stack([is_promising, is_another])
    champion, steps = lax.scan(challenge, state.champion, entries)
    forgotten = tried._replace(merit=jnp.full_like(tried.merit, -np.inf))
    return state._replace(champion=champion, best_tried=forgotten), steps.sum(dtype=np.int32)


def _challenge(
    plan: Plan, state: LoopState, champion: Incumbent, genome: Array, is_wanted: Any
) -> tuple[Incumbent, Array]:
    def challenger_with(scores: Scores) -> Incumbent:
        figures = scores.score, scores.win_rate, scores.fitness
        score, win_rate, fitness = (jnp.asarray(figure, float) for figure in figures)
        return Incumbent(genome, score, win_rate, fitness, state.generation)

    def judged() -> tuple[Incumbent, Array]:
        # The same episodes every time, so that candidates are compared on equal terms.
        key, trainer = stream_key(plan.seed_words, Stream.VALIDATION), plan.trainer
        if isinstance(trainer, HoldsContests) and trainer.holds_contests:
            scores, wins = trainer.contest(key, state.trainer, genome, champion.genome)
            wins |= champion.generation == 0
        else:
            scores = trainer.validate(key, genome)
            keeps_latest = isinstance(trainer, KeepsLatest) and trainer.keeps_latest
            wins = keeps_latest | plan.replaces(challenger_with(scores), champion)
        wins &= plan.merit_of(scores) > -np.inf
        return _either(wins, challenger_with(scores), champion), jnp.sum(
            scores.steps, dtype=np.int32
        )

    is_new = (champion.generation == 0) | (genome != champion.genome).any()
    is_worth_judging = is_wanted & is_new & jnp.isfinite(genome).all()
    return lax.cond(is_worth_judging, judged, lambda: (champion, jnp.int32(0)))


def _either(condition: Array, chosen: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)
