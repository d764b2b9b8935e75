"""What the evolution strategies share: where they start, their noise and their ranks."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import random
from games_jax.native import cpu_barrier
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.operators import best_first

SIGMA_RANGE = (1e-12, 1e12)  # whose squares still fit in float32
_DRAWS_FOR_SPREAD = 16


class Start(NamedTuple):
    """A first mean, and how widely the space's own random genomes lie, in unit coordinates."""

    mean: Array
    spread: Array

    @staticmethod
    def of(key: Array, space: Space, start: Array | None) -> "Start":
        """Start at a random genome, unless one is given."""
        bounds = Bounds.of(space)
        drawn = bounds.to_unit(random_genomes(key, space, _DRAWS_FOR_SPREAD))
        mean = drawn[0] if start is None else bounds.to_unit(jnp.asarray(start, np.float32))
        return Start(mean, jnp.sqrt(drawn.var(axis=0, ddof=1).mean()))


class Strategy:
    """A search around `state.mean`, which is its candidate."""

    sums_over_genomes: ClassVar[bool] = True

    def population_for(self, space: Space, population: int) -> int:
        return max(population, 2)

    def candidate(self, state: Any) -> Array:
        return Bounds.of(state.space).from_unit(state.mean)


def mirrored_noise(key: Array, count: int, genes: int) -> Array:
    """Draw normal rows, of which the second half are the first half's opposites."""
    half = cpu_barrier(random.normal(key, (1, (count + 1) // 2, genes)))
    # A concatenation would compile to scalar code.
    return (half * np.array([1, -1], np.float32)[:, None, None]).reshape(-1, genes)[:count]


def by_rank(fitness: Array, utilities: Any) -> Array:
    """Give each individual the utility of its rank, best first. Equals share their utilities."""
    order = best_first(fitness)
    ranked = jnp.where(jnp.isfinite(fitness), fitness, -np.inf)[order]
    groups = jnp.cumsum(jnp.pad(ranked[1:] != ranked[:-1], (1, 0)))
    totals, sizes = (jnp.zeros(len(order)).at[groups].add(each) for each in (utilities, 1.0))
    return jnp.zeros(len(order)).at[order].set(totals[groups] / sizes[groups])


def centred_ranks(fitness: Array) -> Array:
    """Return utilities that fall evenly from 1 to -1, over the count."""
    return by_rank(fitness, np.linspace(1, -1, len(fitness), dtype=np.float32) / len(fitness))


def steps_from(state: Any, genomes: Array) -> Array:
    """Return each genome's offset from the mean, in unit coordinates."""
    return Bounds.of(state.space).to_unit(genomes) - state.mean[None]


def weighted_sum(weights: Array, rows: Array) -> Array:
    """Add up rows, in full float32 on any device."""
    return jnp.matmul(weights, rows, precision="highest")
