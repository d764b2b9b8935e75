"""What the engine needs from a search algorithm."""

from typing import Any, Protocol

import jax
import numpy as np
from jax import Array

from games_jax import random


class Space(Protocol):
    """The genomes to search among, as a pytree. Every policy is one.

    A bounded space also has `gene_dials`: a `games_jax.Dial` for each gene.
    """

    @property
    def genes(self) -> int:
        """Length of a genome."""

    def init(self, key: Array) -> Array:
        """Return a random genome."""


class Algorithm(Protocol):
    """Proposes genomes and learns from their fitness, which it maximises. A `component`.

    An algorithm may also have:
        population_for(space, population): The population that it uses, if it decides that itself.
        asked(state): How many of the next genomes, from the first, it wants scored. The others'
            fitness is NaN. None at all means that it has converged.
        has_converged(state): Another way to say so. The engine then starts it afresh.
        trait_names, suited_to(game): The traits that its `tell` takes as a last argument, and a
            way to take their defaults from a game. Its state then has an `archive`.
        floats_needed(genes, population), leaner: Extra memory, and an algorithm that needs less.
        sums_over_genomes: True if `tell` adds genomes up, so that every device needs them all.
    """

    def init(self, key: Array, space: Space, population: int, start: Array | None = None) -> Any:
        """Return the state before the first generation, which grows from `start` if given."""

    def ask(self, key: Array, state: Any) -> Array:
        """Return the next genomes to score, as [population, genes]."""

    def tell(self, state: Any, genomes: Array, fitness: Array) -> Any:
        """Return the state after those genomes earned this fitness."""

    def candidate(self, state: Any) -> Array:
        """Return the genome that the algorithm now thinks best."""


def random_genomes(key: Array, space: Space, count: int) -> Array:
    """Draw genomes as the space does."""
    return jax.vmap(space.init)(random.split(key, count)).astype(np.float32)


def population_of(algorithm: Any, space: Space, population: int) -> int:
    """Return how many genomes the algorithm's generations have, when this many are asked for."""
    decides = hasattr(algorithm, "population_for")
    return algorithm.population_for(space, population) if decides else population


def first_genomes(key: Array, space: Space, count: int, start: Array | None) -> Array:
    """Draw genomes as the space does, but let the first be `start` if that is given."""
    genomes = random_genomes(key, space, count)
    return genomes if start is None else genomes.at[0].set(start)
