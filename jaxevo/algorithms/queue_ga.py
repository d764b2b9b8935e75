"""The queue GA: a steady state in which children replace the oldest, not the worst."""

import dataclasses
from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
from jax import Array, lax

from games_jax import random
from games_jax.component import Count, component, part, static
from games_jax.indexing import where
from jaxevo.algorithms import breeding
from jaxevo.algorithms.breeding import Adaptation, AnyMutation, Brood, joined, rows_of
from jaxevo.algorithms.state import as_start
from jaxevo.genomes import Space, random_genomes
from jaxevo.genomes.kinds import DISCRETE, PERMUTATION
from jaxevo.operators import (
    Crossover,
    FlipMutation,
    RouletteSelection,
    Selection,
    WholeGeneCrossover,
)
from jaxevo.operators.ranking import best_first, is_valid
from jaxevo.operators.selection import select_parents


class QueueState(NamedTuple):
    """The queue, oldest first.

    Attributes:
        space: The genomes to search among.
        genomes: [population, genes].
        fitness: [population].
        is_scored: Whether the queue has been scored. Until then, it is what `ask` returns.
        adaptation: With an `AdaptiveMutation`, the parameters of the queue's genomes.
    """

    space: Space
    genomes: Array
    fitness: Array
    is_scored: Array
    adaptation: Adaptation | None = None


@component
class QueueGA:
    """A steady-state genetic algorithm, in which a few children at a time replace the oldest.

    The population is a queue. The first generation scores all of it, and consists of random
    genomes, or of the starting genome and its mutants. Later generations score only the new
    children, which are the first `asked(state)` rows that `ask` returns.

    No individual is scored twice, and there is no elitism. The candidate for champion is the best
    individual in the queue. The default operators are for bit strings.

    Attributes:
        offspring: The number of children in a generation, up to the whole population. If every
            individual in the queue has failed, the children are random genomes.
        selection: The `Selection` operator, which draws the parents.
        crossover: The `Crossover` operator, which combines two parents into a child.
        mutation: The `Mutation` or `AdaptiveMutation` that is applied to each child.

    Parker and Parker (2006), "Using a queue genetic algorithm to evolve Xpilot control strategies
    on a distributed system".
    """

    name: ClassVar[str] = "queue_ga"
    is_row_wise: ClassVar[bool] = True
    gene_kinds: ClassVar[tuple[str, ...]] = (DISCRETE, PERMUTATION)

    offspring: Count = static(default=10)
    selection: Selection = part(default=RouletteSelection(), kind="selection")
    crossover: Crossover = part(default=WholeGeneCrossover(), kind="crossover")
    mutation: AnyMutation = part(default=FlipMutation(), kind="mutation")

    def suited_to(self, game: object, space: Space) -> Self:
        return dataclasses.replace(
            self,
            selection=breeding.suited(self.selection, game, space),
            **breeding.suited_operators(self, game, space),
        )

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> QueueState:
        if start is None:
            queue = self._random(key, space, population)
        else:
            starts = lax.broadcast(as_start(space, start), (population,))
            copies = breeding.founders(self.mutation, space, starts)
            mutants = breeding.mutated(self.mutation, key, space, copies)
            queue = where(jnp.arange(population) == 0, copies, mutants)
        adaptation = breeding.first_adaptation(self.mutation, key, space, population)
        if adaptation is not None:
            adaptation = adaptation._replace(parameters=queue.parameters)
        fitness = jnp.zeros(population, float)
        return QueueState(space, queue.genomes, fitness, jnp.bool(False), adaptation)

    def asked(self, state: QueueState) -> Array:
        return jnp.where(state.is_scored, self._child_count(state), len(state.genomes))

    def ask(self, key: Array, state: QueueState) -> Array:
        children = self._brood(breeding.breeding_key(key, state.adaptation), state).genomes
        count = len(children)
        first_rows = jnp.where(state.is_scored, children, state.genomes[:count])
        return state.genomes.at[:count].set(first_rows)

    def tell(self, state: QueueState, genomes: Array, fitness: Array) -> QueueState:
        count, adaptation = self._child_count(state), state.adaptation
        young, old = slice(count), slice(count, None)
        told = jnp.asarray(genomes, float), jnp.asarray(fitness, float)
        shifted = joined(rows_of((state.genomes, state.fitness), old), rows_of(told, young))
        genomes, fitness = where(state.is_scored, shifted, told)
        if adaptation is not None:
            brood = self._brood(adaptation.key, state)
            scored = breeding.scored_parameters(self.mutation, adaptation, brood, told[1][young])
            parameters = joined(rows_of(adaptation.parameters, old), scored)
            parameters = where(state.is_scored, parameters, adaptation.parameters)
            adaptation = breeding.next_adaptation(adaptation, parameters)
        return QueueState(state.space, genomes, fitness, jnp.bool(True), adaptation)

    def candidate(self, state: QueueState) -> Array:
        return state.genomes[best_first(state.fitness)[0]]

    def _child_count(self, state: QueueState) -> int:
        return min(self.offspring, len(state.genomes))

    def _brood(self, key: Array, state: QueueState) -> Brood:
        return lax.cond(
            is_valid(state.fitness).any(),
            lambda: self._bred(key, state),
            lambda: self._random(key, state.space, self._child_count(state)),
        )

    def _random(self, key: Array, space: Space, count: int) -> Brood:
        return breeding.founders(self.mutation, space, random_genomes(key, space, count))

    def _bred(self, key: Array, state: QueueState) -> Brood:
        selection_key, crossover_key, mutation_key = random.split(key, 3)
        order, count = best_first(state.fitness), self._child_count(state)
        ranks = select_parents(self.selection, selection_key, state.fitness[order], count)
        mothers, fathers = order[ranks]
        parents = Brood(state.genomes, breeding.parameters_of(state.adaptation), state.fitness)
        copies = rows_of(parents, mothers)
        crossed = self.crossover(crossover_key, copies.genomes, state.genomes[fathers], state.space)
        children = copies._replace(genomes=crossed)
        return breeding.mutated(self.mutation, mutation_key, state.space, children)
