"""OpenAI's evolution strategy."""

import dataclasses
from typing import Any, ClassVar

from jax import Array

from games_jax.component import Count, Positive, component
from jaxevo.algorithms.state import state_class
from jaxevo.algorithms.strategies.ascent import Ascent, OptimiserState, StepSizes
from jaxevo.algorithms.strategies.strategy import (
    Strategy,
    StrategyState,
    antithetic_noise,
    key_after,
    weighted_sum,
)
from jaxevo.algorithms.strategies.utilities import centred_ranks


@state_class
class OpenESState(StrategyState):
    """The mean's optimiser, and the unit of the step sizes.

    Attributes:
        spread: The standard deviation of random genomes.
        optimiser: Its state, which also counts the generations.
    """

    spread: Array
    optimiser: OptimiserState


@component
class OpenES(Ascent, Strategy[OpenESState]):
    """OpenAI's evolution strategy.

    It estimates a gradient from the ranks of antithetic samples, which are pairs on opposite sides
    of the mean, and follows that gradient with Adam. In an odd population, one sample has no
    partner.

    It also takes the keyword settings of `Ascent`, for the optimiser, weight decay, step-size
    schedules and absolute units. With those, you can use a paper's hyperparameters as published.

    Attributes:
        sigma: The initial standard deviation of the samples, relative to that of randomly
            initialised genomes.
        learning_rate: The optimiser's initial step size, in the same unit as `sigma`.
        halves_every: The number of generations over which `sigma` and `learning_rate` halve, until
            they reach a hundredth of their initial values.

    Salimans and others (2017), "Evolution strategies as a scalable alternative to reinforcement
    learning".
    """

    name: ClassVar[str] = "open_es"
    folds: ClassVar[bool] = True

    sigma: Positive = 1.0
    learning_rate: Positive = 0.5
    halves_every: Count = 300

    def __post_init__(self) -> None:
        self.check_ascent(self.sigma, self.learning_rate)
        self.check_halving(self.halves_every != type(self).halves_every)

    def tell(self, state: OpenESState, genomes: Array, fitness: Array) -> OpenESState:
        sizes = self._sizes(state)
        gradient = self._gradient(self._steps_to(genomes, state), fitness, sizes.sigma)
        mean, optimiser = self.ascended(state.mean, gradient, sizes.learning_rate, state.optimiser)
        return dataclasses.replace(state, mean=mean, optimiser=optimiser, key=key_after(state))

    def _gradient(self, steps: Array, fitness: Array, sigma: Array) -> Array:
        # JAX 0.10 makes a division into this product on one device only, and so rounds otherwise.
        weighted_noise = weighted_sum(centred_ranks(fitness), steps) * (1 / sigma)
        return self.gradient_of(weighted_noise, self.sigma, sigma)

    def _first_state(self, spread: Array, **shared: Any) -> OpenESState:
        return OpenESState(**shared, spread=spread, optimiser=self.first_optimiser(shared["mean"]))

    def _steps(self, key: Array, state: OpenESState) -> Array:
        noise = antithetic_noise(key, state.population, state.space.genes)
        return self._sizes(state).sigma * noise

    def _sizes(self, state: OpenESState) -> StepSizes:
        first = StepSizes(self.sigma, self.learning_rate)
        return self.step_sizes(first, state.spread, state.optimiser.generation, self.halves_every)
