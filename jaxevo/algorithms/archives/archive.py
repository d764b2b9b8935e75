"""The individuals that MAP-Elites and NSGA-II keep."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.operators.ranking import best_first, comparable


class Archive(NamedTuple):
    """Kept individuals and their traits.

    Attributes:
        genomes: [places, genes].
        fitness: [places]. Minus infinity marks an empty place.
        traits: [places, traits].
    """

    genomes: Array
    fitness: Array
    traits: Array

    @staticmethod
    def empty(genomes: Array, trait_count: int) -> "Archive":
        """Return an archive of empty places, which hold these genomes until they are filled."""
        fitness = jnp.full(len(genomes), -np.inf, float)
        return Archive(genomes, fitness, jnp.zeros((len(genomes), trait_count), float))

    def newcomers(self, genomes: Array, fitness: Array, traits: Array) -> "Archive":
        """Return scored genomes in this archive's types. One with NaN as a trait has failed."""
        traits, shape = jnp.asarray(traits, float), (len(genomes), self.traits.shape[1])
        if traits.shape != shape:
            raise ValueError(f"traits must have shape {shape}, not {traits.shape}")
        fitness = jnp.where(jnp.isnan(traits).any(axis=1), -np.inf, comparable(fitness))
        return Archive(jnp.asarray(genomes, float), fitness, traits)

    def fittest(self) -> Array:
        """Return the genome with the highest fitness."""
        return self.genomes[best_first(self.fitness)[0]]
