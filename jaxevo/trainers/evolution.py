"""The trainer that runs an algorithm on a problem, and starts it afresh when it is stuck."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import SettingError, random
from games_jax.component import LARGEST_COUNT
from jaxevo.algorithms.algorithm import (
    Algorithm,
    ArchiveAlgorithm,
    Converges,
    Elites,
    OwnPopulation,
    Shrinkable,
    figure_names_of,
    population_of,
)
from jaxevo.errors import JaxevoError, suggestion
from jaxevo.evaluation import Problem, Scores
from jaxevo.trainers.report import Report
from jaxevo.trainers.search import Search
from jaxevo.trainers.trainer import RunSettings

_MOST_GENES = 2**31  # random draws are numbered, and keys take the numbers from here on
_BYTES_PER_EPISODE = 40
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
        return Trend(jnp.asarray(np.nan, float), jnp.asarray(np.nan, float), jnp.int32(0))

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


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Evolution:
    """Ask, score, tell. Restart on convergence, or after `restart_after` stalled generations."""

    search: Search
    problem: Problem
    restart_after: int = 0
    start: Array | None = None

    def init(self, key: Array) -> EvolutionState:
        return EvolutionState(self.search.init(key, self.start), Trend.unknown(), jnp.int32(0))

    def step(self, key: Array, state: EvolutionState) -> tuple[EvolutionState, Report]:
        restart_key, ask_key, episode_key = random.split(key, 3)
        state = self._restarted_if_stuck(restart_key, state)
        # Only the population is split: each device breeds the share that it will play.
        replicated = self.problem.layout.replicated
        genomes = self.search.ask(ask_key, replicated(state.search))
        if not self.search.is_row_wise:
            genomes = replicated(genomes)
        scores = self._score(episode_key, genomes, self.search.asked(state.search))
        report = Report.of(genomes, scores, state.restarts)
        fitness, traits = replicated((scores.fitness, self._traits(scores)))
        search = replicated(self.search.tell(state.search, genomes, fitness, traits))
        trend = state.trend.after(report.statistics.mean_fitness)
        return EvolutionState(search, trend, state.restarts), report

    def has_converged(self, state: EvolutionState) -> Array:
        return self.search.has_converged(state.search)

    def candidate(self, state: EvolutionState) -> Array:
        return self.search.candidate(state.search)

    def validate(self, key: Array, genome: Array) -> Scores:
        return self.problem.validate(key, genome)

    @property
    def figure_names(self) -> tuple[str, ...]:
        return figure_names_of(self.search.algorithm)

    def figures(self, state: EvolutionState) -> Array:
        return self.search.figures(state.search)

    def elites(self, state: EvolutionState) -> Elites | None:
        return self.search.elites(state.search)

    def _restarted_if_stuck(self, key: Array, state: EvolutionState) -> EvolutionState:
        def restarted() -> EvolutionState:
            search = self.search.restart(key, state.search)
            return EvolutionState(search, Trend.unknown(), state.restarts + 1)

        has_stalled = (self.restart_after > 0) & (state.trend.stalled >= self.restart_after)
        return lax.cond(has_stalled | self.has_converged(state), restarted, lambda: state)

    def _score(self, key: Array, genomes: Array, count: Array | None) -> Scores:
        scores = self.problem.score(key, genomes, count)
        if count is None:
            return scores
        played = jnp.arange(len(genomes)) < count
        return scores._replace(fitness=jnp.where(played, scores.fitness, np.nan), played=played)

    def _traits(self, scores: Scores) -> Array:
        known, names = {"fitness": scores.fitness} | (scores.traits or {}), self.search.trait_names
        for name in names:
            if name not in known:
                raise JaxevoError(f"algorithm: {name!r} is not a trait. {suggestion(name, known)}")
        columns = [known[name] for name in names]
        return jnp.stack(columns, axis=1) if columns else jnp.zeros((len(scores.fitness), 0))


@dataclasses.dataclass(frozen=True)
class EvolutionSettings:
    """The trainer's settings for any ask and tell algorithm."""

    shares_lanes: ClassVar[bool] = True

    algorithm: Algorithm | ArchiveAlgorithm

    @property
    def takes_running_scales(self) -> bool:
        return not isinstance(self.algorithm, ArchiveAlgorithm)

    def check(self, run: RunSettings) -> None:
        population, genes = self.genomes_per_generation(run), run.space.genes
        if population * genes > _MOST_GENES:
            raise SettingError(
                "population",
                f"{population:,} genomes of {genes:,} genes are over the limit of "
                f"{_MOST_GENES:,} genes in all",
            )
        if population * run.episodes > LARGEST_COUNT // 2:
            raise SettingError(
                "episodes", f"population times episodes must be at most {LARGEST_COUNT // 2:,}"
            )

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        unused = () if isinstance(self.algorithm, Converges) else ("stop.converged",)
        return (*unused, "population") if isinstance(self.algorithm, OwnPopulation) else unused

    def genomes_per_generation(self, run: RunSettings) -> int:
        return population_of(self.algorithm, run.space, run.population)

    def working_bytes(self, run: RunSettings) -> int:
        search = Search(self.algorithm, run.space, self.genomes_per_generation(run))
        state = _first_search_state.eval_shape(search)
        own = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
        genome = run.space.genes * jnp.dtype(jax.dtypes.canonicalize_dtype(float)).itemsize
        return own + search.population * (genome + run.episodes * _BYTES_PER_EPISODE)

    def memory_advice(self, run: RunSettings) -> str:
        advice = "lower population, episodes or the number of genes"
        if isinstance(self.algorithm, Shrinkable):
            return f"{advice}, or {self.algorithm.memory_advice}"
        return advice

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> Evolution:
        search = Search(self.algorithm, problem.space, self.genomes_per_generation(run))
        return Evolution(search, problem, run.restart_after, start)


@jax.jit
def _first_search_state(search: Search) -> Any:
    return search.init(jax.random.key(0), None)
