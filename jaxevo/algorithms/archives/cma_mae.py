"""CMA-MAE: several CMA-ES emitters that climb toward wherever a grid of elites can still gain."""

import dataclasses
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, Finite, Positive, component, static
from games_jax.indexing import where
from jaxevo.algorithms.algorithm import Elites
from jaxevo.algorithms.archives.archive import Archive
from jaxevo.algorithms.archives.grid import Grid
from jaxevo.algorithms.state import next_key
from jaxevo.algorithms.strategies.cma import CMAState
from jaxevo.algorithms.strategies.cma_es import CMAES
from jaxevo.genomes import Space
from jaxevo.genomes.feasibility import is_infeasible
from jaxevo.operators.ranking import best_first, eligible_count, is_valid


class AnnealedState(NamedTuple):
    """The emitters and the grid.

    Attributes:
        space: The genomes to search among.
        emitters: Their states, stacked, and without the space.
        archive: The fittest of each cell.
        thresholds: What each cell asks of a newcomer. NaN until a fitness is known.
        key: Decides the restarts.
    """

    space: Space
    emitters: CMAState
    archive: Archive
    thresholds: Array
    key: Array


@component
class CMAMAE(Grid):
    """Covariance matrix adaptation MAP-annealing (CMA-MAE), a quality-diversity algorithm.

    Several instances of CMA-ES, called emitters, fill a grid of elites like that of `MapElites`.
    Each cell has an acceptance threshold, and an emitter ranks its samples by how far they beat
    their cells' thresholds. A threshold rises toward the fitness of the samples that beat it, so an
    emitter first optimises within a region and then moves on to others. An emitter that has
    converged restarts from a random elite.

    Attributes:
        descriptors: The names of up to six traits that are the axes of the grid. By default, those
            that the game suggests.
        ranges: A (low, high) pair for each descriptor. A trait outside its range goes into the
            nearest end cell.
        cells: The number of equal cells along each axis.
        emitters: The number of emitters, among which the population is divided equally.
        sigma: The emitters' initial standard deviation, relative to that of randomly initialised
            genomes.
        learning_rate: The archive learning rate. A sample that beats a threshold raises it by this
            fraction of the difference.
        lowest: The initial value of the thresholds. By default, the lowest fitness in the first
            generation.

    Fontaine and Nikolaidis (2023), "Covariance matrix adaptation MAP-annealing".
    """

    name: ClassVar[str] = "cma_mae"

    emitters: Count = static(default=5)
    sigma: Positive = 0.5
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.01
    lowest: Finite | None = None

    def population_for(self, space: Space, population: int) -> int:
        return self.emitters * max(population // self.emitters, 4)

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> AnnealedState:
        archive = self.empty_archive(key, space, start)
        starts = None if start is None else lax.broadcast(archive.genomes[0], (self.emitters,))
        emitters = self._started(key, space, population // self.emitters, starts)
        lowest = np.nan if self.lowest is None else self.lowest
        thresholds = jnp.full(len(archive.fitness), lowest, float)
        return AnnealedState(space, emitters, archive, thresholds, next_key(key))

    def ask(self, key: Array, state: AnnealedState) -> Array:
        def sample(key: Array, emitter: CMAState) -> Array:
            return CMAES().ask(key, dataclasses.replace(emitter, space=state.space))

        return lax.collapse(
            jax.vmap(sample)(random.split(key, self.emitters), state.emitters), 0, 2
        )

    def tell(
        self, state: AnnealedState, genomes: Array, fitness: Array, traits: Array
    ) -> AnnealedState:
        new = state.archive.newcomers(genomes, fitness, traits)
        is_sound = jnp.isfinite(new.fitness) & ~is_infeasible(new.fitness)
        lowest = jnp.where(
            is_sound.any(), jnp.min(new.fitness, where=is_sound, initial=np.inf), np.nan
        )
        thresholds = jnp.where(jnp.isnan(state.thresholds), lowest, state.thresholds)
        cells = self.cells_of(new.traits)
        gains = new.fitness - jnp.nan_to_num(thresholds[cells])

        def learn(emitter: CMAState, genomes: Array, gains: Array) -> tuple[CMAState, Array]:
            emitter = CMAES().tell(dataclasses.replace(emitter, space=state.space), genomes, gains)
            return _without_space(emitter), CMAES().has_converged(emitter)

        shares = (
            array.reshape(self.emitters, -1, *array.shape[1:]) for array in (new.genomes, gains)
        )
        emitters, have_converged = jax.vmap(learn)(state.emitters, *shares)
        state = state._replace(
            emitters=emitters,
            archive=self.with_newcomers(state.archive, new),
            thresholds=self._annealed(thresholds, cells, jnp.where(is_sound, gains, 0)),
            key=next_key(state.key),
        )
        return lax.cond(
            have_converged.any(), self._from_elites, lambda state, _: state, state, have_converged
        )

    def candidate(self, state: AnnealedState) -> Array:
        return state.archive.fittest()

    def restart(self, key: Array, state: AnnealedState) -> AnnealedState:
        return state._replace(
            emitters=self._started(key, state.space, state.emitters.population, None)
        )

    def elites(self, state: AnnealedState) -> Elites:
        return self.filled_cells(state.archive)

    def _started(self, key: Array, space: Space, batch: int, starts: Array | None) -> CMAState:
        def start(key: Array, genome: Array | None) -> CMAState:
            emitter = CMAES().init(key, space, batch, genome)
            return _without_space(dataclasses.replace(emitter, sigma=self.sigma * emitter.sigma))

        return jax.vmap(start)(random.split(key, self.emitters), starts)

    def _from_elites(self, state: AnnealedState, is_due: Array) -> AnnealedState:
        genomes, fitness, _ = state.archive
        ranks = random.below(state.key, eligible_count(fitness), (self.emitters,))
        starts = genomes[best_first(fitness)[ranks]]
        fresh = self._started(state.key, state.space, state.emitters.population, starts)
        return state._replace(
            emitters=where(is_due & is_valid(fitness).any(), fresh, state.emitters)
        )

    def _annealed(self, thresholds: Array, cells: Array, gains: Array) -> Array:
        """Several offers to one cell count as so many of their mean, one after another."""
        offers = jnp.zeros_like(thresholds).at[cells].add(gains > 0)
        totals = jnp.zeros_like(thresholds).at[cells].add(jnp.maximum(gains, 0))
        return thresholds + (1 - (1 - self.learning_rate) ** offers) * totals / jnp.maximum(
            offers, 1
        )


def _without_space(emitter: CMAState) -> CMAState:
    nothing: Any = None
    return dataclasses.replace(emitter, space=nothing)
