"""OpenAI's evolution strategy."""

import dataclasses
from typing import Any, ClassVar

from jax import Array

from games_jax.component import Count, Positive, component
from jaxevo.algorithms.state import state_class
from jaxevo.algorithms.strategies.strategy import (
    Strategy,
    StrategyState,
    antithetic_noise,
    key_after,
    weighted_sum,
)
from jaxevo.algorithms.strategies.utilities import centred_ranks

_SMALLEST_SHARE = 0.01


@state_class
class OpenESState(StrategyState):
    """The mean's optimiser, and the unit of the step sizes.

    Attributes:
        spread: The standard deviation of random genomes.
        adam: optax's state, which also counts the generations.
    """

    spread: Array
    adam: Any


def adam() -> Any:
    """Return optax's Adam, with no learning rate."""
    import optax  # here, so that other runs do not wait for it to load

    return optax.scale_by_adam(b2=0.99, eps=1e-20)


@component
class OpenES(Strategy[OpenESState]):
    """OpenAI's evolution strategy.

    It estimates a gradient from the ranks of antithetic samples, which are pairs on opposite sides
    of the mean, and follows it with Adam. In an odd population, one sample has no opposite.

    Attributes:
        sigma: The first standard deviation of the samples, relative to that of random genomes.
        learning_rate: Adam's first step size, in the same unit.
        halves_every: Both of those halve in this many generations, down to a hundredth.

    Salimans and others (2017), "Evolution strategies as a scalable alternative to reinforcement
    learning".
    """

    name: ClassVar[str] = "open_es"
    folds: ClassVar[bool] = True

    sigma: Positive = 1.0
    learning_rate: Positive = 0.5
    halves_every: Count = 300

    def tell(self, state: OpenESState, genomes: Array, fitness: Array) -> OpenESState:
        unit = self._unit(state)
        gradient = weighted_sum(centred_ranks(fitness), self._steps_to(genomes, state)) / unit
        step, moments = adam().update(gradient, state.adam)
        mean = state.mean + self.learning_rate * unit * step
        return dataclasses.replace(state, mean=mean, adam=moments, key=key_after(state))

    def _first_state(self, spread: Array, **shared: Any) -> OpenESState:
        return OpenESState(**shared, spread=spread, adam=adam().init(shared["mean"]))

    def _steps(self, key: Array, state: OpenESState) -> Array:
        noise = antithetic_noise(key, state.population, state.space.genes)
        return self.sigma * self._unit(state) * noise

    def _unit(self, state: OpenESState) -> Array:
        import optax

        schedule = optax.exponential_decay(1.0, 1, 0.5, end_value=_SMALLEST_SHARE)
        return state.spread * schedule(state.adam.count.astype(float) / self.halves_every)
