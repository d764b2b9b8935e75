"""What a trainer says about a generation."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxevo.evaluation import Scores
from jaxevo.evaluation.means import mean


class StepCount(NamedTuple):
    """A sum that may pass 32 bits, which is all that JAX has by default."""

    wrapped: Array  # exact, modulo 2**32
    rough: Array  # float32: close enough to tell how often it wrapped

    @staticmethod
    def of(steps: ArrayLike) -> "StepCount":
        """Add up an array of step counts."""
        return StepCount(jnp.sum(steps, dtype=np.uint32), jnp.sum(steps, dtype=np.float32))

    def exact(self) -> np.ndarray:
        """Return the true sums, on the host."""
        wrapped = np.asarray(self.wrapped, np.int64)
        wraps = np.round((np.asarray(self.rough, np.float64) - wrapped) / 2**32)
        return wrapped + (wraps.astype(np.int64) << 32)


class Statistics(NamedTuple):
    """The summary statistics of one generation, for `metrics.csv`.

    An individual with a fitness of NaN or minus infinity has failed. It is counted in `non_finite`,
    and left out of the best and mean values.

    Attributes:
        best_fitness: The highest fitness.
        mean_fitness: The mean of the finite fitness values.
        best_score: The highest of the scores, which are negated if lower is better.
        mean_score: The mean score of the individuals with a finite fitness, with the same sign.
        steps: The number of steps that the generation played.
        non_finite: The number of individuals that failed.
        restarts: The number of restarts so far.
    """

    best_fitness: Array
    mean_fitness: Array
    best_score: Array
    mean_score: Array
    steps: StepCount
    non_finite: Array
    restarts: Array

    @staticmethod
    def of(scores: Scores, restarts: ArrayLike = 0) -> "Statistics":
        """Compute the statistics of a population from its scores."""
        fitness, score = scores.fitness.astype(float), scores.score.astype(float)
        played = jnp.ones(fitness.shape, bool) if scores.played is None else scores.played
        is_valid, is_finite = played & (fitness > -np.inf), played & jnp.isfinite(fitness)
        is_finite &= score != -np.inf  # which marks an infeasible genome
        return Statistics(
            best_fitness=jnp.max(fitness, where=is_valid, initial=-np.inf),
            mean_fitness=mean(fitness, where=is_finite),
            best_score=jnp.max(score, where=is_valid, initial=-np.inf),
            mean_score=mean(score, where=is_finite),
            steps=StepCount.of(scores.steps),
            non_finite=jnp.sum(played & ~is_valid, dtype=np.int32),
            restarts=jnp.int32(restarts),
        )


class Report(NamedTuple):
    """The results of one generation, which a trainer's `step` returns.

    Attributes:
        genomes: The generation's genomes, of shape [population, genes]. A trainer that does not
            store its population may give only the first few.
        scores: The `Scores` of the whole population.
        statistics: The generation's `Statistics`.
    """

    genomes: Array
    scores: Scores
    statistics: Statistics

    @staticmethod
    def of(genomes: Array, scores: Scores, restarts: ArrayLike = 0) -> "Report":
        """Build the report of a scored population, and compute its statistics."""
        return Report(genomes, scores, Statistics.of(scores, restarts))
