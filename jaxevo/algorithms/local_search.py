"""Hill climbing and local beam search: a step up and a step down in each gene."""

from typing import Annotated, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import Positive, component, static
from jaxevo.genomes import Bounds, Space, Stepped, first_genomes
from jaxevo.operators import best_first


class Points(NamedTuple):
    """Genomes as whole steps from where they started, so that a step back returns exactly."""

    origins: Array
    steps: Array


class BeamState(NamedTuple):
    """The best points so far, best first. Those not yet scored or expanded are `fresh`."""

    space: Space
    beam: Points
    fitness: Array
    is_fresh: Array
    has_started: Array


@component
class BeamSearch:
    """Keep the best `width` points, and try the neighbours of each that is new among them.

    A gene's step is its dial's own, or else `step`: of half its range if it has one. Neighbours out
    of range are left out. The search has converged when none of them is better than the beam.
    """

    name: ClassVar[str] = "beam_search"

    width: Annotated[int, Meta(ge=1, le=1024)] = static(default=8)
    step: Positive = 0.02

    def own_population(self, space: Space) -> int:
        return self.width * 2 * space.genes

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> BeamState:
        origins = first_genomes(key, space, self.width, start)
        beam = Points(origins, jnp.zeros(origins.shape, np.int32))
        unknown = jnp.full(self.width, np.nan, np.float32)
        return BeamState(space, beam, unknown, jnp.ones(self.width, bool), jnp.bool(False))

    def ask(self, key: Array, state: BeamState) -> Array:
        return self._genomes(state.space, self._to_try(state)[0])

    def asked(self, state: BeamState) -> Array:
        return self._to_try(state)[1].sum()

    def tell(self, state: BeamState, genomes: Array, fitness: Array) -> BeamState:
        tried, is_wanted = self._to_try(state)
        pool = jax.tree.map(lambda *parts: jnp.concatenate(parts), state.beam, tried)
        fitness = jnp.concatenate([state.fitness, jnp.where(is_wanted, fitness, np.nan)])
        # The beam comes first and ties keep their order, so only a better point gets in.
        kept = best_first(fitness)[: self.width]
        is_fresh = (kept >= self.width) & jnp.isfinite(fitness[kept])
        beam = jax.tree.map(lambda column: column[kept], pool)
        return BeamState(state.space, beam, fitness[kept], is_fresh, jnp.bool(True))

    def candidate(self, state: BeamState) -> Array:
        return self._genomes(state.space, state.beam)[0]

    def _genomes(self, space: Space, points: Points) -> Array:
        steps = space.gene_steps if isinstance(space, Stepped) else (None,)
        own = np.array([[step or 0 for step in steps]])
        low, high = Bounds.of(space)
        reach = 1 if low is None or high is None else (high - low)[None] / 2
        return points.origins + points.steps * jnp.where(own > 0, own, self.step * reach)

    def _to_try(self, state: BeamState) -> tuple[Points, Array]:
        """Return a whole population, with the points that are worth scoring first."""
        genes = state.space.genes
        moves = jnp.tile(
            jnp.kron(jnp.eye(genes, dtype=np.int32), np.int32([[-1], [1]])), (self.width, 1)
        )
        parents = np.repeat(np.arange(self.width), 2 * genes)
        origins, steps = (column[parents] for column in state.beam)
        points = Points(origins, steps + moves * state.has_started)
        genomes, beam = (self._genomes(state.space, some) for some in (points, state.beam))
        is_wanted = state.is_fresh[parents] & Bounds.of(state.space).contain(genomes)
        marks = jnp.concatenate([_marks(beam) * state.has_started, _marks(genomes) * is_wanted])
        is_wanted &= _is_first_of_its_value(marks)[self.width :]
        order = jnp.argsort(~is_wanted, stable=True)
        return jax.tree.map(lambda column: column[order], (points, is_wanted))


def _marks(genomes: Array) -> Array:
    """Hash each genome to an odd word."""
    words = jax.lax.bitcast_convert_type(genomes, np.uint32)
    places = jnp.arange(genomes.shape[1], dtype=np.uint32)[None]
    return random.Draws(words, places).bits(places).sum(axis=1) | 1


def _is_first_of_its_value(values: Array) -> Array:
    order = jnp.argsort(values, stable=True)
    is_new = jnp.diff(values[order], prepend=values[order[:1]] - 1) != 0
    return jnp.zeros_like(is_new).at[order].set(is_new)


@component
class HillClimbing(BeamSearch):
    """Move to the best neighbour for as long as that is better: a beam of one."""

    name: ClassVar[str] = "hill_climbing"
    width: ClassVar[int] = 1  # type: ignore[misc]
