"""Pareto dominance, fronts and crowding. Every objective here is one to maximise."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import put, take
from games_jax.native import call_natively


def dominates(first: Iterable[Any], second: Iterable[Any]) -> Any:
    """Tell whether the first is at least as good in every objective, and better in one.

    Each argument has an entry for each objective. That is a number, or an array of NumPy's or of
    JAX's, to compare many points at once.

    >>> dominates((2, 2), (2, 1)), dominates((2, 2), (2, 2)), dominates((2, 2), (1, 3))
    (True, False, False)
    """
    is_no_worse, is_better = True, False
    for ours, theirs in zip(first, second, strict=True):
        is_no_worse = is_no_worse & (ours >= theirs)
        is_better = is_better | (ours > theirs)
    return is_no_worse & is_better


def fronts(objectives: Array) -> Array:
    """Non-dominated sorting: number the front of each of [points, objectives], from 0.

    Nobody dominates the points of front 0, and only those dominate the points of front 1.

    >>> fronts(jnp.array([[1, 4], [2, 2], [1, 1], [0, 4]])).tolist()
    [0, 0, 1, 1]
    """
    order = jnp.lexsort(-objectives.T)  # whoever dominates a row then comes before it
    columns = list(objectives[order].T)
    numbers = call_natively(_swept, *columns) if len(columns) == 2 else _compared(columns)
    return jnp.zeros_like(numbers).at[order].set(numbers)


def _compared(columns: list[Array]) -> Array:
    def number(row: Array, numbers: Array) -> Array:
        is_above = dominates(columns, [take(values, row) for values in columns])
        return put(numbers, row, jnp.where(is_above, numbers + 1, 0).max())

    return lax.fori_loop(0, len(columns[0]), number, jnp.zeros(len(columns[0]), np.int32))


def _swept(primary: Array, secondary: Array) -> Array:
    """With two objectives, a front dominates a point if its latest member does (Jensen, 2003)."""

    def place(carry: tuple[Array, Array], row: Array) -> tuple[tuple[Array, Array], Array]:
        latest, count = carry
        own = take(primary, row), take(secondary, row)

        def halve(ends: tuple[Array, Array]) -> tuple[Array, Array]:
            middle = (ends[0] + ends[1]) >> 1
            member = take(latest, middle)
            is_above = dominates((take(primary, member), take(secondary, member)), own)
            return jnp.where(is_above, middle + 1, ends[0]), jnp.where(is_above, ends[1], middle)

        front, _ = lax.while_loop(lambda ends: ends[0] < ends[1], halve, (jnp.int32(0), count))
        return (put(latest, front, row), jnp.maximum(count, front + 1)), front

    rows = jnp.arange(len(primary), dtype=np.int32)
    return lax.scan(place, (jnp.zeros_like(rows), jnp.int32(0)), rows)[1]


def crowding_distance(objectives: Array, front: Array) -> Array:
    """Return how far apart each point's two neighbours in its front are, summed over objectives.

    Each gap is a share of that front's own extent, and the ends of a front are infinitely far from
    a crowd. An objective in which the whole front is equal adds nothing.

    Args:
        objectives: [points, objectives].
        front: [points]. Each point's front, from 0 to the number of points.

    >>> objectives = jnp.array([[0.0, 4], [1, 3], [4, 0], [-90, -90]])
    >>> crowding_distance(objectives, fronts(objectives)).tolist()
    [inf, 2.0, inf, 0.0]
    """
    distance = jnp.zeros(len(front), float)
    for values in jnp.asarray(objectives, float).T / 2:  # halved, or a gap could overflow
        order = jnp.lexsort((values, front))
        ranked, numbers = values[order], front[order]
        highest = jax.ops.segment_max(values, front, len(front) + 1)[numbers]
        lowest = jax.ops.segment_min(values, front, len(front) + 1)[numbers]
        ranked, numbers = jnp.pad(ranked, 1), jnp.pad(numbers, 1, constant_values=-1)
        gaps = jnp.nan_to_num((ranked[2:] - ranked[:-2]) / (highest - lowest))
        gaps = jnp.where(numbers[2:] == numbers[:-2], gaps, np.inf)
        distance = distance.at[order].add(jnp.where(highest > lowest, gaps, 0))
    return distance
