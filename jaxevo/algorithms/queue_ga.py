"""The queue GA: a steady state in which children replace the oldest, not the worst."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import Count, component, part, static
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators import (
    CROSSOVERS,
    MUTATIONS,
    SELECTIONS,
    Crossover,
    FlipMutation,
    Mutation,
    RouletteSelection,
    Selection,
    WholeGeneCrossover,
    best_first,
)


class QueueState(NamedTuple):
    """The queue, oldest first. Until it `is_scored`, it is the first genomes to ask for."""

    space: Space
    genomes: Array
    fitness: Array
    is_scored: Array


@component
class QueueGA:
    """Score a random queue of `population`. Then `offspring` children at a time replace the oldest.

    Nobody is scored twice, and nobody is spared. The default operators are for bit strings.
    """

    name: ClassVar[str] = "queue_ga"

    offspring: Count = static(default=10)
    selection: Selection = part(default=RouletteSelection(), kinds=SELECTIONS)
    crossover: Crossover = part(default=WholeGeneCrossover(), kinds=CROSSOVERS)
    mutation: Mutation = part(default=FlipMutation(), kinds=MUTATIONS)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> QueueState:
        genomes = random_genomes(key, space, population)
        if start is not None:
            genomes = (
                self._mutated(key, space, lax.broadcast(start, (population,))).at[0].set(start)
            )
        return QueueState(space, genomes, jnp.zeros(population, np.float32), jnp.bool(False))

    def asked(self, state: QueueState) -> Array:
        return jnp.where(state.is_scored, self._children(state), len(state.genomes))

    def ask(self, key: Array, state: QueueState) -> Array:
        selection_key, crossover_key, mutation_key = random.split(key, 3)
        order, count = best_first(state.fitness), self._children(state)
        parents = order[self.selection(selection_key, state.fitness[order], 2 * count)]
        mothers, fathers = state.genomes[parents.reshape(2, count)]
        children = self.crossover(crossover_key, mothers, fathers, state.space)
        children = self._mutated(mutation_key, state.space, children)
        return state.genomes.at[:count].set(
            jnp.where(state.is_scored, children, state.genomes[:count])
        )

    def tell(self, state: QueueState, genomes: Array, fitness: Array) -> QueueState:
        count = self._children(state)

        def joined(queue: Array, told: Array) -> Array:
            return jnp.where(state.is_scored, jnp.concatenate([queue[count:], told[:count]]), told)

        queue = (
            joined(state.genomes, genomes),
            joined(state.fitness, jnp.asarray(fitness, np.float32)),
        )
        return QueueState(state.space, *queue, jnp.bool(True))

    def candidate(self, state: QueueState) -> Array:
        return state.genomes[best_first(state.fitness)[0]]

    def _children(self, state: QueueState) -> int:
        return min(self.offspring, len(state.genomes))

    def _mutated(self, key: Array, space: Space, genomes: Array) -> Array:
        bounds = Bounds.of(space)
        return bounds.from_unit(self.mutation(key, bounds.to_unit(genomes))).astype(np.float32)
