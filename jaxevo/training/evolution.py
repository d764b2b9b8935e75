"""The trainer that runs an algorithm on a problem, and starts it afresh when it is stuck."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import Count, CountOrZero, component, part, static
from jaxevo.algorithms import Algorithm
from jaxevo.algorithms.algorithm import population_of
from jaxevo.errors import JaxevoError, suggestion
from jaxevo.evaluation import Problem, Scores, Verdict
from jaxevo.training.trainer import Report, Sample

_SMOOTHING = 0.1
_GAIN_THAT_COUNTS = 0.05


class Trend(NamedTuple):
    """Whether mean fitness, smoothed over generations, is still rising."""

    level: Array
    record: Array
    stalled: Array  # generations since the record rose

    @staticmethod
    def unknown() -> "Trend":
        """Return the trend of a search that has yet to start."""
        return Trend(jnp.float32(np.nan), jnp.float32(np.nan), jnp.int32(0))

    def after(self, mean_fitness: Array) -> "Trend":
        """Take one more generation into account."""
        smoothed = self.level + _SMOOTHING * (mean_fitness - self.level)
        level = jnp.where(jnp.isfinite(smoothed), smoothed, mean_fitness)
        rose = jnp.isnan(self.record) | (level > self.record + _GAIN_THAT_COUNTS * abs(self.record))
        stalled = jnp.where(rose, 0, self.stalled + 1)
        return Trend(level, jnp.where(rose, level, self.record), stalled)


class EvolutionState(NamedTuple):
    """The algorithm's state, and what decides a restart."""

    search: Any
    trend: Trend
    restarts: Array


@component
class Evolution:
    """Ask, score, tell. Restart on convergence, or after `restart_after` stalled generations."""

    algorithm: Algorithm = part()
    problem: Problem = part()
    population: Count = static()
    restart_after: CountOrZero = 0
    start: Array | None = None

    @property
    def genomes_per_generation(self) -> int:
        return population_of(self.algorithm, self.problem.space, self.population)

    def init(self, key: Array) -> EvolutionState:
        search = self.algorithm.init(
            key, self.problem.space, self.genomes_per_generation, self.start
        )
        return jax.tree.map(jnp.asarray, EvolutionState(search, Trend.unknown(), jnp.int32(0)))

    def step(self, key: Array, state: EvolutionState) -> tuple[EvolutionState, Report, Sample]:
        restart_key, ask_key, episode_key = random.split(key, 3)
        is_stuck = (self.restart_after > 0) & (state.trend.stalled >= self.restart_after)
        state = lax.cond(
            is_stuck | self.has_converged(state),
            lambda: self.init(restart_key)._replace(restarts=state.restarts + 1),
            lambda: state,
        )
        # Only the population is split: each device breeds the share that it will play.
        replicated = self.problem.layout.replicated
        genomes = self.algorithm.ask(ask_key, replicated(state.search))
        if getattr(self.algorithm, "sums_over_genomes", False):
            genomes = replicated(genomes)  # or the sums would round by the device count
        scores = self._score(episode_key, genomes, state)
        report = Report.of(scores, state.restarts)
        told = replicated((scores.fitness, *self._traits(scores)))
        search = replicated(self.algorithm.tell(state.search, genomes, *told))
        trend = state.trend.after(report.mean_fitness)
        return EvolutionState(search, trend, state.restarts), report, Sample.of(genomes, scores)

    def _score(self, key: Array, genomes: Array, state: EvolutionState) -> Scores:
        if not hasattr(self.algorithm, "asked"):
            return self.problem.score(key, genomes)
        count = self.algorithm.asked(state.search)
        scores, played = self.problem.score(key, genomes, count), jnp.arange(len(genomes)) < count
        return scores._replace(fitness=jnp.where(played, scores.fitness, np.nan), played=played)

    def _traits(self, scores: Scores) -> list[Array]:
        known, names = (
            {"fitness": scores.fitness} | (scores.traits or {}),
            getattr(self.algorithm, "trait_names", ()),
        )
        for name in names:
            if name not in known:
                key = "objectives" if hasattr(self.algorithm, "objectives") else "descriptors"
                raise JaxevoError(
                    f"algorithm.{key}: {name!r} is not a trait here. {suggestion(name, known)}"
                )
        return [jnp.stack([known[name] for name in names], axis=1)] if names else []

    def has_converged(self, state: EvolutionState) -> Array:
        if hasattr(self.algorithm, "has_converged"):
            return self.algorithm.has_converged(state.search)
        if not hasattr(self.algorithm, "asked"):
            return jnp.bool(False)
        return self.algorithm.asked(state.search) == 0

    def candidate(self, state: EvolutionState) -> Array:
        return self.algorithm.candidate(state.search)

    def validate(self, key: Array, genome: Array) -> Verdict:
        return self.problem.validate(key, genome)
