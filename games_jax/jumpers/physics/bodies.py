"""Tables with a row for each body. Fixed bodies come first, then boxes, then circles."""

from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.indexing import take
from games_jax.native import cpu_barrier

Table = TypeVar("Table")


class Shapes(NamedTuple):
    """What never changes, as NumPy arrays. A circle is a box of no size, with a radius."""

    half_width: Any
    half_height: Any
    radius: Any
    inverse_mass: Any  # 0 for a fixed body
    inverse_inertia: Any
    friction: Any
    restitution: Any
    strength: Any  # the hardest blow that it survives, in newton seconds

    @property
    def first_moving(self) -> int:
        """The number of fixed bodies."""
        return int(np.sum(self.inverse_mass == 0))

    @property
    def first_circle(self) -> int:
        """The number of boxes, fixed or not."""
        return int(np.sum(self.radius == 0))

    @property
    def can_break(self) -> bool:
        """Whether any body has a strength."""
        return bool(np.isfinite(self.strength).any())


class Velocities(NamedTuple):
    """Metres and radians a second."""

    x: Array
    y: Array
    spin: Array


class Bodies(NamedTuple):
    """Where each body is, and how it moves. Its angle is kept as a cosine and a sine."""

    x: Array
    y: Array
    cosine: Array
    sine: Array
    velocity: Velocities
    exists: Array

    def moved(self, velocity: Velocities, seconds: Array) -> "Bodies":
        """Return the bodies after moving at `velocity` for a while."""
        # From the tangent of half the turn, which needs no sine and vectorises.
        half = 0.5 * seconds * velocity.spin
        tangent = half * (1 + half * half * (1 / 3))
        along, across = 1 - tangent * tangent, 2 * tangent
        cosine, sine = cpu_barrier(
            (self.cosine * along - self.sine * across, self.sine * along + self.cosine * across)
        )
        shrink = 1 / jnp.sqrt(cosine * cosine + sine * sine)
        return self._replace(
            x=self.x + seconds * velocity.x,
            y=self.y + seconds * velocity.y,
            cosine=cosine * shrink,
            sine=sine * shrink,
        )


def row(table: Table, index: Array) -> Table:
    """Return one row of every column."""
    return jax.tree.map(lambda column: take(column, index), table)
