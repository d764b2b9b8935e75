"""The separable natural evolution strategy (Schaul and others, 2011)."""

import math
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.component import Positive, component
from games_jax.native import cpu_barrier
from jaxevo.algorithms.strategy import (
    SIGMA_RANGE,
    Start,
    Strategy,
    by_rank,
    steps_from,
    weighted_sum,
)
from jaxevo.genomes import Bounds, Space


class SNESState(NamedTuple):
    """A mean, and a deviation for each gene."""

    space: Space
    mean: Array
    sigma: Array
    places: Array


@component
class SNES(Strategy):
    """Follow the natural gradient of both, at the paper's rates."""

    name: ClassVar[str] = "snes"
    sigma: Positive = 1.0

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> SNESState:
        mean, spread = Start.of(key, space, start)
        return SNESState(
            space, mean, jnp.full_like(mean, self.sigma * spread), jnp.zeros((population, 0))
        )

    def ask(self, key: Array, state: SNESState) -> Array:
        noise = cpu_barrier(random.normal(key, (len(state.places), state.space.genes)))
        return Bounds.of(state.space).from_unit(state.mean[None] + state.sigma[None] * noise)

    def tell(self, state: SNESState, genomes: Array, fitness: Array) -> SNESState:
        (count, genes), noise = genomes.shape, steps_from(state, genomes) / state.sigma[None]
        gains = np.maximum(math.log(count / 2 + 1) - np.log(np.arange(1, count + 1)), 0)
        utilities = by_rank(fitness, np.float32(gains / gains.sum() - 1 / count))
        mean = Bounds.of(state.space).clip_unit(
            state.mean + state.sigma * weighted_sum(utilities, noise)
        )
        rate = (3 + math.log(genes)) / (5 * math.sqrt(genes))
        sigma = state.sigma * jnp.exp(rate / 2 * weighted_sum(utilities, noise * noise))
        return state._replace(mean=mean, sigma=jnp.clip(sigma, *SIGMA_RANGE))
