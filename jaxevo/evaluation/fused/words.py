"""A pytree as one row of 32-bit words."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.random import with_keys, without_keys
from jaxevo.evaluation.fused.refusal import refusal


def packed(tree: Any) -> Array:
    """Return all of a pytree's numbers as int32, bit for bit."""
    leaves = map(jnp.asarray, jax.tree.leaves(without_keys(tree)))
    return jnp.concatenate([_converted(leaf, leaf.dtype, np.int32).ravel() for leaf in leaves])


def unpacked(words: Array, like: Any) -> Any:
    """Undo `packed`, for a pytree with the shapes and types of `like`."""
    shapes, structure = jax.tree.flatten(jax.eval_shape(without_keys, like))
    ends = np.cumsum([math.prod(shape.shape) for shape in shapes])
    leaves = [
        _converted(part, shape.dtype, shape.dtype).reshape(shape.shape)
        for part, shape in zip(jnp.split(words, ends[:-1]), shapes, strict=True)
    ]
    return with_keys(jax.tree.unflatten(structure, leaves), like)


def _converted(values: Array, own: np.dtype, wanted: Any) -> Array:
    """Convert to words or from them, for a leaf whose `own` type is this."""
    if own.itemsize == 4:
        return lax.bitcast_convert_type(values, wanted)
    if own.itemsize > 4 or jnp.issubdtype(own, jnp.floating):
        raise refusal(f"the game or its policy holds {own} numbers")
    return values.astype(wanted)
