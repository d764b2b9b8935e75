"""Faster forms, with the same results, of what XLA compiles poorly for a CPU.

Games that are written in plain JAX draw from `jax.random`, sort a few things, and paint a picture
of the board with `.at[...].set`. A sort, or a write to several places, would keep the whole game
out of the native loop.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import core

from games_jax.mergeable import SCATTERS
from games_jax.native import default_platform, equations_of
from jaxevo.evaluation import threefry
from jaxevo.evaluation.interpreting import bind, dtype_of, interpret, shape_of

_SMALLEST_PICTURE = 64
# These two are written out term by term, so each term adds to the time of compiling.
_MOST_WRITES = 64
_LONGEST_SORT = 32


def in_cpu_forms(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return `function(*arguments)`, for pytrees of arrays. Loops and branches are not entered."""
    if default_platform() != "cpu":
        return function(*arguments)
    jitted = jax.jit(function, inline=True)
    traced = jitted.trace(*arguments)
    if not any(map(_has_form, equations_of(traced.jaxpr.jaxpr))):
        return jitted(*arguments)
    apply = functools.partial(_apply, pictures=[])
    results = interpret(traced.lojax.jaxpr, jax.tree.leaves(arguments), apply, lambda own, _: own)
    return jax.tree.unflatten(jax.tree.structure(traced.out_info), results)


def _has_form(equation: core.JaxprEqn) -> bool:
    return threefry.is_draw(equation) or _is_short_sort(equation) or _is_scatter(equation)


def _apply(equation: core.JaxprEqn, operands: list[Array], pictures: list[Array]) -> list[Array]:
    """`pictures` gathers the large arrays that the function makes blank, and then writes to."""
    if threefry.is_draw(equation):
        return [threefry.drawn(equation, *operands)]
    if _is_short_sort(equation):
        return _sorted(operands, equation.params["dimension"], equation.params["num_keys"])
    if _is_scatter(equation):
        array = _scattered(equation, *operands)
        if any(operands[0] is picture for picture in pictures):
            array = _stored_flat(array)
            pictures.append(array)
        return [array]
    results = bind(equation, *operands)
    if equation.primitive.name == "broadcast_in_dim" and results[0].size >= _SMALLEST_PICTURE:
        pictures.append(results[0])
    return results


def _is_scatter(equation: core.JaxprEqn) -> bool:
    return equation.primitive.name in SCATTERS


def _scattered(equation: core.JaxprEqn, array: Array, indices: Array, updates: Array) -> Array:
    if jnp.ndim(indices) > 1:
        numbers = equation.params["dimension_numbers"]
        # Without the barrier, a product and the sum that it is added to would be rounded as one.
        # JAX 0.10 does so all the same.
        stored = lax.optimization_barrier(updates)
        if (written := written_in_turn(equation, numbers, array, indices, stored)) is not None:
            return written[0]
    return bind(equation, array, indices, updates)[0]


def _stored_flat(picture: Array) -> Array:
    """Make XLA store a picture before anything reads it, as one row.

    Otherwise it does the last write inside the reader's loop, which then goes a pixel at a time.
    """
    row = lax.optimization_barrier(picture).ravel()
    return lax.optimization_barrier(row).reshape(picture.shape)


def written_in_turn(
    equation: core.JaxprEqn,
    numbers: lax.ScatterDimensionNumbers,
    array: Array,
    indices: Array,
    updates: Array,
) -> list[Array] | None:
    """Scatter to one place at a time, as a native function must. None means there are too many."""
    if numbers.operand_batching_dims or math.prod(indices.shape[:-1]) > _MOST_WRITES:
        return None
    windows = numbers.update_window_dims
    updates = jnp.moveaxis(updates, windows, range(-len(windows), 0))
    numbers = numbers._replace(update_window_dims=tuple(range(len(windows))))
    for place in np.ndindex(indices.shape[:-1]):
        (array,) = bind(equation, array, indices[place], updates[place], dimension_numbers=numbers)
    return [array]


def _is_short_sort(equation: core.JaxprEqn) -> bool:
    if equation.primitive.name != "sort":
        return False
    shape = shape_of(equation.invars[0])
    is_real = not any(jnp.issubdtype(dtype_of(one), jnp.complexfloating) for one in equation.invars)
    return is_real and 0 < math.prod(shape) <= _LONGEST_SORT


def _sorted(operands: Sequence[Array], axis: int, keys: int) -> list[Array]:
    """Count the entries that go before each. As in `lax.sort`, ties keep their order."""
    rows = lax.optimization_barrier([jnp.moveaxis(operand, axis, -1) for operand in operands])
    length = rows[0].shape[-1]
    numbers = lax.broadcasted_iota(np.int32, rows[0].shape, rows[0].ndim - 1)

    def goes_before(other: int) -> Array:
        is_before = other < numbers
        for own in reversed(rows[:keys]):
            key = own[..., other : other + 1]
            is_before = _is_less(key, own) | (is_before & ~_is_less(own, key))
        return is_before.astype(np.int32)

    places = lax.optimization_barrier(functools.reduce(lax.add, map(goes_before, range(length))))
    sources = jnp.zeros_like(numbers)
    for source in range(1, length):
        sources = jnp.where(places[..., source : source + 1] == numbers, source, sources)
    sources = lax.optimization_barrier(sources)
    taken = (jnp.take_along_axis(row, sources, axis=-1, mode="clip") for row in rows)
    return [jnp.moveaxis(row, -1, axis) for row in taken]


def _is_less(left: Array, right: Array) -> Array:
    return (left < right) | (jnp.isnan(right) & ~jnp.isnan(left))
