"""Random search: the baseline that every other algorithm should beat."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.component import component
from jaxevo.genomes import Space, first_genomes, random_genomes
from jaxevo.operators import best_first


class BestSoFar(NamedTuple):
    """The best genome that it has been told of."""

    space: Space
    genome: Array
    fitness: Array
    places: Array


@component
class RandomSearch:
    """Draw every genome as the space does, and remember the best."""

    name: ClassVar[str] = "random_search"

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> BestSoFar:
        return BestSoFar(
            space,
            first_genomes(key, space, 1, start)[0],
            jnp.float32(-np.inf),
            jnp.zeros((population, 0)),
        )

    def ask(self, key: Array, state: BestSoFar) -> Array:
        return random_genomes(key, state.space, len(state.places))

    def tell(self, state: BestSoFar, genomes: Array, fitness: Array) -> BestSoFar:
        best = best_first(fitness)[0]
        wins = jnp.isfinite(fitness[best]) & (fitness[best] > state.fitness)
        return state._replace(
            genome=jnp.where(wins, genomes[best], state.genome),
            fitness=jnp.where(wins, fitness[best], state.fitness),
        )

    def candidate(self, state: BestSoFar) -> Array:
        return state.genome
