"""The order of fitness: infinity is the best, and NaN and minus infinity mark a failure."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxevo.genomes.feasibility import is_infeasible


def is_valid(fitness: Array) -> Array:
    """Return a mask that is false where the fitness is NaN or minus infinity.

    Those values mark an individual that has failed, or was not scored.

    >>> is_valid(jnp.array([1.0, jnp.inf, -jnp.inf, jnp.nan])).tolist()
    [True, True, False, False]
    """
    return fitness > -np.inf


def comparable(fitness: Array) -> Array:
    """Return fitness in JAX's default floats, with minus infinity for every failure."""
    fitness = jnp.asarray(fitness, float)
    return jnp.where(is_valid(fitness), fitness, -np.inf)


def comparable_by_value(fitness: Array) -> Array:
    """Likewise, for a method that goes by differences, which an infeasible fitness would dwarf.

    Beside any feasible individual, the infeasible ones count as failures.
    """
    fitness = comparable(fitness)
    is_barred = is_infeasible(fitness)
    return jnp.where(is_barred & ~is_barred.all(), -np.inf, fitness)


def best_first(fitness: Array) -> Array:
    """Return the indices that sort fitness from highest to lowest.

    Failures (NaN or minus infinity) come last, and ties keep their order.

    >>> best_first(jnp.array([1.0, jnp.nan, 3.0, jnp.inf, 1.0])).tolist()
    [3, 2, 0, 4, 1]
    """
    return jnp.argsort(-comparable(fitness), stable=True)


def eligible_count(fitness: Array) -> Array:
    """Return how many of the best may breed: those that are valid, or else just the first."""
    return jnp.maximum(is_valid(fitness).sum(), 1)


def top_count(fraction: float, population: int) -> int:
    """Return how many individuals a top fraction holds: at least one."""
    return max(1, round(fraction * population))
