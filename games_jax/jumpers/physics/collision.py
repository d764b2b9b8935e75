"""Where two bodies touch. Everything here is a scalar."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.jumpers.physics.bodies import Bodies, Shapes
from games_jax.native import cpu_barrier

TOUCHING = 0.001  # metres
_SAME_FACE_BONUS = 0.0005  # keeps two parallel faces from trading roles at every step
APART = 1.0  # a gap at which nothing touches


class Manifold(NamedTuple):
    """Two points on a shared normal, which points from the first body to the second.

    The tangent is the normal turned a quarter anticlockwise. Places are measured along the two,
    from the first body's centre. A gap is negative where the bodies overlap.
    """

    normal_x: Array
    normal_y: Array
    depth: Array  # of both points, along the normal
    side_1: Array  # along the tangent, the lesser first
    side_2: Array
    gap_1: Array
    gap_2: Array

    @property
    def gap(self) -> Array:
        """The lesser of the two gaps."""
        return jnp.minimum(self.gap_1, self.gap_2)


def collide(first: Bodies, second: Bodies, first_shape: Shapes, second_shape: Shapes) -> Manifold:
    """Compare two bodies. If either is a circle, the second is."""
    arguments = first, second, first_shape, second_shape
    return lax.cond(second_shape.radius > 0, _with_circle, _boxes, *arguments)


def _in_frame(cosine: Array, sine: Array, x: Array, y: Array) -> tuple[Array, Array]:
    return cosine * x + sine * y, cosine * y - sine * x


def _sign(value: Array) -> Array:
    return jnp.where(value < 0, np.float32(-1), np.float32(1))


def _with_circle(box: Bodies, circle: Bodies, shape: Shapes, circle_shape: Shapes) -> Manifold:
    dx, dy = circle.x - box.x, circle.y - box.y
    x, y = _in_frame(box.cosine, box.sine, dx, dy)
    out_x, out_y = abs(x) - shape.half_width, abs(y) - shape.half_height
    # A centre inside the box leaves by the nearest face.
    inside = jnp.minimum(jnp.maximum(out_x, out_y), 0)
    is_inside = jnp.maximum(out_x, out_y) < 1e-9
    away_x = jnp.where(is_inside, out_x > out_y, jnp.maximum(out_x, 0))
    away_y = jnp.where(is_inside, out_x <= out_y, jnp.maximum(out_y, 0))
    length = jnp.sqrt(away_x * away_x + away_y * away_y)
    away_x, away_y = cpu_barrier((_sign(x) * away_x, _sign(y) * away_y))
    normal_x, normal_y = (v / length for v in _in_frame(box.cosine, -box.sine, away_x, away_y))
    gap = jnp.where(is_inside, inside, length) - shape.radius - circle_shape.radius
    depth, side = _in_frame(normal_x, normal_y, dx, dy)
    depth -= circle_shape.radius + gap / 2
    return Manifold(normal_x, normal_y, depth, side, side, gap, jnp.float32(APART))


class _Face(NamedTuple):
    """The face of one box that the other has entered least."""

    gap: Array
    normal_x: Array
    normal_y: Array
    height: Array  # above its box's centre
    half_length: Array


def _nearest_face(box: Bodies, other: Bodies, shape: Shapes, other_shape: Shapes) -> _Face:
    x, y = _in_frame(box.cosine, box.sine, other.x - box.x, other.y - box.y)
    cosine, sine = map(abs, _in_frame(box.cosine, box.sine, other.cosine, other.sine))
    width, height = other_shape.half_width, other_shape.half_height
    gap_x = abs(x) - shape.half_width - (cosine * width + sine * height)
    gap_y = abs(y) - shape.half_height - (sine * width + cosine * height)
    right, up = _sign(x), _sign(y)
    return _either(
        gap_x > gap_y,
        _Face(gap_x, right * box.cosine, right * box.sine, shape.half_width, shape.half_height),
        _Face(gap_y, -up * box.sine, up * box.cosine, shape.half_height, shape.half_width),
    )


def _boxes(first: Bodies, second: Bodies, first_shape: Shapes, second_shape: Shapes) -> Manifold:
    ours = _nearest_face(first, second, first_shape, second_shape)
    theirs = _nearest_face(second, first, second_shape, first_shape)
    is_ours = cpu_barrier(ours.gap + _SAME_FACE_BONUS >= theirs.gap)
    face, box, shape, way = cpu_barrier(
        _either(is_ours, (ours, second, second_shape, 1.0), (theirs, first, first_shape, -1.0))
    )
    # From here on, in the frame of the face: how far the other box is out, and along.
    out, along = _in_frame(face.normal_x, face.normal_y, second.x - first.x, second.y - first.y)
    out, along = way * out, way * along
    cosine, sine = _in_frame(face.normal_x, face.normal_y, box.cosine, box.sine)
    # Its edge that faces us most squarely: the axis across it, and its two half sizes.
    cosine, sine, half_across, half_length = cpu_barrier(
        _either(
            abs(cosine) > abs(sine),
            (cosine, sine, shape.half_width, shape.half_height),
            (-sine, cosine, shape.half_height, shape.half_width),
        )
    )
    middle = along - _sign(cosine) * sine * half_across
    middle_gap = out - abs(cosine) * half_across - face.height
    reach, slope = abs(cosine) * half_length, -sine / cosine
    low = jnp.maximum(middle - reach, -face.half_length)
    high = jnp.minimum(middle + reach, face.half_length)
    misses = jnp.where(low > high, APART, 0)
    low_gap, high_gap = (middle_gap + slope * (end - middle) + misses for end in (low, high))
    depth = face.height + jnp.minimum(low_gap, high_gap) / 2
    return Manifold(
        way * face.normal_x,
        way * face.normal_y,
        *_either(
            is_ours,
            (depth, low, high, low_gap, high_gap),
            (out - depth, along - high, along - low, high_gap, low_gap),
        ),
    )


def _either(condition: Array, chosen: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)
