"""The separable natural evolution strategy."""

import dataclasses
import math
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.component import Positive, component
from games_jax.native import cpu_barrier
from jaxevo.algorithms.state import state_class
from jaxevo.algorithms.strategies.strategy import (
    Strategy,
    StrategyState,
    normal_noise,
    weighted_sum,
)
from jaxevo.algorithms.strategies.utilities import shared_by_rank
from jaxevo.genomes import Bounds
from jaxevo.operators.precision import sigma_range


@state_class
class SNESState(StrategyState):
    """The distribution of the next samples.

    Attributes:
        sigma: The standard deviation of each gene, as [genes].
    """

    sigma: Array


@component
class SNES(Strategy[SNESState]):
    """The separable natural evolution strategy (SNES).

    It follows the natural gradient of the mean and of each gene's standard deviation, at the
    paper's learning rates. Time and memory are linear in the number of genes.

    Attributes:
        sigma: The initial standard deviation of the samples, relative to that of randomly
            initialised genomes.

    Schaul, Glasmachers and Schmidhuber (2011), "High dimensions and heavy tails for natural
    evolution strategies".
    """

    name: ClassVar[str] = "snes"
    folds: ClassVar[bool] = False
    sigma: Positive = 1.0

    def tell(self, state: SNESState, genomes: Array, fitness: Array) -> SNESState:
        count, genes = genomes.shape
        noise = self._steps_to(genomes, state) / state.sigma[None]
        gains = np.maximum(math.log(count / 2 + 1) - np.log(np.arange(1, count + 1)), 0)
        utilities = shared_by_rank(fitness, gains / gains.sum() - 1 / count)
        mean = state.mean + state.sigma * weighted_sum(utilities, noise)
        eta_sigma = (3 + math.log(genes)) / (5 * math.sqrt(genes))
        sigma = state.sigma * jnp.exp(eta_sigma / 2 * weighted_sum(utilities, noise * noise))
        return dataclasses.replace(
            state,
            mean=Bounds.of(state.space).clip_unit(mean),
            sigma=jnp.clip(sigma, *sigma_range()),
        )

    def _first_state(self, spread: Array, **shared: Any) -> SNESState:
        return SNESState(**shared, sigma=jnp.full_like(shared["mean"], self.sigma * spread))

    def _steps(self, key: Array, state: SNESState) -> Array:
        noise = cpu_barrier(normal_noise(key, state.population, state.space.genes))
        return state.sigma[None] * noise
