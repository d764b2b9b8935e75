"""Selection: which ranks of a population become parents."""

from typing import Annotated, ClassVar, Protocol, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, component, static
from jaxevo.operators.precision import default_float
from jaxevo.operators.ranking import comparable_by_value, eligible_count, is_valid, top_count


@runtime_checkable
class Selection(Protocol):
    """A selection operator: a `component` that draws parents, with replacement."""

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        """Return the parents, as `count` indices into `ranked_fitness`.

        `ranked_fitness` has the shape [population], and is sorted best first. Infinity is the best
        fitness. Failed individuals come last, with minus infinity or NaN.
        """


@runtime_checkable
class LimitedReach(Protocol):
    """A selection that draws only from the best individuals, so the rest need not be stored."""

    def reach(self, population: int) -> int:
        """Return the number of top-ranked individuals that the selection can draw."""


def reach_of(selection: Selection, population: int) -> int:
    """Return how many of the best a selection can draw."""
    return selection.reach(population) if isinstance(selection, LimitedReach) else population


def select_parents(selection: Selection, key: Array, ranked_fitness: Array, count: int) -> Array:
    """Return the ranks of [2, count] parents. No failure is among them, whatever the selection."""
    ranks = jnp.asarray(selection(key, ranked_fitness, 2 * count))
    if ranks.shape != (2 * count,) or not jnp.issubdtype(ranks.dtype, jnp.integer):
        raise ValueError(
            f"{type(selection).__name__} must return integers of shape {(2 * count,)}, "
            f"not {ranks.dtype} of shape {ranks.shape}"
        )
    return ranks.reshape(2, count) % eligible_count(ranked_fitness)


def _spin_wheel(key: Array, weights: Array, count: int) -> Array:
    """Draw in proportion to weights whose zeros, if any, come last."""
    edges = jnp.cumsum(weights)
    drawn = jnp.searchsorted(edges, edges[-1] * random.uniform(key, (count,)))
    return jnp.minimum(drawn, jnp.maximum(jnp.sum(weights > 0) - 1, 0))


@component
class TruncationSelection:
    """Truncation selection: draw parents uniformly from the top fraction of the population.

    Attributes:
        fraction: The fraction of the population that breeds. It always includes at least one
            individual.

    Mühlenbein and Schlierkamp-Voosen (1993), "Predictive models for the breeder genetic algorithm".

    >>> import jax
    >>> TruncationSelection(0.25)(jax.random.key(0), jnp.array([9.0, 5, 2, 1]), 3).tolist()
    [0, 0, 0]
    """

    name: ClassVar[str] = "truncation"
    fraction: Annotated[float, Meta(gt=0, le=1)] = static(default=0.1)

    def reach(self, population: int) -> int:
        return top_count(self.fraction, population)

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        top = ranked_fitness[: self.reach(len(ranked_fitness))]
        return random.below(key, eligible_count(top), (count,))


@component
class TournamentSelection:
    """Tournament selection: each parent is the best of a few individuals drawn with replacement.

    Attributes:
        size: The number of individuals in each tournament. With 1, fitness plays no part.

    Goldberg and Deb (1991), "A comparative analysis of selection schemes used in genetic
    algorithms".
    """

    name: ClassVar[str] = "tournament"
    size: Count = 8

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        # The least of k uniform numbers has a closed form, so any size costs one draw.
        least = -jnp.expm1(jnp.log(random.uniform(key, (count,)).astype(float)) / self.size)
        eligible = eligible_count(ranked_fitness)
        return jnp.minimum((least * eligible).astype(np.int32), eligible - 1)


@component
class RouletteSelection:
    """Roulette wheel selection: draw parents with probability proportional to their fitness.

    If the lowest fitness is negative, it is first subtracted from every fitness. If any individuals
    have a fitness of plus infinity, only they are drawn.

    Holland (1975), "Adaptation in natural and artificial systems".
    """

    name: ClassVar[str] = "roulette"

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        fitness = comparable_by_value(ranked_fitness)
        is_finite = jnp.isfinite(fitness)
        values = jnp.where(is_finite, fitness, 0)
        # Scaled first, or a sum of huge values would overflow.
        limit = float(np.finfo(default_float()).max) ** 0.75
        values /= jnp.clip(abs(values).max(), 1 / limit, limit)
        weights = jnp.where(is_finite, values - jnp.minimum(values.min(), 0), 0)
        weights = jnp.where(weights[0] > 0, weights, is_finite)
        return _spin_wheel(key, jnp.where(fitness[0] == np.inf, fitness == np.inf, weights), count)


@component
class ScaledRouletteSelection:
    """Roulette wheel selection with fitness scaling, which keeps up the selection pressure.

    It favours the better individuals even when all have nearly the same fitness. An individual's
    weight is `(1 + (ratio ** 0.1 - 1) * u) ** 10`, where u is its fitness scaled to run from 0 for
    the worst to 1 for the best. If any fitness is plus infinity, every finite one has a u of 0.

    Attributes:
        ratio: How many times as often the best individual is drawn as the worst.
    """

    name: ClassVar[str] = "scaled_roulette"
    ratio: Annotated[float, Meta(ge=1, le=1e9)] = 100.0

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        fitness = comparable_by_value(ranked_fitness)
        worst = jnp.min(fitness, where=is_valid(fitness), initial=np.inf)
        above = fitness / 2 - worst / 2  # halved, or the difference could overflow
        scaled = jnp.where(above[0] > 0, above / above[0], 0)
        scaled = jnp.where(fitness == np.inf, 1, scaled)
        odds = (1 + (self.ratio**0.1 - 1) * scaled) ** 10
        return _spin_wheel(key, jnp.where(is_valid(fitness), odds, 0), count)


@component
class RankSelection:
    """Linear ranking selection: draw parents with a probability that falls linearly with rank.

    Attributes:
        pressure: How many times as often the best individual is drawn as the average one. It lies
            between 1 and 2, and with 2 the worst individual is never drawn.

    Baker (1985), "Adaptive selection methods for genetic algorithms".
    """

    name: ClassVar[str] = "rank"
    pressure: Annotated[float, Meta(ge=1, le=2)] = 2.0

    def __call__(self, key: Array, ranked_fitness: Array, count: int) -> Array:
        ranks, eligible = jnp.arange(len(ranked_fitness)), eligible_count(ranked_fitness)
        weights = self.pressure - 2 * (self.pressure - 1) * ranks / jnp.maximum(eligible - 1, 1)
        return _spin_wheel(key, jnp.where(ranks < eligible, weights, 0), count)
