"""MAP-Elites: the fittest individual of each kind."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
from jax import Array, lax

from games_jax import random
from games_jax.component import NonNegative, component, static
from jaxevo.algorithms.algorithm import Elites
from jaxevo.algorithms.archives.archive import Archive
from jaxevo.algorithms.archives.grid import Grid
from jaxevo.algorithms.spread import spread_of
from jaxevo.algorithms.state import state_class
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators.ranking import best_first, eligible_count, is_valid


@state_class
class MapState:
    """The grid of elites.

    Attributes:
        space: The genomes to search among.
        population: The number of genomes in a generation.
        archive: A row for each cell, with the last descriptor's index changing fastest.
        spread: The standard deviation of random genomes, which is the unit of `sigma`.
        has_start: Whether the empty cells hold a start that has yet to be scored.
        is_restarting: Whether the next generation is random.
    """

    space: Space
    population: int = static()
    archive: Archive
    spread: Array
    has_start: Array
    is_restarting: Array


@component
class MapElites(Grid):
    """MAP-Elites, a quality-diversity algorithm, with the Iso+LineDD variation operator.

    It divides the ranges of some traits, the behaviour descriptors, into a grid, and keeps the
    fittest individual of each cell as that cell's elite. Parents are drawn uniformly from the
    elites. A child is one elite, plus normal noise, plus a random step along the line to a second
    elite.

    `tell` takes the traits as an array of shape [population, descriptors]. The candidate for
    champion is the fittest elite.

    Attributes:
        descriptors: The names of up to six traits that are the axes of the grid. By default, those
            that the game suggests.
        ranges: A (low, high) pair for each descriptor. A trait outside its range goes into the
            nearest end cell.
        cells: The number of equal cells along each axis.
        sigma: The standard deviation of the noise, relative to that of randomly initialised
            genomes.
        line_sigma: The standard deviation of the step along the line, relative to the distance
            between the two elites.

    Mouret and Clune (2015), "Illuminating search spaces by mapping elites". Vassiliades and Mouret
    (2018), "Discovering the elite hypervolume by leveraging interspecies correlation".

    >>> from games_jax import Snake
    >>> from jaxevo.genomes import Vector
    >>> MapElites().suited_to(Snake(), Vector(3)).trait_names
    ('turning', 'across')
    """

    name: ClassVar[str] = "map_elites"
    is_row_wise: ClassVar[bool] = True

    sigma: NonNegative = 0.2
    line_sigma: NonNegative = 0.3

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> MapState:
        return MapState(
            space=space,
            population=population,
            archive=self.empty_archive(key, space, start),
            spread=spread_of(key, space),
            has_start=jnp.bool(start is not None),
            is_restarting=jnp.bool(False),
        )

    def ask(self, key: Array, state: MapState) -> Array:
        has_parents = state.has_start | is_valid(state.archive.fitness).any()
        return lax.cond(
            has_parents & ~state.is_restarting,
            lambda: self._bred(key, state),
            lambda: random_genomes(key, state.space, state.population),
        )

    def tell(self, state: MapState, genomes: Array, fitness: Array, traits: Array) -> MapState:
        new = state.archive.newcomers(genomes, fitness, traits)
        return dataclasses.replace(
            state,
            archive=self.with_newcomers(state.archive, new),
            has_start=jnp.bool(False),
            is_restarting=jnp.bool(False),
        )

    def candidate(self, state: MapState) -> Array:
        return state.archive.fittest()

    def restart(self, key: Array, state: MapState) -> MapState:
        return dataclasses.replace(state, is_restarting=jnp.bool(True))

    def elites(self, state: MapState) -> Elites:
        return self.filled_cells(state.archive)

    def _bred(self, key: Array, state: MapState) -> Array:
        parents_key, noise_key, line_key = random.split(key, 3)
        bounds, count = Bounds.of(state.space), state.population
        genomes, fitness, _ = state.archive
        ranks = random.below(parents_key, eligible_count(fitness), (2, count))
        mothers, fathers = bounds.to_unit(genomes[best_first(fitness)[ranks]])
        noise = self.sigma * state.spread * random.normal(noise_key, mothers.shape)
        along = self.line_sigma * random.normal(line_key, (count, 1)).astype(float)
        children = bounds.from_unit(mothers + noise + along * (fathers - mothers))
        is_start_due = state.has_start & ~is_valid(fitness).any()
        return children.at[0].set(jnp.where(is_start_due, genomes[0], children[0]))
