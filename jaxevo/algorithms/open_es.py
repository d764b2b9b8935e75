"""OpenAI's evolution strategy (Salimans and others, 2017)."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.component import Count, Positive, component
from jaxevo.algorithms.strategy import (
    Start,
    Strategy,
    centred_ranks,
    mirrored_noise,
    steps_from,
    weighted_sum,
)
from jaxevo.genomes import Bounds, Space

_SMALLEST_SHARE = 0.01


class OpenESState(NamedTuple):
    """`spread` is the unit of `sigma` and of the learning rate."""

    space: Space
    mean: Array
    spread: Array
    adam: Any
    places: Array


def adam() -> Any:
    """Return optax's Adam, with no learning rate."""
    import optax  # here, so that other runs do not wait for it to load

    return optax.scale_by_adam(b2=0.99, eps=1e-20)


@component
class OpenES(Strategy):
    """Follow a gradient that mirrored samples estimate. Both step sizes shrink on a schedule."""

    name: ClassVar[str] = "open_es"

    sigma: Positive = 1.0
    learning_rate: Positive = 0.5
    halves_every: Count = 300

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> OpenESState:
        mean, spread = Start.of(key, space, start)
        return OpenESState(space, mean, spread, adam().init(mean), jnp.zeros((population, 0)))

    def ask(self, key: Array, state: OpenESState) -> Array:
        noise = mirrored_noise(key, len(state.places), state.space.genes)
        return Bounds.of(state.space).from_unit(
            state.mean[None] + self.sigma * self._unit(state) * noise
        )

    def tell(self, state: OpenESState, genomes: Array, fitness: Array) -> OpenESState:
        unit = self._unit(state)
        gradient = weighted_sum(centred_ranks(fitness), steps_from(state, genomes)) / unit
        step, memory = adam().update(gradient, state.adam)
        mean = Bounds.of(state.space).clip_unit(state.mean + self.learning_rate * unit * step)
        return state._replace(mean=mean, adam=memory)

    def _unit(self, state: OpenESState) -> Array:
        import optax

        schedule = optax.exponential_decay(1.0, 1, 0.5, end_value=_SMALLEST_SHARE)
        return state.spread * schedule(state.adam.count.astype(np.float32) / self.halves_every)
