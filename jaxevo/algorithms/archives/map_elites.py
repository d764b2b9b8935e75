"""MAP-Elites: the fittest individual of each kind."""

import dataclasses
from typing import Annotated, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import SettingError, random
from games_jax.component import LARGEST_COUNT, Finite, NonNegative, component, static
from games_jax.game import HasDescriptors
from games_jax.indexing import where
from jaxevo.algorithms.algorithm import Elites
from jaxevo.algorithms.archives.archive import Archive
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.spread import spread_of
from jaxevo.algorithms.state import as_start, state_class
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators.precision import default_float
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
class MapElites(RealGenesOnly):
    """MAP-Elites, a quality-diversity algorithm, with the Iso+LineDD variation.

    It keeps the fittest individual for each cell of a grid of traits, and breeds from all of them
    alike. A child is one elite, plus normal noise, plus a random step along the line to another.
    `tell` takes the traits as [population, descriptors]. The candidate is the fittest elite.

    Attributes:
        descriptors: The names of the traits that span the grid. By default, the game's own.
        ranges: A (low, high) for each. A trait beyond its range counts as at the end of it.
        cells: Each range is cut into so many equal cells. A cell includes its lower edge.
        sigma: The standard deviation of the noise, relative to that of random genomes.
        line_sigma: The standard deviation of the step, relative to the length of the line.

    Mouret and Clune (2015), "Illuminating search spaces by mapping elites". Vassiliades and Mouret
    (2018), "Discovering the elite hypervolume by leveraging interspecies correlation".

    >>> from games_jax import Snake
    >>> from jaxevo.genomes import Vector
    >>> MapElites().suited_to(Snake(), Vector(3)).trait_names
    ('turning', 'across')
    """

    name: ClassVar[str] = "map_elites"
    is_row_wise: ClassVar[bool] = True
    memory_advice: ClassVar[str] = "lower algorithm.cells"

    descriptors: Annotated[tuple[str, ...], Meta(max_length=6)] = static(default=())
    ranges: tuple[tuple[Finite, Finite], ...] = static(default=())
    cells: Annotated[int, Meta(ge=1, le=1000)] = static(default=16)
    sigma: NonNegative = 0.2
    line_sigma: NonNegative = 0.3

    @property
    def trait_names(self) -> tuple[str, ...]:
        return self.descriptors

    def suited_to(self, game: object, space: Space) -> Self:
        super().suited_to(game, space)
        dials = game.descriptors if isinstance(game, HasDescriptors) else ()
        games_own = {dial.name: (dial.low, dial.high) for dial in dials}
        names = self.descriptors or tuple(games_own)
        ranges = self.ranges or tuple(games_own[name] for name in names if name in games_own)
        suited = dataclasses.replace(self, descriptors=names, ranges=ranges)
        suited._require_grid()
        return suited

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> MapState:
        self._require_grid()
        genome = random_genomes(key, space, 1)[0] if start is None else as_start(space, start)
        genomes = lax.broadcast(genome, (self.cells ** len(self.ranges),))
        return MapState(
            space=space,
            population=population,
            archive=Archive.empty(genomes, len(self.ranges)),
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
        old, new = state.archive, state.archive.newcomers(genomes, fitness, traits)
        order, count = best_first(new.fitness), len(genomes)
        # Of the newcomers to a cell, the one of the lowest rank challenges its elite.
        cells = self._cells_of(new.traits)[order]
        rank = jnp.full(len(old.fitness), count).at[cells].min(jnp.arange(count))
        best = order[jnp.minimum(rank, count - 1)]
        challengers = Archive(new.genomes[best], new.fitness[best], new.traits[best])
        wins = (rank < count) & (challengers.fitness > old.fitness)
        return dataclasses.replace(
            state,
            archive=where(wins, challengers, old),
            has_start=jnp.bool(False),
            is_restarting=jnp.bool(False),
        )

    def candidate(self, state: MapState) -> Array:
        return state.archive.fittest()

    def restart(self, key: Array, state: MapState) -> MapState:
        return dataclasses.replace(state, is_restarting=jnp.bool(True))

    def elites(self, state: MapState) -> Elites:
        """Return the filled cells."""
        genomes, fitness, traits = map(np.asarray, state.archive)
        rows = np.flatnonzero(fitness > -np.inf)
        places = np.stack(np.unravel_index(rows, (self.cells,) * len(self.ranges)), axis=1)
        return Elites(genomes[rows], fitness[rows], traits[rows], places, self.ranges, self.cells)

    def _require_grid(self) -> None:
        are_rising = all(low < high for low, high in self.ranges)
        if not self.descriptors or len(self.ranges) != len(self.descriptors) or not are_rising:
            raise SettingError(
                "algorithm.ranges",
                "map_elites needs algorithm.descriptors, and a rising [low, high] for each",
            )
        if (count := self.cells ** len(self.ranges)) > LARGEST_COUNT:
            raise SettingError(
                "algorithm.cells",
                f"a grid of {count:,} cells is over the limit of {LARGEST_COUNT:,}",
            )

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

    def _cells_of(self, traits: Array) -> Array:
        """Return the archive's row for each row of traits."""
        rows = jnp.zeros(len(traits), np.int32)
        for values, (low, high) in zip(traits.T, self.ranges, strict=True):
            edges = inner_edges(low, high, self.cells)
            index = jnp.searchsorted(edges, values, side="right", method="scan_unrolled")
            rows = rows * self.cells + index
        return rows


def inner_edges(low: float, high: float, cells: int) -> np.ndarray:
    """Return the edges between cells. Dividing a trait by a cell's width would round it astray."""
    exact = low + (high - low) * np.arange(1, cells) / cells
    edges = exact.astype(default_float())
    # An edge that rounded down onto a whole number would take that number from the cell below.
    is_too_low = (edges < exact) & (edges == np.floor(edges))
    return np.where(is_too_low, np.nextafter(edges, np.inf), edges)
