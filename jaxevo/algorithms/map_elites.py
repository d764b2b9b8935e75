"""MAP-Elites (Mouret and Clune, 2015), with Vassiliades and Mouret's line variation (2018)."""

import dataclasses
from typing import Annotated, Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import SettingError, random
from games_jax.component import Finite, NonNegative, component, static
from games_jax.indexing import where
from jaxevo.algorithms.strategy import Start
from jaxevo.genomes import Bounds, Space, first_genomes, random_genomes
from jaxevo.operators import best_first


class Archive(NamedTuple):
    """Kept individuals and their traits. A fitness of minus infinity marks an empty place."""

    genomes: Array
    fitness: Array
    traits: Array


class MapState(NamedTuple):
    """A place in the archive for each cell, in row order."""

    space: Space
    archive: Archive
    spread: Array
    places: Array


@component
class MapElites:
    """Keep the fittest individual for each cell of a grid of traits, and breed from all of them.

    `tell` takes the traits as [population, descriptors]. One beyond its range counts as at its end.
    """

    name: ClassVar[str] = "map_elites"

    descriptors: Annotated[tuple[str, ...], Meta(max_length=6)] = static(default=())
    ranges: tuple[tuple[Finite, Finite], ...] = static(default=())
    cells: Annotated[int, Meta(ge=1, le=1000)] = static(default=16)
    sigma: NonNegative = 0.2
    line_sigma: NonNegative = 0.3

    @property
    def trait_names(self) -> tuple[str, ...]:
        return self.descriptors

    def suited_to(self, game: Any) -> "MapElites":
        """Fill in the descriptors and ranges that were not given from the game's own."""
        own = {dial.name: (dial.low, dial.high) for dial in getattr(game, "descriptors", ())}
        names = self.descriptors or tuple(own)
        ranges = self.ranges or tuple(own[name] for name in names if name in own)
        if not names or len(ranges) != len(names) or any(low >= high for low, high in ranges):
            raise SettingError(
                "algorithm.ranges",
                "map_elites needs algorithm.descriptors, and a rising [low, high] for each",
            )
        return dataclasses.replace(self, descriptors=names, ranges=ranges)

    def floats_needed(self, genes: int, population: int) -> int:
        return 2 * genes * self.cells ** len(self.ranges)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> MapState:
        count, seed = self.cells ** len(self.ranges), first_genomes(key, space, 1, start)
        archive = Archive(
            jnp.tile(seed, (count, 1)),
            jnp.full(count, -np.inf, np.float32),
            jnp.zeros((count, len(self.ranges))),
        )
        return MapState(
            space,
            archive,
            Start.of(key, space, None).spread,
            jnp.full(population, start is not None),
        )

    def ask(self, key: Array, state: MapState) -> Array:
        parents_key, noise_key, line_key, fresh_key = random.split(key, 4)
        bounds, count, (genomes, fitness, _) = (
            Bounds.of(state.space),
            len(state.places),
            state.archive,
        )
        filled = jnp.isfinite(fitness).sum()
        mothers, fathers = bounds.to_unit(
            genomes[
                best_first(fitness)[random.below(parents_key, jnp.maximum(filled, 1), (2, count))]
            ]
        )
        noise = self.sigma * state.spread * random.normal(noise_key, mothers.shape)
        children = (
            mothers
            + noise
            + self.line_sigma * random.normal(line_key, (count, 1)) * (fathers - mothers)
        )
        has_parents = state.places[:, None] | (filled > 0)
        return jnp.where(
            has_parents, bounds.from_unit(children), random_genomes(fresh_key, state.space, count)
        )

    def tell(self, state: MapState, genomes: Array, fitness: Array, traits: Array) -> MapState:
        low, high = np.array(self.ranges, np.float32).T[:, None]
        along = jnp.clip(
            jnp.floor((traits - low) / (high - low) * self.cells), 0, self.cells - 1
        ).astype(np.int32)
        cells = jnp.sum(along * self.cells ** np.arange(len(self.ranges))[None, ::-1], axis=1)
        fitness = jnp.where(
            jnp.isfinite(fitness) & jnp.isfinite(traits).all(axis=1), fitness, -np.inf
        )
        order, old = best_first(fitness), state.archive
        first_rank = (
            jnp.full(len(old.fitness), len(order)).at[cells[order]].min(jnp.arange(len(order)))
        )
        best = order[jnp.minimum(first_rank, len(order) - 1)]
        wins = (first_rank < len(order)) & (fitness[best] > old.fitness)
        return state._replace(
            archive=where(wins, Archive(genomes[best], fitness[best], traits[best]), old)
        )

    def candidate(self, state: MapState) -> Array:
        return state.archive.genomes[best_first(state.archive.fitness)[0]]
