"""Faster forms, with the same results, of what XLA compiles poorly for a CPU.

Games that are written in plain JAX draw from `jax.random`, sort a few things, and paint a picture
of the board with `.at[...].set`. A sort, or a write to several places, would keep the whole game
out of the native loop.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import core

from games_jax.mergeable import SCATTERS, SMALLEST_LIBRARY_REDUCTION
from games_jax.native import equations_of
from jaxevo.evaluation import threefry
from jaxevo.evaluation.interpreting import bind, dtype_of, interpret, shape_of

_SMALLEST_PICTURE, _MOST_WRITES = 64, 64


def in_cpu_forms(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return `function(*arguments)`, for pytrees of arrays. Loops and branches are not entered."""
    jitted = jax.jit(function, inline=True)
    traced = jitted.trace(*arguments)
    if not any(map(_has_form, equations_of(traced.jaxpr.jaxpr))):
        return jitted(*arguments)
    results = interpret(traced.lojax.jaxpr, jax.tree.leaves(arguments), _apply, lambda array: array)
    return jax.tree.unflatten(jax.tree.structure(traced.out_info), results)


def _has_form(equation: core.JaxprEqn) -> bool:
    return threefry.is_draw(equation) or _is_short_sort(equation) or _is_scatter(equation)


def _apply(equation: core.JaxprEqn, operands: list[Array]) -> list[Array]:
    if threefry.is_draw(equation):
        return [threefry.drawn(equation, *operands)]
    if _is_short_sort(equation):
        return _sorted(operands, equation.params["dimension"], equation.params["num_keys"])
    if _is_scatter(equation):
        written = written_in_turn(equation, equation.params["dimension_numbers"], *operands)
        (array,) = written or bind(equation, *operands)
        return [_stored(array) if array.size >= _SMALLEST_PICTURE else array]
    return bind(equation, *operands)


def _is_scatter(equation: core.JaxprEqn) -> bool:
    return equation.primitive.name in SCATTERS


def _stored(picture: Array) -> Array:
    """Have readers take a picture as one row. Or they would test each pixel for the last write."""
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
    comparisons = math.prod(shape) * shape[equation.params["dimension"]]
    is_real = not any(
        jnp.issubdtype(dtype_of(atom), jnp.complexfloating) for atom in equation.invars
    )
    return is_real and 0 < comparisons < SMALLEST_LIBRARY_REDUCTION


def _sorted(operands: Sequence[Array], axis: int, keys: int) -> list[Array]:
    """Count the entries that go before each. As in `lax.sort`, ties keep their order."""
    rows = [jnp.moveaxis(operand, axis, -1) for operand in operands]
    square = (*rows[0].shape, rows[0].shape[-1])
    down, across = (lax.broadcasted_iota(np.int32, square, len(square) - back) for back in (2, 1))
    goes_before = across < down
    for key in reversed(rows[:keys]):
        own, other = key[..., :, None], key[..., None, :]
        goes_before = _is_less(other, own) | (goes_before & ~_is_less(own, other))
    places = lax.optimization_barrier(goes_before.sum(axis=-1, dtype=np.int32))
    sources = jnp.where(places[..., None, :] == down, across, 0).sum(axis=-1, dtype=np.int32)
    sources = lax.optimization_barrier(sources)
    taken = (jnp.take_along_axis(row, sources, axis=-1, mode="clip") for row in rows)
    return [jnp.moveaxis(row, -1, axis) for row in taken]


def _is_less(left: Array, right: Array) -> Array:
    return (left < right) | (jnp.isnan(right) & ~jnp.isnan(left))
