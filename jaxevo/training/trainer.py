"""What the training loop needs from a way of learning."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.evaluation import Scores, Verdict
from jaxevo.evaluation.means import mean

_LARGEST_SAMPLE = 400
_MOST_SAMPLED_GENES = 2**20


class StepCount(NamedTuple):
    """A sum that may pass 32 bits, which is all that JAX has by default."""

    wrapped: Array  # exact, modulo 2**32
    rough: Array  # float32: close enough to tell how often it wrapped

    @staticmethod
    def of(steps: Array) -> "StepCount":
        """Add up an array of step counts."""
        return StepCount(steps.astype(np.uint32).sum(), steps.astype(np.float32).sum())

    def exact(self) -> np.ndarray:
        """Return the true sums, on the host."""
        wrapped = np.asarray(self.wrapped, np.int64)
        wraps = np.round((np.asarray(self.rough, np.float64) - wrapped) / 2**32)
        return wrapped + (wraps.astype(np.int64) << 32)


class Report(NamedTuple):
    """One generation's figures. Non-finite fitness values are counted, and left out of the rest."""

    best_fitness: Array
    mean_fitness: Array
    best_score: Array
    steps: StepCount
    non_finite: Array
    restarts: Array
    mean_score: Array

    @staticmethod
    def of(scores: Scores, restarts: Array) -> "Report":
        """Sum up a population's results."""
        played = True if scores.played is None else scores.played
        finite = jnp.isfinite(scores.fitness) & played
        return Report(
            best_fitness=jnp.max(scores.fitness, where=finite, initial=-np.inf),
            mean_fitness=mean(scores.fitness, where=finite),
            best_score=jnp.max(scores.score, where=finite, initial=-np.inf),
            steps=StepCount.of(scores.steps),
            non_finite=jnp.sum(~finite & played),
            restarts=restarts,
            mean_score=mean(scores.score, where=finite),
        )


class Sample(NamedTuple):
    """The first individuals of a generation, for the viewer. `keys` are raw words."""

    genomes: Array
    fitness: Array
    scores: Array
    keys: Array
    played: Array

    @staticmethod
    def size(population: int, genes: int) -> int:
        """Return how many individuals of such a population it holds."""
        return max(min(population, _LARGEST_SAMPLE, _MOST_SAMPLED_GENES // genes), 1)

    @staticmethod
    def blank(population: int, genes: int) -> "Sample":
        """Return room for the sample of such a population."""
        size = Sample.size(population, genes)
        figures, keys = jnp.zeros(size), jnp.zeros((size, 2), np.uint32)
        return Sample(jnp.zeros((size, genes)), figures, figures, keys, jnp.ones(size, bool))

    @staticmethod
    def of(genomes: Array, scores: Scores) -> "Sample":
        """Take the sample of a scored population."""
        blank = Sample.blank(*genomes.shape)
        keys = blank.keys if scores.keys is None else jax.random.key_data(scores.keys)
        played = blank.played if scores.played is None else scores.played
        columns = genomes, scores.fitness, scores.score, keys, played
        return Sample(*(column[: len(blank.keys)] for column in columns))


class Trainer(Protocol):
    """Improves a genome, a generation at a time. A `component`."""

    @property
    def start(self) -> Array | None:
        """The genome that it starts from, unless that is a random one."""

    @property
    def genomes_per_generation(self) -> int:
        """How many different players a generation has."""

    def init(self, key: Array) -> Any:
        """Return the state before the first generation."""

    def step(self, key: Array, state: Any) -> tuple[Any, Report, Sample]:
        """Run one generation."""

    def has_converged(self, state: Any) -> Array:
        """Tell whether it could only go on by starting afresh."""

    def candidate(self, state: Any) -> Array:
        """Offer a genome for champion."""

    def validate(self, key: Array, genome: Array) -> Verdict:
        """Judge a candidate."""
