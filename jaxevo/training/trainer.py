"""What the training loop needs from a way of learning."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from jax import Array

from jaxevo.evaluation import Verdict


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


class Trainer(Protocol):
    """Improves a genome, a generation at a time. A `component`."""

    def init(self, key: Array) -> Any:
        """Return the state before the first generation."""

    def step(self, key: Array, state: Any) -> tuple[Any, Report]:
        """Run one generation."""

    def candidate(self, state: Any) -> Array:
        """Offer a genome for champion."""

    def validate(self, key: Array, genome: Array) -> Verdict:
        """Judge a candidate."""
