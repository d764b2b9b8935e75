"""A search for rough landscapes in a few genes: look everywhere, then ever closer to the best."""

from typing import Annotated, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, Positive, component, static
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators import best_first


class ZoomState(NamedTuple):
    """The best genomes so far, best first."""

    space: Space
    genomes: Array
    fitness: Array
    generation: Array
    places: Array  # one for each of the population


@component
class Zoom:
    """Draw at random for `survey` generations, and then around the best `keep` so far.

    Each draw has a reach of its own, between `nearest` and `furthest` on a log scale, since no
    single one suits a chaotic landscape. The best are never scored again, so it is not for noise.
    """

    name: ClassVar[str] = "zoom"

    survey: Count = 3
    keep: Annotated[int, Meta(ge=1, le=65_536)] = static(default=10)
    nearest: Positive = 0.005
    furthest: Positive = 0.1

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> ZoomState:
        genomes = (
            jnp.zeros((self.keep, space.genes))
            if start is None
            else jnp.tile(start, (self.keep, 1))
        )
        fitness = jnp.full(self.keep, np.nan, np.float32)
        generation = jnp.int32(0 if start is None else self.survey)
        return ZoomState(space, genomes, fitness, generation, jnp.arange(population))

    def ask(self, key: Array, state: ZoomState) -> Array:
        survey_key, parent_key, reach_key, noise_key = random.split(key, 4)
        bounds, count = Bounds.of(state.space), len(state.places)
        known = jnp.maximum(jnp.isfinite(state.fitness).sum(), 1)
        parents = (known * random.uniform(parent_key, (count,)) ** 2).astype(np.int32)
        reach = self.nearest * (self.furthest / self.nearest) ** random.uniform(
            reach_key, (count, 1)
        )
        noise = reach * random.normal(noise_key, (count, state.space.genes))
        near = bounds.from_unit(bounds.to_unit(state.genomes[parents]) + noise)
        anywhere = random_genomes(survey_key, state.space, count)
        return jnp.where(state.generation < self.survey, anywhere, near)

    def tell(self, state: ZoomState, genomes: Array, fitness: Array) -> ZoomState:
        fitness = jnp.concatenate([state.fitness, fitness])
        kept = best_first(fitness)[: self.keep]
        genomes = jnp.concatenate([state.genomes, genomes])[kept]
        generation = state.generation + jnp.isfinite(fitness).any()
        return state._replace(genomes=genomes, fitness=fitness[kept], generation=generation)

    def candidate(self, state: ZoomState) -> Array:
        return state.genomes[0]
