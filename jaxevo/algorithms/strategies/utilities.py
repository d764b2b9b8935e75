"""Fitness shaping: a strategy weighs its samples by their ranks, whatever the scale of fitness."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.operators.ranking import best_first, comparable


def shared_by_rank(fitness: Array, utilities: np.ndarray) -> Array:
    """Give each individual the utility of its rank, best first. Equals share their utilities."""
    order, starts_group = _ranked(fitness)
    groups = jnp.cumsum(starts_group) - 1
    zeros = jnp.zeros(len(order), float)
    totals, sizes = zeros.at[groups].add(jnp.asarray(utilities, float)), zeros.at[groups].add(1)
    return zeros.at[order].set(totals[groups] / sizes[groups])


def centred_ranks(fitness: Array) -> Array:
    """Return utilities that fall evenly from 1 to -1, over the count. Equals share theirs.

    On a plateau they are exactly zero. Adam would blow a rounding error up to a whole step.

    >>> centred_ranks(jnp.array([5.0, 0.0])).tolist(), centred_ranks(jnp.ones(3)).tolist()
    ([0.5, -0.5], [0.0, 0.0, 0.0])
    """
    order, starts_group = _ranked(fitness)
    count, ranks = len(order), jnp.arange(len(order))
    better = lax.cummax(jnp.where(starts_group, ranks, 0))
    worse = lax.cummax(jnp.where(jnp.roll(starts_group, -1)[::-1], ranks, 0))[::-1]
    utilities = (worse - better).astype(float) / float(count * (count - 1))
    return jnp.zeros(count, float).at[order].set(utilities)


def _ranked(fitness: Array) -> tuple[Array, Array]:
    """Return the order from the best down, and whether each in it is worse than the one before."""
    order = best_first(fitness)
    ranked = comparable(fitness)[order]
    return order, jnp.pad(ranked[1:] != ranked[:-1], (1, 0), constant_values=True)
