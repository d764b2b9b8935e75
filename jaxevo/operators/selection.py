"""Selection: which ranks of a population become parents."""

from typing import Annotated, ClassVar, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, component, static


def best_first(fitness: Array) -> Array:
    """Return indices from the highest fitness down. Non-finite values are last; ties keep order.

    >>> best_first(jnp.array([1.0, jnp.nan, 3.0, jnp.inf, 1.0])).tolist()
    [2, 0, 4, 1, 3]
    """
    return jnp.argsort(jnp.where(jnp.isfinite(fitness), -fitness, np.inf), stable=True)


def top_count(fraction: float, population: int) -> int:
    """Return how many individuals a top fraction holds: at least one."""
    return max(1, round(fraction * population))


class Selection(Protocol):
    """Draws parents with replacement. It never draws a non-finite fitness while others exist."""

    def reach(self, population: int) -> int:
        """How many of the best it can draw. The others' genomes need not be kept."""

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        """Return `count` indices into `ranked_fitness`, which is in `best_first` order."""


def _eligible(ranked_fitness: Array) -> Array:
    return jnp.maximum(jnp.isfinite(ranked_fitness).sum(), 1)


def _spin_wheel(key: Array, weights: Array, count: int) -> Array:
    """Draw in proportion to weights whose zeros, if any, come last."""
    edges = jnp.cumsum(weights)
    drawn = jnp.searchsorted(edges, edges[-1] * random.uniform(key, (count,)))
    return jnp.minimum(drawn, jnp.maximum(jnp.sum(weights > 0) - 1, 0))


@component
class TruncationSelection:
    """Draw uniformly from the top `fraction`."""

    name: ClassVar[str] = "truncation"
    fraction: Annotated[float, Meta(gt=0, le=1)] = static(default=0.1)

    def reach(self, population: int) -> int:
        return top_count(self.fraction, population)

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        top = ranked_fitness[: self.reach(len(ranked_fitness))]
        return random.below(key, _eligible(top), (count,))


class _ReachesEveryone:
    def reach(self, population: int) -> int:
        return population


@component
class TournamentSelection(_ReachesEveryone):
    """Take the best of `size` individuals drawn with replacement."""

    name: ClassVar[str] = "tournament"
    size: Count = 8

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        # The least of k uniform numbers has a closed form, so any size costs one draw.
        least = -jnp.expm1(jnp.log(random.uniform(key, (count,))) / self.size)
        eligible = _eligible(ranked_fitness)
        return jnp.minimum((least * eligible).astype(np.int32), eligible - 1)


@component
class RouletteSelection(_ReachesEveryone):
    """Draw in proportion to fitness, counted from the worst when that is below zero."""

    name: ClassVar[str] = "roulette"

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        finite = jnp.isfinite(ranked_fitness)
        # Scaled first, or a sum of huge values would overflow.
        values = jnp.where(finite, ranked_fitness, 0)
        values /= jnp.clip(abs(values).max(), 1e-30, 1e30)
        weights = jnp.where(finite, values - jnp.minimum(values.min(), 0), 0)
        return _spin_wheel(key, jnp.where(weights[0] > 0, weights, finite), count)


@component
class ScaledRouletteSelection(_ReachesEveryone):
    """Draw with odds from 1 for the worst to `ratio` for the best, along a curve of fitness.

    Unlike plain roulette, it tells individuals apart when all have much the same fitness.
    """

    name: ClassVar[str] = "scaled_roulette"
    ratio: Annotated[float, Meta(ge=1, le=1e9)] = 100.0

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        finite = jnp.isfinite(ranked_fitness)
        above = ranked_fitness / 2 - jnp.min(ranked_fitness, where=finite, initial=np.inf) / 2
        place = jnp.where(above[0] > 0, above / above[0], 0)
        return _spin_wheel(
            key, jnp.where(finite, (1 + (self.ratio**0.1 - 1) * place) ** 10, 0), count
        )


@component
class RankSelection(_ReachesEveryone):
    """Draw with odds that fall linearly with rank; the best has `pressure` times the average."""

    name: ClassVar[str] = "rank"
    pressure: Annotated[float, Meta(ge=1, le=2)] = 2.0

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        ranks, eligible = jnp.arange(len(ranked_fitness)), _eligible(ranked_fitness)
        weights = self.pressure - 2 * (self.pressure - 1) * ranks / jnp.maximum(eligible - 1, 1)
        return _spin_wheel(key, jnp.where(ranks < eligible, weights, 0), count)


SELECTIONS: dict[str, type] = {
    kind.name: kind
    for kind in (
        TruncationSelection,
        TournamentSelection,
        RouletteSelection,
        ScaledRouletteSelection,
        RankSelection,
    )
}
