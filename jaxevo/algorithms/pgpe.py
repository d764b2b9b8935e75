"""Policy gradients with parameter-based exploration (Sehnke and others, 2010)."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from games_jax.component import NonNegative, Positive, component
from jaxevo.algorithms.open_es import adam
from jaxevo.algorithms.strategy import (
    SIGMA_RANGE,
    Start,
    Strategy,
    centred_ranks,
    mirrored_noise,
    steps_from,
    weighted_sum,
)
from jaxevo.genomes import Bounds, Space

_LARGEST_CHANGE = 0.2


class PGPEState(NamedTuple):
    """A mean, and a deviation for each gene."""

    space: Space
    mean: Array
    sigma: Array
    adam: Any
    places: Array


@component
class PGPE(Strategy):
    """As `OpenES`, but each gene's deviation is learnt too, and scales that gene's step."""

    name: ClassVar[str] = "pgpe"

    sigma: Positive = 1.0
    learning_rate: Positive = 0.5
    sigma_learning_rate: NonNegative = 0.2

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> PGPEState:
        mean, spread = Start.of(key, space, start)
        sigma = jnp.full_like(mean, self.sigma * spread)
        return PGPEState(space, mean, sigma, adam().init(mean), jnp.zeros((population, 0)))

    def ask(self, key: Array, state: PGPEState) -> Array:
        noise = mirrored_noise(key, len(state.places), state.space.genes)
        return Bounds.of(state.space).from_unit(state.mean[None] + state.sigma[None] * noise)

    def tell(self, state: PGPEState, genomes: Array, fitness: Array) -> PGPEState:
        noise, utilities = steps_from(state, genomes) / state.sigma[None], centred_ranks(fitness)
        step, memory = adam().update(weighted_sum(utilities, noise), state.adam)
        mean = Bounds.of(state.space).clip_unit(
            state.mean + self.learning_rate * state.sigma * step
        )
        change = self.sigma_learning_rate * weighted_sum(utilities, noise * noise)
        sigma = state.sigma * (1 + jnp.clip(change, -_LARGEST_CHANGE, _LARGEST_CHANGE))
        return state._replace(mean=mean, sigma=jnp.clip(sigma, *SIGMA_RANGE), adam=memory)
