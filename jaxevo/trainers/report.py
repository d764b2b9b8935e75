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
    """One generation's figures, for metrics.csv.

    A fitness of NaN or minus infinity is a failure: it is counted, and left out of the rest.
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
        """Sum up a population's scores."""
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
    """A generation: its genomes as [population, genes], their scores, and its figures.

    The scores may go on past the genomes, where a trainer makes only the first few whole.
    """

    genomes: Array
    scores: Scores
    statistics: Statistics

    @staticmethod
    def of(genomes: Array, scores: Scores, restarts: ArrayLike = 0) -> "Report":
        """Report on a scored population."""
        return Report(genomes, scores, Statistics.of(scores, restarts))
