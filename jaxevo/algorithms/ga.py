"""A generational genetic algorithm, composed of a selection, a crossover and a mutation."""

import dataclasses
from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import SettingError, random
from games_jax.component import (
    CountOrZero,
    Finite,
    Share,
    UnusedSettingError,
    component,
    part,
    static,
)
from games_jax.game import name_of
from games_jax.indexing import where
from jaxevo.algorithms import breeding
from jaxevo.algorithms.breeding import Adaptation, AnyMutation, Brood, rows_of
from jaxevo.algorithms.state import as_start
from jaxevo.genomes import BitString, Bounds, Space, random_genomes
from jaxevo.genomes.kinds import DISCRETE, PERMUTATION
from jaxevo.operators import (
    Crossover,
    GaussianMutation,
    GeneWiseMutation,
    Mating,
    NoCrossover,
    Selection,
    TruncationSelection,
    UniformCrossover,
)
from jaxevo.operators.by_kind import CrossoverByKind
from jaxevo.operators.ranking import best_first, is_valid, top_count


class GAState(NamedTuple):
    """The last generation, best first.

    Attributes:
        space: The genomes to search among.
        genomes: [kept, genes]. Only the genomes that can still breed, or be averaged, are kept.
        fitness: [population].
        has_parents: Whether anyone can breed. If not, the next generation is random.
        is_viable: With `restart_below`, whether any fitness has reached it yet.
        ranks: With `keep_places`, how the individual in each place ranked, as [population].
        adaptation: With an `AdaptiveMutation`, the parameters of the kept genomes.
    """

    space: Space
    genomes: Array
    fitness: Array
    has_parents: Array
    is_viable: Array | None = None
    ranks: Array | None = None
    adaptation: Adaptation | None = None


@component
class GA:
    """A generational genetic algorithm with elitism.

    Each child is made by selecting two parents, crossing them and mutating the result. If the run
    starts from a genome, that genome is the parent of the whole first generation, and also its
    elite.

    Attributes:
        elites: The number of the best individuals that pass on unchanged, up to half of the
            population. They are scored again in each generation, so a lucky score does not persist.
        average: The top fraction of the population whose mean genome is the candidate for champion.
            Averaging evens out the noise of mutation, and for bits it is a majority vote. With 0,
            the candidate is the best genome.
        selection: The `Selection` operator, which draws the parents.
        crossover: The `Crossover` operator, which combines two parents into a child.
        mutation: The `Mutation` or `AdaptiveMutation` that is applied to each child.
        mating: A `Mating`, which divides the children among ways of choosing parents. By default,
            `selection` draws all the parents.
        restart_below: A fitness that some individual must reach before normal breeding begins.
            Until then, random genomes replace the elites, and every gene of every child mutates.
            The mutation must be a `GeneWiseMutation`.
        keep_places: Whether elites keep their rows in the population, with the children taking the
            other individuals' rows in order of rank. Otherwise the elites come first.

    Holland (1975), "Adaptation in natural and artificial systems".

    >>> import jax
    >>> from jaxevo.genomes import Vector
    >>> ga, key = GA(), jax.random.key(0)
    >>> state = ga.init(key, Vector(6), population=50)
    >>> genomes = ga.ask(key, state)
    >>> state = ga.tell(state, genomes, genomes[:, 0])
    >>> bool(ga.candidate(state)[0] == genomes[:, 0].max())
    True
    """

    name: ClassVar[str] = "ga"
    is_row_wise: ClassVar[bool] = True
    gene_kinds: ClassVar[tuple[str, ...]] = (DISCRETE, PERMUTATION)

    elites: CountOrZero = static(default=4)
    average: Share = static(default=0.0)
    selection: Selection = part(default=TruncationSelection(), kind="selection")
    crossover: Crossover = part(default=UniformCrossover(), kind="crossover")
    mutation: AnyMutation = part(default=GaussianMutation(), kind="mutation")
    mating: Mating = part(default=Mating())
    restart_below: Finite | None = None
    keep_places: bool = static(default=False)

    def __post_init__(self) -> None:
        if self.restart_below is not None and not isinstance(self.mutation, GeneWiseMutation):
            raise SettingError(
                "restart_below",
                f"it needs a mutation with a method `changed(key, genomes)`, which "
                f"{name_of(self.mutation)} lacks",
            )

    def suited_to(self, game: object, space: Space) -> Self:
        self._refuse_unused_operators()
        return dataclasses.replace(
            self,
            selection=breeding.suited(self.selection, game, space),
            **breeding.suited_operators(self, game, space),
        )

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> GAState:
        kept = max(
            self.mating.reach(self.selection, population),
            self._elite_count(population),
            top_count(self.average, population),
        )
        has_start = jnp.bool(start is not None)
        genome = as_start(space, jnp.zeros(space.genes) if start is None else start)
        return GAState(
            space=space,
            genomes=lax.broadcast(genome, (kept,)),
            fitness=jnp.zeros(population, float),
            has_parents=has_start,
            is_viable=None if self.restart_below is None else has_start,
            ranks=jnp.arange(population, dtype=np.int32) if self.keep_places else None,
            adaptation=breeding.first_adaptation(self.mutation, key, space, kept),
        )

    def ask(self, key: Array, state: GAState) -> Array:
        genomes = self._brood(breeding.breeding_key(key, state.adaptation), state).genomes
        return genomes if state.ranks is None else genomes[state.ranks]

    def tell(self, state: GAState, genomes: Array, fitness: Array) -> GAState:
        genomes, fitness = jnp.asarray(genomes, float), jnp.asarray(fitness, float)
        if fitness.shape != state.fitness.shape:
            raise ValueError(f"fitness must have shape {state.fitness.shape}, not {fitness.shape}")
        order = best_first(fitness)
        kept = order[: len(state.genomes)]
        genomes = genomes[kept]
        is_viable, ranks = state.is_viable, state.ranks
        if is_viable is not None and self.restart_below is not None:
            is_viable |= jnp.any(fitness >= self.restart_below)
        if ranks is not None:
            has_survivors = True if is_viable is None else is_viable
            ranks = jnp.where(has_survivors, jnp.argsort(order), jnp.arange(len(order)))
            ranks = ranks.astype(np.int32)
        return GAState(
            space=state.space,
            genomes=jnp.where(genomes == 0, 0, genomes),  # as a gather across devices does to -0
            fitness=fitness[order],
            has_parents=is_valid(fitness).any(),
            is_viable=is_viable,
            ranks=ranks,
            adaptation=self._next_adaptation(state, fitness, kept),
        )

    def candidate(self, state: GAState) -> Array:
        count = top_count(self.average, len(state.fitness))
        is_counted = is_valid(state.fitness[:count]).at[0].set(True)
        total = jnp.where(is_counted[:, None], state.genomes[:count], 0).sum(axis=0)
        mean = total / is_counted.sum()
        if count > 1 and isinstance(state.space, BitString):
            return (mean > 0.5).astype(float)
        return Bounds.of(state.space).clip(mean)

    def _refuse_unused_operators(self) -> None:
        mating = self.mating
        if not (mating.selected or mating.copies) and self.selection != TruncationSelection():
            raise UnusedSettingError(
                "algorithm.selection",
                "it has no effect while algorithm.mating.selected and copies are both 0",
            )
        has_pairs = mating.best_pair or mating.selected or mating.anyone
        if not has_pairs and self.crossover not in (
            UniformCrossover(),
            NoCrossover(),
            CrossoverByKind(),
        ):
            raise UnusedSettingError(
                "algorithm.crossover", "it has no effect while algorithm.mating has only copies"
            )

    def _elite_count(self, population: int) -> int:
        return min(self.elites, population // 2)

    def _brood(self, key: Array, state: GAState) -> Brood:
        """Return the next generation, with the elites first."""
        return lax.cond(state.has_parents, self._bred, self._random, key, state)

    def _random(self, key: Array, state: GAState) -> Brood:
        genomes = random_genomes(key, state.space, len(state.fitness))
        return breeding.founders(self.mutation, state.space, genomes)

    def _bred(self, key: Array, state: GAState) -> Brood:
        selection_key, crossover_key, mutation_key, random_key = random.split(key, 4)
        population, elites = len(state.fitness), self._elite_count(len(state.fitness))
        mothers, fathers = self.mating(selection_key, self.selection, state.fitness, elites)
        ranks = jnp.arange(population)
        is_elite = (ranks < elites) & is_valid(state.fitness)
        # The barrier keeps the drawing of parents out of the loop over genes.
        mothers, fathers = lax.optimization_barrier((jnp.where(is_elite, ranks, mothers), fathers))

        parents = Brood(state.genomes, breeding.parameters_of(state.adaptation), state.fitness)
        copies = rows_of(parents, mothers)
        crossed = self._cross(crossover_key, copies.genomes, state.genomes[fathers], state.space)
        children = copies._replace(genomes=crossed)
        mutants = breeding.mutated(self.mutation, mutation_key, state.space, children)
        if state.is_viable is not None:
            copies = where(state.is_viable, copies, self._random(random_key, state))
            mutants = where(
                state.is_viable, mutants, self._all_changed(mutation_key, state, crossed)
            )
        return where(is_elite, copies, mutants)

    def _cross(self, key: Array, mothers: Array, fathers: Array, space: Space) -> Array:
        if not self.mating.twins:
            return self.crossover(key, mothers, fathers, space)
        # Twins have their parents swapped, so the same draws make them each other's complement.
        hers, his = (jnp.pad(rows, ((0, len(rows) % 2), (0, 0))) for rows in (mothers, fathers))
        twins = [self.crossover(key, hers[first::2], his[first::2], space) for first in (0, 1)]
        return jnp.stack(twins, axis=1).reshape(-1, space.genes)[: len(mothers)]

    def _all_changed(self, key: Array, state: GAState, genomes: Array) -> Brood:
        assert isinstance(self.mutation, GeneWiseMutation)
        bounds = breeding.mutation_bounds(state.space)
        genomes = bounds.from_unit(self.mutation.changed(key, bounds.to_unit(genomes)))
        return breeding.founders(self.mutation, state.space, jnp.asarray(genomes, float))

    def _next_adaptation(self, state: GAState, fitness: Array, kept: Array) -> Adaptation | None:
        if state.adaptation is None:
            return None
        brood = self._brood(state.adaptation.key, state)
        if state.ranks is not None:  # from places in the population to rows of the brood
            fitness, kept = fitness[jnp.argsort(state.ranks)], state.ranks[kept]
        count = self._elite_count(len(fitness))
        elites, children = rows_of(brood, slice(count)), rows_of(brood, slice(count, None))
        scored = breeding.scored_parameters(
            self.mutation, state.adaptation, children, fitness[count:]
        )
        parameters = breeding.joined(elites.parameters, scored)
        return breeding.next_adaptation(state.adaptation, rows_of(parameters, kept))
