"""Finding the pairs of bodies whose bounding boxes meet."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import put
from games_jax.jumpers.physics.bodies import Bodies, Shapes, row
from games_jax.jumpers.physics.collision import TOUCHING

_INDEX_BITS = 16


class Pairs(NamedTuple):
    """A rising list of pairs, each packed in a word. `length` may exceed the room for them."""

    packed: Array
    length: Array

    @staticmethod
    def none(slots: int) -> "Pairs":
        """Return room for so many."""
        return Pairs(jnp.zeros(slots, np.uint32), jnp.uint32(0))

    @property
    def listed(self) -> Array:
        """How many there was room for."""
        return jnp.minimum(self.length, len(self.packed))


def unpacked(pair: Array) -> tuple[Array, Array]:
    """Return a pair's lower and higher body."""
    return pair & (2**_INDEX_BITS - 1), pair >> _INDEX_BITS


def near_pairs(shapes: Shapes, bodies: Bodies, first: Array) -> Pairs:
    """List the near pairs whose higher body is `first` or later."""
    cosine, sine, pad = abs(bodies.cosine), abs(bodies.sine), shapes.radius + TOUCHING / 2
    reach_x = cosine * shapes.half_width + sine * shapes.half_height + pad
    reach_y = sine * shapes.half_width + cosine * shapes.half_height + pad
    bounds = lax.optimization_barrier(
        (bodies.x, bodies.y, jnp.where(bodies.exists, reach_x, -np.inf), reach_y)
    )

    def with_lower_bodies(higher: Array, pairs: Pairs) -> Pairs:
        x, y, reach_x, reach_y = row(bounds, higher)

        def note(lower: Array, pairs: Pairs) -> Pairs:
            other_x, other_y, other_reach_x, other_reach_y = row(bounds, lower)
            is_near = abs(other_x - x) <= other_reach_x + reach_x
            is_near &= abs(other_y - y) <= other_reach_y + reach_y
            # Always written, and kept only by moving on, so that there is no branch to miss.
            packed = put(pairs.packed, pairs.length, (higher << _INDEX_BITS) | lower)
            return Pairs(packed, pairs.length + is_near)

        return lax.fori_loop(np.uint32(0), higher, note, pairs)

    everyone = np.uint32(len(bodies.x))
    slots = math.comb(len(bodies.x), 2) + 1  # tilted boards can all be near each other
    return lax.fori_loop(first.astype(np.uint32), everyone, with_lower_bodies, Pairs.none(slots))
