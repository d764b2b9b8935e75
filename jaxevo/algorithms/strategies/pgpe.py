"""Policy gradients with parameter-based exploration."""

import dataclasses
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from games_jax.component import NonNegative, Positive, component
from jaxevo.algorithms.state import state_class
from jaxevo.algorithms.strategies.open_es import adam
from jaxevo.algorithms.strategies.strategy import (
    Strategy,
    StrategyState,
    antithetic_noise,
    weighted_sum,
)
from jaxevo.algorithms.strategies.utilities import centred_ranks
from jaxevo.genomes import Bounds
from jaxevo.operators.precision import sigma_range

_LARGEST_CHANGE = 0.2


@state_class
class PGPEState(StrategyState):
    """The distribution of the next samples, and the optimiser of its mean.

    Attributes:
        sigma: The standard deviation of each gene, as [genes].
        adam: optax's state.
    """

    sigma: Array
    adam: Any


@component
class PGPE(Strategy[PGPEState]):
    """Policy gradients with parameter-based exploration (PGPE).

    Like `OpenES`, it estimates a gradient from the ranks of antithetic samples, and follows it
    with Adam. It also learns each gene's standard deviation, which scales that gene's step.

    Attributes:
        sigma: The first standard deviation of the samples, relative to that of random genomes.
        learning_rate: Adam's step size, relative to each gene's standard deviation.
        sigma_learning_rate: How fast the deviations follow their gradient. In a generation, each
            changes by a fifth at most.

    Sehnke and others (2010), "Parameter-exploring policy gradients".
    """

    name: ClassVar[str] = "pgpe"
    folds: ClassVar[bool] = False

    sigma: Positive = 1.0
    learning_rate: Positive = 0.5
    sigma_learning_rate: NonNegative = 0.2

    def tell(self, state: PGPEState, genomes: Array, fitness: Array) -> PGPEState:
        noise = self._steps_to(genomes, state) / state.sigma[None]
        utilities = centred_ranks(fitness)
        step, moments = adam().update(weighted_sum(utilities, noise), state.adam)
        mean = state.mean + self.learning_rate * state.sigma * step
        change = self.sigma_learning_rate * weighted_sum(utilities, noise * noise)
        sigma = state.sigma * (1 + jnp.clip(change, -_LARGEST_CHANGE, _LARGEST_CHANGE))
        return dataclasses.replace(
            state,
            mean=Bounds.of(state.space).clip_unit(mean),
            sigma=jnp.clip(sigma, *sigma_range()),
            adam=moments,
        )

    def _first_state(self, spread: Array, **shared: Any) -> PGPEState:
        sigma = jnp.full_like(shared["mean"], self.sigma * spread)
        return PGPEState(**shared, sigma=sigma, adam=adam().init(shared["mean"]))

    def _steps(self, key: Array, state: PGPEState) -> Array:
        return state.sigma[None] * antithetic_noise(key, state.population, state.space.genes)
