"""Hill climbing and local beam search: a step up and a step down in each gene."""

from typing import Annotated, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import Positive, UnusedSettingError, component, static
from jaxevo.algorithms.real_genes import RealGenesOnly
from jaxevo.algorithms.state import as_start
from jaxevo.genomes import Bounds, Space, Stepped, first_genomes
from jaxevo.operators.ranking import best_first, is_valid

_DEFAULT_STEP = 0.02


class Points(NamedTuple):
    """Genomes as whole steps from where they started, so that a step back returns exactly.

    Attributes:
        origins: [points, genes].
        steps: Integers, as [points, genes].
    """

    origins: Array
    steps: Array


class BeamState(NamedTuple):
    """The best points so far, best first.

    Attributes:
        space: The genomes to search among.
        beam: `width` points.
        fitness: [width]. It is NaN for a point that has not been scored.
        is_fresh: [width]. Whether a point's neighbours have yet to be tried.
        has_started: Whether the first points have been scored.
    """

    space: Space
    beam: Points
    fitness: Array
    is_fresh: Array
    has_started: Array


@component
class BeamSearch(RealGenesOnly):
    """Local beam search, which keeps the best few points and tries the neighbours of each new one.

    A neighbour differs from a point by one step up or down in one gene. The search has converged
    when no neighbour is good enough to enter the beam.

    `ask` returns an array of shape [2 * width * genes, genes]. Only its first `asked(state)` rows
    are to be scored, because duplicates and neighbours outside the bounds are left out.

    Attributes:
        width: The number of points in the beam.
        step: The step size for each gene that has none of its own in the search space. With bounds,
            it is measured in units of half the gene's range.

    Russell and Norvig, "Artificial intelligence: a modern approach", chapter 4.
    """

    name: ClassVar[str] = "beam_search"
    is_row_wise: ClassVar[bool] = True

    width: Annotated[int, Meta(ge=1, le=1024)] = static(default=8)
    step: Positive = _DEFAULT_STEP

    def suited_to(self, game: object, space: Space) -> Self:
        if self.step != _DEFAULT_STEP and all(_own_steps(space)):
            raise UnusedSettingError(
                "algorithm.step", "it has no effect, since every gene here has a step of its own"
            )
        return super().suited_to(game, space)

    def own_population(self, space: Space) -> int:
        return self.width * 2 * space.genes

    def init(
        self, key: Array, space: Space, population: int, start: Array | None = None
    ) -> BeamState:
        start = None if start is None else as_start(space, start)
        origins = Bounds.of(space).clip(first_genomes(key, space, self.width, start))
        return BeamState(
            space=space,
            beam=Points(origins, jnp.zeros(origins.shape, np.int32)),
            fitness=jnp.full(self.width, np.nan, float),
            is_fresh=jnp.ones(self.width, bool),
            has_started=jnp.bool(False),
        )

    def ask(self, key: Array, state: BeamState) -> Array:
        points, _ = self._to_try(state)
        return Bounds.of(state.space).clip(self._genomes(state.space, points))

    def asked(self, state: BeamState) -> Array:
        _, is_wanted = self._to_try(state)
        return is_wanted.sum()

    def has_converged(self, state: BeamState) -> Array:
        return self.asked(state) == 0

    def tell(self, state: BeamState, genomes: Array, fitness: Array) -> BeamState:
        tried, is_wanted = self._to_try(state)
        pool = jax.tree.map(lambda *parts: jnp.concatenate(parts), state.beam, tried)
        fitness = jnp.where(is_wanted, jnp.asarray(fitness, float), np.nan)
        fitness = jnp.concatenate([state.fitness, fitness])
        # The beam comes first and ties keep their order, so only a better point gets in.
        kept = best_first(fitness)[: self.width]
        is_fresh = (kept >= self.width) & is_valid(fitness[kept])
        beam = jax.tree.map(lambda column: column[kept], pool)
        return BeamState(state.space, beam, fitness[kept], is_fresh, jnp.bool(True))

    def candidate(self, state: BeamState) -> Array:
        return self._genomes(state.space, state.beam)[0]

    def _genomes(self, space: Space, points: Points) -> Array:
        own = np.array([[step or 0.0 for step in _own_steps(space)]])
        low, high = Bounds.of(space)
        unit = 1 if low is None or high is None else (high - low)[None] / 2
        return points.origins + points.steps * jnp.where(own > 0, own, self.step * unit)

    def _to_try(self, state: BeamState) -> tuple[Points, Array]:
        """Return a whole population with the points worth scoring first, and which those are."""
        genes = state.space.genes
        down_and_up = jnp.kron(jnp.eye(genes, dtype=np.int32), np.int32([[-1], [1]]))
        moves = jnp.tile(down_and_up, (self.width, 1))
        parents = np.repeat(np.arange(self.width), 2 * genes)
        origins, steps = (column[parents] for column in state.beam)
        points = Points(origins, steps + moves * state.has_started)

        genomes, beam = self._genomes(state.space, points), self._genomes(state.space, state.beam)
        is_wanted = state.is_fresh[parents] & Bounds.of(state.space).contain(genomes)
        # Leave out a point that is in the beam already, or that two of its points lead to.
        hashes = jnp.concatenate([_hashes(beam) * state.has_started, _hashes(genomes) * is_wanted])
        is_wanted &= _is_first_of_its_value(hashes)[self.width :]
        order = jnp.argsort(~is_wanted, stable=True)
        return jax.tree.map(lambda column: column[order], (points, is_wanted))


@component
class HillClimbing(BeamSearch):
    """Steepest-ascent hill climbing, which moves to the best neighbour until none is better.

    A neighbour differs by one step up or down in one gene. This is a `BeamSearch` of width 1.

    Attributes:
        step: The step size for each gene that has none of its own in the search space. With bounds,
            it is measured in units of half the gene's range.
    """

    name: ClassVar[str] = "hill_climbing"
    width: ClassVar[int] = 1  # type: ignore[misc]


def _own_steps(space: Space) -> tuple[float | None, ...]:
    return space.gene_steps if isinstance(space, Stepped) else (None,)


def _hashes(genomes: Array) -> Array:
    """Hash each genome to an odd word."""
    words = lax.bitcast_convert_type(genomes, np.uint32).reshape(len(genomes), -1)
    places = jnp.arange(words.shape[1], dtype=np.uint32)[None]
    return random.Draws(words, places).bits(places).sum(axis=1, dtype=np.uint32) | 1


def _is_first_of_its_value(values: Array) -> Array:
    order = jnp.argsort(values, stable=True)
    is_new = jnp.diff(values[order], prepend=values[order[:1]] - 1) != 0
    return jnp.zeros_like(is_new).at[order].set(is_new)
