"""Read and write entries of small arrays, in the form that is fastest alone and in a batch."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap

from games_jax.native import default_platform

Tree = TypeVar("Tree")

_ROW = 16


def take(array: Array | np.ndarray, index: Array) -> Array:
    """Return `array[index]`. An index that is negative or too large reads the last entry."""
    return lax.dynamic_index_in_dim(array, index.astype(np.uint32), keepdims=False)


def take_among_few(vector: Array | np.ndarray, index: Array) -> Array:
    """As `take`, for a short vector. A GPU compares with each place, which needs no new kernel."""
    if default_platform() == "cpu":
        return take(vector, index)
    *others, taken = jnp.asarray(vector)
    for place, other in enumerate(others):
        taken = lax.select(index == place, other, taken)
    return taken


def put(arrays: Tree, index: Array, values: Any) -> Tree:
    """Set entry `index` of every array in a pytree. The index must be in range."""
    index = index.astype(np.uint32)
    return jax.tree.map(
        lambda array, value: lax.dynamic_update_index_in_dim(array, value, index, 0), arrays, values
    )


def where(rows: Array, chosen: Tree, otherwise: Tree) -> Tree:
    """Choose between two pytrees of arrays, row by row."""

    def choose(a: Array, b: Array) -> Array:
        return lax.select(lax.broadcast_in_dim(rows, a.shape, range(rows.ndim)), a, b)

    return jax.tree.map(choose, chosen, otherwise)


@custom_vmap
def toggle(words: Array, index: Array, mask: Array) -> Array:
    """Flip the bits of `mask` in `words[index]`. The index must be in range."""
    return put(words, index, take(words, index) ^ mask)


@toggle.def_vmap
def _toggle_batch(
    lanes: int, batched: list[bool], words: Array, index: Array, mask: Array
) -> tuple[Array, bool]:
    # A batched update would be a scatter: a GPU kernel each. Masks fuse into one kernel.
    words, index, mask = (
        value if is_batched else lax.broadcast(value, (lanes,))
        for value, is_batched in zip((words, index, mask), batched, strict=True)
    )
    places = lax.broadcasted_iota(index.dtype, words.shape, words.ndim - 1)
    return words ^ jnp.where(places == index[..., None], mask[..., None], 0), True


def reduced(reduction: Callable[..., Array], values: Array, nothing: Any = 0) -> Array:
    """Reduce the last axis, padded with `nothing`. XLA sums over more than 32 by a slow route."""
    spare = [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % _ROW)]
    padded = jnp.pad(values, spare, constant_values=nothing)
    return reduction(padded.reshape(*values.shape[:-1], -1, _ROW), axis=(-2, -1))
