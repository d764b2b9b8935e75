"""What each of JAX's operations does to arrays of separate scalars."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxevo.evaluation.fused.entries import Entries, each, entries, pick, select
from jaxevo.evaluation.fused.refusal import refusal

Rule = Callable[..., Entries]

# Mosaic GPU does these itself, to each entry.
ARITHMETIC = {
    *("add", "sub", "mul", "div", "neg", "abs", "sign", "min", "max", "clamp", "round"),
    *("and", "or", "xor", "not", "clz", "eq", "ne", "lt", "le", "gt", "ge"),
    *("square", "sqrt", "rsqrt", "exp", "exp2", "log", "sin", "cos", "tanh", "atan2", "erf"),
}
# These only move entries, to places that are known while tracing.
REARRANGEMENTS = {
    *("slice", "squeeze", "reshape", "broadcast_in_dim", "concatenate", "transpose"),
    *("pad", "rev", "split", "stack", "unstack", "tile"),
}


def _converted(value: Array, *, new_dtype: np.dtype, **_: Any) -> Array:
    """Mosaic cannot convert a number to a boolean."""
    if np.dtype(new_dtype) == np.bool and value.dtype != np.bool:
        return lax.ne(value, value.dtype.type(0))
    return lax.convert_element_type(value, new_dtype)


def _bitcast(value: Array, *, new_dtype: np.dtype) -> Array:
    """Mosaic's own bitcast from one integer type to another keeps the old one's signedness."""
    if np.dtype(new_dtype).itemsize != value.dtype.itemsize:
        raise refusal("a step bitcasts between types of different widths")
    if all(jnp.issubdtype(dtype, jnp.integer) for dtype in (value.dtype, new_dtype)):
        return lax.convert_element_type(value, new_dtype)
    return lax.bitcast_convert_type(value, new_dtype)


def _floor(value: Array) -> Array:
    nearest = jnp.round(value)
    return jnp.where(nearest > value, nearest - 1, nearest)


def _population_count(value: Array) -> Array:
    """Add up the bits in pairs, then in fours, and then in bytes."""
    bits = value.astype(f"u{value.dtype.itemsize}").astype(np.uint32)  # with no sign to extend
    bits -= (bits >> 1) & 0x55555555
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F
    return ((bits * 0x01010101) >> 24).astype(value.dtype)


def _integer_pow(value: Array, y: int) -> Array:
    power = lax.integer_pow(value, abs(y)) if abs(y) > 1 else value if y else jnp.ones_like(value)
    return 1 / power if y < 0 else power


def _rem(value: Array, divisor: Array) -> Array:
    if jnp.issubdtype(value.dtype, jnp.floating):
        raise refusal("a step takes the remainder of a float")
    return lax.rem(value, divisor)


def _shift(shift: Callable[[Array, Array], Array], value: Array, places: Array) -> Array:
    """XLA shifts every bit out when `places` is too large. Mosaic leaves that undefined."""
    most = value.dtype.type(8 * value.dtype.itemsize - 1)
    all_out = shift(shift(value, most), value.dtype.type(1))
    return select(places.astype(np.uint32) <= most.astype(np.uint32), shift(value, places), all_out)


def _entrywise(function: Callable[..., Any]) -> Rule:
    return lambda *operands, **parameters: each(
        functools.partial(function, **parameters), *operands
    )


def _select_n(which: Any, *cases: Any) -> Any:
    if which.dtype == bool:
        return select(which, cases[-1], cases[0])
    return pick(which, [entries([case], ()) for case in cases]).item()


def _along(operand: Entries, axes: Sequence[int], fold: Callable[[list[Any]], Any]) -> Entries:
    """Reduce some axes, by a function of the list of entries along them."""
    moved = np.moveaxis(operand, axes, range(-len(axes), 0))
    shape = moved.shape[: moved.ndim - len(axes)]
    return entries((fold(list(moved[(*place, ...)].flat)) for place in np.ndindex(shape)), shape)


def _reduction(combine: Callable[[Any, Any], Any]) -> Rule:
    return lambda operand, *, axes, **_: _along(
        operand, axes, functools.partial(functools.reduce, combine)
    )


def _arg_best(is_no_better: Callable[[Any, Any], Any]) -> Rule:
    """As in XLA, the first of equals wins, and NaN beats every number."""

    def place_of_best(values: list[Any], index_dtype: np.dtype) -> Any:
        best, *others = (one.astype(np.int32) if one.dtype == bool else one for one in values)
        place = index_dtype.type(0)
        for number, value in enumerate(others, 1):
            wins = ~is_no_better(value, best) & lax.eq(best, best)
            best, place = select(wins, value, best), select(wins, index_dtype.type(number), place)
        return place

    return lambda operand, *, axes, index_dtype: _along(
        operand, axes, lambda values: place_of_best(values, np.dtype(index_dtype))
    )


def _cumsum(operand: Entries, *, axis: int, reverse: bool) -> Entries:
    order = slice(None, None, -1 if reverse else 1)
    rows = [operand.take([place], axis) for place in range(operand.shape[axis])][order]
    sums = list(itertools.accumulate(rows, functools.partial(each, lax.add)))
    return np.concatenate(sums[order], axis)


def _dot_general(
    left: Entries, right: Entries, *, dimension_numbers: Any, preferred_element_type: Any, **_: Any
) -> Entries:
    contracted, (batch, _) = dimension_numbers
    if batch:
        raise refusal("a step multiplies batches of matrices")
    if (wanted := preferred_element_type) is not None:  # narrow products would overflow
        left, right = (each(lambda value: value.astype(wanted), one) for one in (left, right))
    return np.tensordot(left, right, contracted)


def _dynamic_slice(operand: Entries, *starts: Entries, slice_sizes: Sequence[int]) -> Entries:
    for axis, (start, size) in enumerate(zip(starts, slice_sizes, strict=True)):
        firsts = range(operand.shape[axis] - size + 1)
        windows = [operand.take(range(first, first + size), axis) for first in firsts]
        operand = pick(start.item(), windows)
    return operand


def _dynamic_update_slice(operand: Entries, update: Entries, *starts: Entries) -> Entries:
    result, lasts = operand.copy(), np.subtract(operand.shape, update.shape)
    places = [
        jnp.clip(start.item(), 0, int(last)) for start, last in zip(starts, lasts, strict=True)
    ]
    for corner in np.ndindex(*(lasts + 1)):
        matches = (place == at for place, at in zip(places, corner, strict=True))
        is_here = functools.reduce(lax.bitwise_and, matches)
        window = tuple(slice(at, at + size) for at, size in zip(corner, update.shape, strict=True))
        result[window] = each(functools.partial(select, is_here), update, result[window])
    return result


def _key_data(keys: Entries) -> Entries:
    return entries(itertools.chain(*keys.flat), (*keys.shape, -1))


RULES: dict[str, Rule] = {
    "convert_element_type": _entrywise(_converted),
    "bitcast_convert_type": _entrywise(_bitcast),
    "floor": _entrywise(_floor),
    "ceil": _entrywise(lambda value: -_floor(-value)),
    "is_finite": _entrywise(lambda value: jnp.abs(value) < np.inf),
    "logistic": _entrywise(lambda value, **_: 1 / (1 + jnp.exp(-value))),
    "population_count": _entrywise(_population_count),
    "integer_pow": _entrywise(_integer_pow),
    "rem": _entrywise(_rem),
    "shift_left": _entrywise(functools.partial(_shift, lax.shift_left)),
    "shift_right_logical": _entrywise(functools.partial(_shift, lax.shift_right_logical)),
    "shift_right_arithmetic": _entrywise(functools.partial(_shift, lax.shift_right_arithmetic)),
    "select_n": _entrywise(_select_n),
    "reduce_sum": _reduction(lax.add),
    "reduce_prod": _reduction(lax.mul),
    "reduce_min": _reduction(lax.min),
    "reduce_max": _reduction(lax.max),
    "reduce_and": _reduction(lax.bitwise_and),
    "reduce_or": _reduction(lax.bitwise_or),
    "reduce_xor": _reduction(lax.bitwise_xor),
    "argmax": _arg_best(lax.le),
    "argmin": _arg_best(lax.ge),
    "cumsum": _cumsum,
    "dot_general": _dot_general,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "random_wrap": lambda words, **_: _along(words, [words.ndim - 1], tuple),
    "random_unwrap": _key_data,
}
