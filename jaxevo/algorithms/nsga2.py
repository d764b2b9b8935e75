"""NSGA-II (Deb and others, 2002), for several objectives at once."""

import dataclasses
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import component, part, static
from games_jax.indexing import put, take
from jaxevo.algorithms.map_elites import Archive
from jaxevo.genomes import Bounds, Space, first_genomes
from jaxevo.operators import (
    CROSSOVERS,
    MUTATIONS,
    Crossover,
    GaussianMutation,
    Mutation,
    SimulatedBinaryCrossover,
    best_first,
)


class FrontState(NamedTuple):
    """The survivors: by front, and within one from the least crowded."""

    space: Space
    archive: Archive


def fronts(objectives: Array) -> Array:
    """Number each row's front from 0. Nobody beats those of front 0 in every objective.

    >>> fronts(jnp.array([[1, 4], [2, 2], [1, 1], [0, 4]])).tolist()
    [0, 0, 1, 1]
    """
    order = jnp.lexsort(-objectives.T)  # whoever beats a row then comes before it
    columns = list(objectives[order].T)

    def place(row: Array, numbers: Array) -> Array:
        at_least, above = jnp.bool(True), jnp.bool(False)
        for values in columns:
            own = take(values, row)
            at_least, above = at_least & (values >= own), above | (values > own)
        return put(numbers, row, jnp.where(at_least & above, numbers + 1, 0).max())

    numbers = lax.fori_loop(0, len(order), place, jnp.zeros(len(order), np.int32))
    return numbers[jnp.argsort(order)]


def _room(objectives: Array, numbers: Array) -> Array:
    """Return how far each row's neighbours in its front are: infinitely, at a front's ends."""
    room = jnp.zeros(len(numbers))
    for values in objectives.T:
        order = jnp.lexsort((values, numbers))
        ranked, front = jnp.pad(values[order], 1), jnp.pad(numbers[order], 1, constant_values=-1)
        finite = jnp.isfinite(values)
        width = values.max(where=finite, initial=-np.inf) - values.min(where=finite, initial=np.inf)
        gaps = jnp.nan_to_num((ranked[2:] - ranked[:-2]) / width)
        room = room.at[order].add(jnp.where(front[2:] == front[:-2], gaps, np.inf))
    return room


@component
class NSGA2:
    """Keep the best fronts of parents and children, spread along them.

    An objective is a trait's name, with a minus in front if less is better. `tell` takes the traits
    as [population, objectives]. The candidate is the survivor with the highest plain fitness.
    """

    name: ClassVar[str] = "nsga2"

    objectives: Annotated[tuple[str, ...], Meta(max_length=16)] = static(default=())
    crossover: Crossover = part(default=SimulatedBinaryCrossover(), kinds=CROSSOVERS)
    mutation: Mutation = part(default=GaussianMutation(0.05, 0.3), kinds=MUTATIONS)

    @property
    def trait_names(self) -> tuple[str, ...]:
        return tuple(name.removeprefix("-") for name in self.objectives)

    @property
    def signs(self) -> np.ndarray:
        """What makes each objective one to maximise."""
        return np.array(
            [[-1 if name.startswith("-") else 1 for name in self.objectives]], np.float32
        )

    def suited_to(self, game: Any) -> "NSGA2":
        """Without objectives, take the game's own, or else fitness against steps."""
        return dataclasses.replace(
            self, objectives=self.objectives or getattr(game, "objectives", ("fitness", "-steps"))
        )

    def floats_needed(self, genes: int, population: int) -> int:
        return 3 * population * genes

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> FrontState:
        nobody = (
            jnp.full(population, -np.inf, np.float32),
            jnp.zeros((population, len(self.objectives))),
        )
        return FrontState(space, Archive(first_genomes(key, space, population, start), *nobody))

    def ask(self, key: Array, state: FrontState) -> Array:
        parents_key, crossover_key, mutation_key = random.split(key, 3)
        bounds, (genomes, fitness, _) = Bounds.of(state.space), state.archive
        scored = jnp.isfinite(fitness).sum()
        mothers, fathers = genomes[
            random.below(parents_key, jnp.maximum(scored, 1), (2, 2, len(genomes))).min(axis=0)
        ]
        children = bounds.to_unit(self.crossover(crossover_key, mothers, fathers, state.space))
        return jnp.where(
            scored > 0, bounds.from_unit(self.mutation(mutation_key, children)), genomes
        )

    def tell(self, state: FrontState, genomes: Array, fitness: Array, traits: Array) -> FrontState:
        fitness = jnp.where(
            jnp.isfinite(fitness) & jnp.isfinite(traits).all(axis=1), fitness, -np.inf
        )
        pool = jax.tree.map(
            lambda *parts: jnp.concatenate(parts), Archive(genomes, fitness, traits), state.archive
        )
        objectives = jnp.where(
            jnp.isfinite(pool.fitness)[:, None], pool.traits * self.signs, -np.inf
        )
        numbers = fronts(objectives)
        kept = jnp.lexsort((-_room(objectives, numbers), numbers))[: len(genomes)]
        return FrontState(state.space, jax.tree.map(lambda column: column[kept], pool))

    def candidate(self, state: FrontState) -> Array:
        return state.archive.genomes[best_first(state.archive.fitness)[0]]
