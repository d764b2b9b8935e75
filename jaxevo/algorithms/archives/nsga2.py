"""NSGA-II, for several objectives at once."""

import dataclasses
from typing import Annotated, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import component, part, static
from games_jax.game import HasObjectives
from jaxevo.algorithms import breeding
from jaxevo.algorithms.algorithm import Elites
from jaxevo.algorithms.archives.archive import Archive
from jaxevo.algorithms.archives.pareto import crowding_distance, fronts
from jaxevo.algorithms.breeding import Adaptation, AnyMutation, Brood, joined, rows_of
from jaxevo.algorithms.state import as_start
from jaxevo.genomes import Space, first_genomes, random_genomes
from jaxevo.genomes.feasibility import is_infeasible
from jaxevo.genomes.kinds import DISCRETE, PERMUTATION
from jaxevo.operators import (
    Crossover,
    GaussianMutation,
    SimulatedBinaryCrossover,
)
from jaxevo.operators.ranking import eligible_count, is_valid

_FITNESS_ALONE = ("fitness",)
_FITNESS_AGAINST_STEPS = ("fitness", "-steps")


class FrontState(NamedTuple):
    """The survivors.

    Attributes:
        space: The genomes to search among.
        archive: A row for each of the population: by front, and within one from the least crowded.
            Until any is scored, it holds the first generation.
        is_restarting: Whether the next generation is random.
        adaptation: With an `AdaptiveMutation`, the survivors' parameters.
    """

    space: Space
    archive: Archive
    is_restarting: Array
    adaptation: Adaptation | None = None


@component
class NSGA2:
    """The non-dominated sorting genetic algorithm (NSGA-II), which finds a Pareto front.

    Parents are chosen by binary tournaments. Parents and children are then sorted together into
    non-dominated fronts, and the best fronts survive. In the front that fits only in part, those
    with the greatest crowding distance survive. A duplicate, which equals another individual in
    every objective, survives only if there are too few distinct individuals to fill the population.
    The best value of each objective never gets worse, provided that the population is at least the
    number of objectives.

    `tell` takes the traits as an array of shape [population, objectives]. The candidate for
    champion is the survivor with the highest fitness. Unless there are exactly two objectives, time
    grows with the square of the population.

    Attributes:
        objectives: The names of the traits to maximise. A minus sign before a name minimises that
            trait instead. The default is the game's own objectives, or else
            `("fitness", "-steps")`. For a fitness function, it is `("fitness",)`.
        crossover: The `Crossover` operator, which combines two parents into a child.
        mutation: The `Mutation` or `AdaptiveMutation` that is applied to each child.

    Deb and others (2002), "A fast and elitist multiobjective genetic algorithm: NSGA-II".

    >>> NSGA2(objectives=("damage", "-force")).trait_names
    ('damage', 'force')
    """

    name: ClassVar[str] = "nsga2"
    is_row_wise: ClassVar[bool] = True
    gene_kinds: ClassVar[tuple[str, ...]] = (DISCRETE, PERMUTATION)

    objectives: Annotated[tuple[str, ...], Meta(max_length=16)] = static(default=())
    crossover: Crossover = part(default=SimulatedBinaryCrossover(), kind="crossover")
    mutation: AnyMutation = part(default=GaussianMutation(0.05, 0.3), kind="mutation")

    @property
    def trait_names(self) -> tuple[str, ...]:
        return tuple(name.removeprefix("-") for name in self.objectives or _FITNESS_ALONE)

    @property
    def signs(self) -> np.ndarray:
        """What makes each objective one to maximise, as [1, objectives]."""
        names = self.objectives or _FITNESS_ALONE
        return np.array([[-1 if name.startswith("-") else 1 for name in names]], np.int8)

    def suited_to(self, game: object, space: Space) -> Self:
        games_own = game.objectives if isinstance(game, HasObjectives) else ()
        default = _FITNESS_ALONE if game is None else _FITNESS_AGAINST_STEPS
        return dataclasses.replace(
            self,
            objectives=self.objectives or games_own or default,
            **breeding.suited_operators(self, game, space),
        )

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> FrontState:
        start = None if start is None else as_start(space, start)
        genomes = first_genomes(key, space, population, start)
        return FrontState(
            space=space,
            archive=Archive.empty(genomes, len(self.trait_names)),
            is_restarting=jnp.bool(False),
            adaptation=breeding.first_adaptation(self.mutation, key, space, population),
        )

    def ask(self, key: Array, state: FrontState) -> Array:
        return self._brood(breeding.breeding_key(key, state.adaptation), state).genomes

    def tell(self, state: FrontState, genomes: Array, fitness: Array, traits: Array) -> FrontState:
        children = state.archive.newcomers(genomes, fitness, traits)
        # An objective that is infinite in the wrong direction is a failure, as a fitness is.
        is_sound = is_valid(children.traits * self.signs).all(axis=1)
        children = children._replace(fitness=jnp.where(is_sound, children.fitness, -np.inf))
        pool = joined(children, state.archive)
        kept = _survivors(pool.traits * self.signs, pool.fitness, len(genomes))
        adaptation = state.adaptation
        if adaptation is not None:
            brood = self._brood(adaptation.key, state)
            scored = breeding.scored_parameters(self.mutation, adaptation, brood, children.fitness)
            parameters = joined(scored, adaptation.parameters)
            adaptation = breeding.next_adaptation(adaptation, rows_of(parameters, kept))
        has_no_parents = ~is_valid(pool.fitness).any()
        return FrontState(state.space, rows_of(pool, kept), has_no_parents, adaptation)

    def candidate(self, state: FrontState) -> Array:
        return state.archive.fittest()

    def restart(self, key: Array, state: FrontState) -> FrontState:
        return state._replace(is_restarting=jnp.bool(True))

    def elites(self, state: FrontState) -> Elites:
        """Return the distinct points of the Pareto front, in the order of the first trait."""
        genomes, fitness, traits = map(np.asarray, state.archive)
        rows = np.flatnonzero(~is_infeasible(fitness))
        gains = np.where(is_infeasible(fitness)[:, None], -np.inf, traits * self.signs)
        rows = rows[np.asarray(jax.jit(fronts)(gains))[rows] == 0]
        rows = rows[np.unique(traits[rows], axis=0, return_index=True)[1]]
        return Elites(genomes[rows], fitness[rows], traits[rows], np.arange(len(rows))[:, None])

    def _brood(self, key: Array, state: FrontState) -> Brood:
        has_parents = is_valid(state.archive.fitness).any() & ~state.is_restarting
        return lax.cond(has_parents, self._bred, self._founders, key, state)

    def _founders(self, key: Array, state: FrontState) -> Brood:
        first = state.archive.genomes
        fresh = random_genomes(key, state.space, len(first))
        genomes = jnp.where(state.is_restarting, fresh, first)
        return breeding.founders(self.mutation, state.space, genomes)

    def _bred(self, key: Array, state: FrontState) -> Brood:
        parents_key, crossover_key, mutation_key = random.split(key, 3)
        genomes, fitness, _ = state.archive
        # The archive is in order, so the lower of two rows wins their tournament.
        rivals = random.below(parents_key, eligible_count(fitness), (2, 2, len(genomes)))
        mothers, fathers = rivals.min(axis=0)
        copies = rows_of(Brood(genomes, breeding.parameters_of(state.adaptation), fitness), mothers)
        crossed = self.crossover(crossover_key, copies.genomes, genomes[fathers], state.space)
        children = copies._replace(genomes=crossed)
        return breeding.mutated(self.mutation, mutation_key, state.space, children)


def _survivors(objectives: Array, fitness: Array, count: int) -> Array:
    """Return the rows that survive: by front, and within one from the least crowded."""
    # Constrained domination: whoever is infeasible is judged by its violation alone.
    objectives = jnp.where(is_infeasible(fitness)[:, None], fitness[:, None], objectives)
    front = fronts(objectives)
    is_spare = _is_duplicate(objectives, fitness) | ~is_valid(fitness)
    # Spare rows get a front of their own, so that they crowd nobody.
    distance = crowding_distance(objectives, jnp.where(is_spare, len(front), front))

    # With three objectives or more, the ends of a front can outnumber the places.
    objective_count = objectives.shape[1]
    is_contender = (front == 0) & ~is_spare
    leaders = jnp.argmax(jnp.where(is_contender[:, None], objectives, -np.inf), axis=0)
    leads = jnp.full(len(front), objective_count).at[leaders].min(jnp.arange(objective_count))

    kept = jnp.lexsort((-distance, leads, front, is_spare))[:count]
    return kept[jnp.argsort(front[kept], stable=True)]


def _is_duplicate(objectives: Array, fitness: Array) -> Array:
    """Mark all but the fittest of each set of equal rows, or on a tie all but the first."""
    order = jnp.lexsort((-fitness, *objectives.T))
    ranked = objectives[order]
    is_repeat = jnp.pad((ranked[1:] == ranked[:-1]).all(axis=1), (1, 0))
    return jnp.zeros_like(is_repeat).at[order].set(is_repeat)
