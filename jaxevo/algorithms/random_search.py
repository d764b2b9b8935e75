"""Random search: the baseline that every other algorithm should beat."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.component import component, static
from jaxevo.algorithms.state import as_start, state_class
from jaxevo.genomes import Space, first_genomes, random_genomes
from jaxevo.genomes.kinds import DISCRETE, PERMUTATION
from jaxevo.operators.ranking import comparable


@state_class
class BestSoFar:
    """The best genome that a random search has been told of.

    Attributes:
        space: The genomes to search among.
        population: The number of genomes in a generation.
        genome: [genes].
        fitness: Its fitness. NaN marks a start that has yet to be scored.
    """

    space: Space
    population: int = static()
    genome: Array
    fitness: Array


@component
class RandomSearch:
    """Random search, a baseline that draws every genome at random and remembers the best.

    If the run starts from a genome, that genome is scored in the first generation, and remains the
    candidate for champion until another beats it.
    """

    name: ClassVar[str] = "random_search"
    is_row_wise: ClassVar[bool] = True
    gene_kinds: ClassVar[tuple[str, ...]] = (DISCRETE, PERMUTATION)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> BestSoFar:
        if start is None:
            genome, fitness = random_genomes(key, space, 1)[0], -np.inf
        else:
            genome, fitness = as_start(space, start), np.nan
        return BestSoFar(space, population, genome, jnp.asarray(fitness, float))

    def ask(self, key: Array, state: BestSoFar) -> Array:
        return lax.cond(
            jnp.isnan(state.fitness),
            lambda: first_genomes(key, state.space, state.population, state.genome),
            lambda: random_genomes(key, state.space, state.population),
        )

    def tell(self, state: BestSoFar, genomes: Array, fitness: Array) -> BestSoFar:
        fitness, record = comparable(fitness), comparable(state.fitness)
        best = jnp.argmax(fitness)
        genome = jnp.where(fitness[best] > record, jnp.asarray(genomes, float)[best], state.genome)
        return dataclasses.replace(state, genome=genome, fitness=jnp.maximum(fitness[best], record))

    def candidate(self, state: BestSoFar) -> Array:
        return state.genome
