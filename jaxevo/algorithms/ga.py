"""A generational genetic algorithm, composed of a selection, a crossover and a mutation."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import CountOrZero, Finite, Share, component, part, static
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators import (
    CROSSOVERS,
    MUTATIONS,
    SELECTIONS,
    Crossover,
    GaussianMutation,
    Mating,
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
    is_viable: Array | None = None  # whether any fitness has yet reached `restart_below`
    ranks: Array | None = None  # for `keep_places`: how the individual in each place ranked


@component
class GA:
    """Breed each generation from the last.

    The best `elites` pass on unchanged and are scored again, so that luck does not last. They
    fill at most half of the population. The candidate is the best genome, or with `average`
    above 0 the mean of that top fraction, which evens out mutation noise.

    Until some fitness reaches `restart_below`, random genomes replace the elites, and every gene
    of a child mutates. With `keep_places`, elites stay in their rows, and children take the
    others' rows in order of rank; otherwise the elites come first.

    >>> import jax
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
    mating: Mating = part(default=Mating())
    restart_below: Finite | None = None
    keep_places: bool = static(default=False)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> GAState:
        kept = max(
            self.mating.reach(self.selection, population),
            self._elite_count(population),
            top_count(self.average, population),
        )
        has_start = jnp.bool(start is not None)
        genome = jnp.zeros(space.genes) if start is None else start
        return GAState(
            space=space,
            genomes=lax.broadcast(jnp.asarray(genome, np.float32), (kept,)),
            fitness=jnp.zeros(population, np.float32),
            has_parents=has_start,
            is_viable=None if self.restart_below is None else has_start,
            ranks=jnp.arange(population) if self.keep_places else None,
        )

    def ask(self, key: Array, state: GAState) -> Array:
        genomes = lax.cond(state.has_parents, self._breed, self._found, key, state)
        return genomes if state.ranks is None else genomes[state.ranks]

    def tell(self, state: GAState, genomes: Array, fitness: Array) -> GAState:
        fitness = jnp.asarray(fitness, np.float32)
        if fitness.shape != state.fitness.shape:
            raise ValueError(f"fitness must have shape {state.fitness.shape}, not {fitness.shape}")
        order = best_first(fitness)
        kept = genomes[order[: len(state.genomes)]]
        kept = jnp.where(kept == 0, 0, kept)  # gathering across devices turns -0 into 0 anyway
        is_finite, is_viable, ranks = jnp.isfinite(fitness), state.is_viable, state.ranks
        if is_viable is not None and self.restart_below is not None:
            is_viable |= jnp.any(is_finite & (fitness >= self.restart_below))
        if ranks is not None:
            has_survivors = True if is_viable is None else is_viable
            ranks = jnp.where(has_survivors, jnp.argsort(order), jnp.arange(len(order)))
        return GAState(state.space, kept, fitness[order], is_finite.any(), is_viable, ranks)

    def candidate(self, state: GAState) -> Array:
        count = top_count(self.average, len(state.fitness))
        is_sound = jnp.isfinite(state.fitness[:count, None])
        return jnp.where(is_sound, state.genomes[:count], 0).sum(axis=0) / is_sound.sum()

    def _elite_count(self, population: int) -> int:
        return min(self.elites, population // 2)

    def _found(self, key: Array, state: GAState) -> Array:
        return random_genomes(key, state.space, len(state.fitness))

    def _breed(self, key: Array, state: GAState) -> Array:
        population, elites = len(state.fitness), self._elite_count(len(state.fitness))
        selection_key, crossover_key, mutation_key = random.split(key, 3)
        mothers, fathers = self.mating(selection_key, self.selection, state.fitness, elites)
        ranks = jnp.arange(population)
        is_elite = (ranks < elites) & jnp.isfinite(state.fitness)
        # The barrier keeps the drawing of parents out of the loop over genes.
        mothers, fathers = lax.optimization_barrier((jnp.where(is_elite, ranks, mothers), fathers))
        mothers, fathers = state.genomes[mothers], state.genomes[fathers]
        bounds = Bounds.of(state.space)
        children = bounds.to_unit(self._cross(crossover_key, mothers, fathers, state.space))
        survivors, mutants = mothers, self.mutation(mutation_key, children)
        if state.is_viable is not None:
            survivors = jnp.where(
                state.is_viable, mothers, self._found(random.fold_in(key, 3), state)
            )
            mutants = jnp.where(
                state.is_viable, mutants, self.mutation.changed(mutation_key, children)
            )
        return jnp.where(is_elite[:, None], survivors, bounds.from_unit(mutants).astype(np.float32))

    def _cross(self, key: Array, mothers: Array, fathers: Array, space: Space) -> Array:
        if not self.mating.twins:
            return self.crossover(key, mothers, fathers, space)
        # Twins have their parents swapped, so the same draws make them each other's complement.
        hers, his = (jnp.pad(rows, ((0, len(rows) % 2), (0, 0))) for rows in (mothers, fathers))
        twins = [self.crossover(key, hers[first::2], his[first::2], space) for first in (0, 1)]
        return jnp.stack(twins, axis=1).reshape(-1, space.genes)[: len(mothers)]
