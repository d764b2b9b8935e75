"""Policy gradients with parameter-based exploration."""

import dataclasses
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from games_jax.component import NonNegative, Positive, UnusedSettingError, component
from jaxevo.algorithms.state import state_class
from jaxevo.algorithms.strategies.ascent import Ascent, OptimiserState, StepSizes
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
        spread: The standard deviation of random genomes.
        optimiser: Its state, which also counts the generations.
    """

    sigma: Array
    spread: Array
    optimiser: OptimiserState


@component
class PGPE(Ascent, Strategy[PGPEState]):
    """Policy gradients with parameter-based exploration (PGPE).

    Like `OpenES`, it estimates a gradient from the ranks of antithetic samples, and follows it with
    Adam. It also learns a standard deviation for each gene, which scales that gene's step.

    It takes the keyword settings of `Ascent` too, for the optimiser, weight decay, step-size
    schedules and absolute units.

    Attributes:
        sigma: The initial standard deviation of the samples, relative to that of randomly
            initialised genomes.
        learning_rate: The optimiser's step size, relative to each gene's standard deviation.
        sigma_learning_rate: The learning rate of the standard deviations. Its update changes each
            of them by at most 20% in a generation.

    Sehnke and others (2010), "Parameter-exploring policy gradients".
    """

    name: ClassVar[str] = "pgpe"
    folds: ClassVar[bool] = False

    sigma: Positive = 1.0
    learning_rate: Positive = 0.5
    sigma_learning_rate: NonNegative = 0.2

    def __post_init__(self) -> None:
        self.check_ascent(self.sigma, self.learning_rate)
        if self.learning_rate_limit is not None and self.learning_rate_decay is None:
            raise UnusedSettingError("learning_rate_limit", "it needs learning_rate_decay")

    def tell(self, state: PGPEState, genomes: Array, fitness: Array) -> PGPEState:
        noise = self._steps_to(genomes, state) / state.sigma[None]
        utilities = centred_ranks(fitness)
        first = StepSizes(self.sigma, self.learning_rate)
        _, rate = self.step_sizes(first, jnp.ones(()), state.optimiser.generation)
        gradient = weighted_sum(utilities, noise)
        if self.absolute:  # the paper's ranks span half of ours, and weigh the offsets themselves
            gradient *= state.sigma / 2
        else:
            rate *= state.sigma
        mean, optimiser = self.ascended(state.mean, gradient, rate, state.optimiser)
        return dataclasses.replace(
            state,
            mean=Bounds.of(state.space).clip_unit(mean),
            sigma=self._next_sigma(state, weighted_sum(utilities, noise * noise)),
            optimiser=optimiser,
        )

    def _next_sigma(self, state: PGPEState, gradient: Array) -> Array:
        change = jnp.clip(self.sigma_learning_rate * gradient, -_LARGEST_CHANGE, _LARGEST_CHANGE)
        sigma = state.sigma * (1 + change)
        if self.sigma_decay is not None:
            sigma *= self.sigma_decay
        if self.sigma_limit is not None:
            sigma = jnp.maximum(sigma, self.sigma_limit * self.unit(state.spread))
        return jnp.clip(sigma, *sigma_range())

    def _first_state(self, spread: Array, **shared: Any) -> PGPEState:
        sigma = jnp.full_like(shared["mean"], self.sigma * self.unit(spread))
        optimiser = self.first_optimiser(shared["mean"])
        return PGPEState(**shared, sigma=sigma, spread=spread, optimiser=optimiser)

    def _steps(self, key: Array, state: PGPEState) -> Array:
        return state.sigma[None] * antithetic_noise(key, state.population, state.space.genes)
