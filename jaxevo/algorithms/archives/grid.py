"""A grid over traits, which keeps the fittest individual of each cell."""

import dataclasses
from typing import Annotated, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import SettingError
from games_jax.component import LARGEST_COUNT, Finite, component, static
from games_jax.game import HasDescriptors, name_of
from games_jax.indexing import where
from jaxevo.algorithms.algorithm import Elites
from jaxevo.algorithms.archives.archive import Archive
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.state import as_start
from jaxevo.genomes import Space, random_genomes
from jaxevo.genomes.feasibility import is_infeasible
from jaxevo.operators.precision import default_float
from jaxevo.operators.ranking import best_first


@component
class Grid(RealGenesOnly):
    """The settings that the quality-diversity algorithms share.

    Attributes:
        descriptors: The names of the traits that span the grid. By default, the game's own.
        ranges: A (low, high) for each. A trait beyond its range counts as at the end of it.
        cells: Each range is cut into so many equal cells. A cell includes its lower edge.
    """

    memory_advice: ClassVar[str] = "lower algorithm.cells"

    descriptors: Annotated[tuple[str, ...], Meta(max_length=6)] = static(default=())
    ranges: tuple[tuple[Finite, Finite], ...] = static(default=())
    cells: Annotated[int, Meta(ge=1, le=1000)] = static(default=16)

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

    def empty_archive(self, key: Array, space: Space, start: Array | None) -> Archive:
        """Return a row for each cell, which holds the start or else a random genome."""
        self._require_grid()
        genome = random_genomes(key, space, 1)[0] if start is None else as_start(space, start)
        genomes = lax.broadcast(genome, (self.cells ** len(self.ranges),))
        return Archive.empty(genomes, len(self.ranges))

    def with_newcomers(self, old: Archive, new: Archive) -> Archive:
        """Let the fittest newcomer to each cell challenge its elite."""
        order, count = best_first(new.fitness), len(new.fitness)
        cells = self.cells_of(new.traits)[order]
        rank = jnp.full(len(old.fitness), count).at[cells].min(jnp.arange(count))
        best = order[jnp.minimum(rank, count - 1)]
        challengers = Archive(new.genomes[best], new.fitness[best], new.traits[best])
        return where((rank < count) & (challengers.fitness > old.fitness), challengers, old)

    def filled_cells(self, archive: Archive) -> Elites:
        """Return the elites, on the host."""
        genomes, fitness, traits = map(np.asarray, archive)
        rows = np.flatnonzero(~is_infeasible(fitness))
        places = np.stack(np.unravel_index(rows, (self.cells,) * len(self.ranges)), axis=1)
        return Elites(genomes[rows], fitness[rows], traits[rows], places, self.ranges, self.cells)

    def _require_grid(self) -> None:
        are_rising = all(low < high for low, high in self.ranges)
        if not self.descriptors or len(self.ranges) != len(self.descriptors) or not are_rising:
            raise SettingError(
                "algorithm.ranges",
                f"{name_of(self)} needs algorithm.descriptors, and a rising [low, high] for each",
            )
        if (count := self.cells ** len(self.ranges)) > LARGEST_COUNT:
            raise SettingError(
                "algorithm.cells",
                f"a grid of {count:,} cells is over the limit of {LARGEST_COUNT:,}",
            )

    def cells_of(self, traits: Array) -> Array:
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
