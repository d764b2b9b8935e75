"""A generational genetic algorithm, composed of a selection, a crossover and a mutation."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import CountOrZero, Share, component, part, static
from jaxevo.algorithms.algorithm import Space
from jaxevo.operators import (
    CROSSOVERS,
    MUTATIONS,
    SELECTIONS,
    Crossover,
    GaussianMutation,
    Mutation,
    Selection,
    TruncationSelection,
    UniformCrossover,
    best_first,
)
from jaxevo.operators.selection import top_count


class GAState(NamedTuple):
    """The last generation, best first. Only the genomes that can still matter are kept."""

    space: Space
    genomes: Array
    fitness: Array
    has_parents: Array


@component
class GA:
    """Breed each generation from the last.

    The best `elites` pass on unchanged and are scored again, so that luck does not last. They
    fill at most half of the population. The candidate is the best genome, or with `average`
    above 0 the mean of that top fraction, which evens out mutation noise.

    >>> from jaxevo.policies import MLP
    >>> ga, key = GA(), jax.random.key(0)
    >>> state = ga.init(key, MLP(2, 2), population=50)
    >>> genomes = ga.ask(key, state)
    >>> state = ga.tell(state, genomes, genomes[:, 0])
    >>> bool(ga.candidate(state)[0] == genomes[:, 0].max())
    True
    """

    name: ClassVar[str] = "ga"

    elites: CountOrZero = static(default=4)
    average: Share = static(default=0.0)
    selection: Selection = part(default=TruncationSelection(), kinds=SELECTIONS)
    crossover: Crossover = part(default=UniformCrossover(), kinds=CROSSOVERS)
    mutation: Mutation = part(default=GaussianMutation(), kinds=MUTATIONS)

    def init(self, key: Array, space: Space, population: int) -> GAState:
        kept = max(
            self.selection.reach(population),
            self._elite_count(population),
            top_count(self.average, population),
        )
        genomes = jnp.zeros((kept, space.genes), np.float32)
        return GAState(space, genomes, jnp.zeros(population, np.float32), jnp.bool(False))

    def ask(self, key: Array, state: GAState) -> Array:
        return lax.cond(state.has_parents, self._breed, self._found, key, state)

    def tell(self, state: GAState, genomes: Array, fitness: Array) -> GAState:
        fitness = jnp.asarray(fitness, np.float32)
        if fitness.shape != state.fitness.shape:
            raise ValueError(f"fitness must have shape {state.fitness.shape}, not {fitness.shape}")
        order = best_first(fitness)
        kept = genomes[order[: len(state.genomes)]]
        kept = jnp.where(kept == 0, 0, kept)  # gathering across devices turns -0 into 0 anyway
        return GAState(state.space, kept, fitness[order], jnp.isfinite(fitness).any())

    def candidate(self, state: GAState) -> Array:
        count = top_count(self.average, len(state.fitness))
        is_sound = jnp.isfinite(state.fitness[:count, None])
        return jnp.where(is_sound, state.genomes[:count], 0).sum(axis=0) / is_sound.sum()

    def _elite_count(self, population: int) -> int:
        return min(self.elites, population // 2)

    def _found(self, key: Array, state: GAState) -> Array:
        genomes = jax.vmap(state.space.init)(random.split(key, len(state.fitness)))
        return genomes.astype(np.float32)

    def _breed(self, key: Array, state: GAState) -> Array:
        population = len(state.fitness)
        selection_key, crossover_key, mutation_key = random.split(key, 3)
        mothers, fathers = self.selection(selection_key, state.fitness, 2 * population).reshape(
            2, -1
        )
        ranks = jnp.arange(population)
        is_elite = (ranks < self._elite_count(population)) & jnp.isfinite(state.fitness)
        # The barrier keeps the drawing of parents out of the loop over genes.
        mothers, fathers = lax.optimization_barrier((jnp.where(is_elite, ranks, mothers), fathers))
        mothers, fathers = state.genomes[mothers], state.genomes[fathers]
        children = self.mutation(mutation_key, self.crossover(crossover_key, mothers, fathers))
        return jnp.where(is_elite[:, None], mothers, children.astype(np.float32))
