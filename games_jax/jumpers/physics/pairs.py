"""Pairs of bodies, and whether their bounding boxes meet."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.indexing import take
from games_jax.jumpers.physics.bodies import Bodies, Shapes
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


def pair_of(lower: Any, higher: Any) -> Any:
    """Pack two bodies' rows in a word."""
    return (higher << _INDEX_BITS) | lower


def unpacked(pair: Array) -> tuple[Array, Array]:
    """Return a pair's lower and higher body."""
    return pair & (2**_INDEX_BITS - 1), pair >> _INDEX_BITS


class BoundingBoxes(NamedTuple):
    """Centres and half sizes. A body that does not exist has a box that meets no other."""

    x: Array
    y: Array
    reach_x: Array
    reach_y: Array

    @staticmethod
    def of(shapes: Shapes, bodies: Bodies) -> "BoundingBoxes":
        """Return each body's."""
        cosine, sine, pad = abs(bodies.cosine), abs(bodies.sine), shapes.radius + TOUCHING / 2
        reach_x = cosine * shapes.half_width + sine * shapes.half_height + pad
        reach_y = sine * shapes.half_width + cosine * shapes.half_height + pad
        return BoundingBoxes(
            bodies.x, bodies.y, jnp.where(bodies.exists, reach_x, -np.inf), reach_y
        )

    def meets(self, other: "BoundingBoxes") -> Array:
        """Tell whether two bodies are near each other."""
        meets_across = abs(other.x - self.x) <= other.reach_x + self.reach_x
        return meets_across & (abs(other.y - self.y) <= other.reach_y + self.reach_y)


def disturbs(shapes: Shapes, is_still: Array, pair: Array) -> Array:
    """Tell whether a near pair has a sleeper to wake: one of two movable bodies is still."""
    lower, higher = unpacked(pair)
    return (take(is_still, lower) != take(is_still, higher)) & (lower >= shapes.first_moving)
