"""One contact: the impulses that keep its two bodies apart, and what they do to them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities
from games_jax.jumpers.physics.collision import TOUCHING, Manifold
from games_jax.native import cpu_barrier

_WORST_CONDITION = 1000

_SLIGHT_SPEED, _SLIGHT_SHARE = 0.002, 0.01  # m/s, and of the two bodies' speeds


class Impulses(NamedTuple):
    """At a contact's two points along its normal, and at both together along its tangent."""

    first: Array
    second: Array
    friction: Array


class Contact(NamedTuple):
    """A manifold, with all that the sweeps would otherwise work out again and again.

    A lever gives the torque of a unit impulse. A point that is not touching has no mass.
    """

    pair: Array
    normal_x: Array
    normal_y: Array
    levers_a: Impulses
    levers_b: Impulses
    masses: Impulses
    coupling: Array  # the speed that a unit impulse at one point gives the other
    joint_1: Array  # the second point's row of the inverse of the two points' matrix
    joint_2: Array
    drag_1: Array  # the speed that a unit of friction gives each point
    drag_2: Array
    friction: Array
    tolerance: Array  # a change of impulse too small to matter


def prepare(
    pair: Array, manifold: Manifold, bodies: tuple[Bodies, Bodies], a: Shapes, b: Shapes
) -> Contact:
    """Make a contact for two bodies, of shapes `a` and `b`."""
    dx, dy = bodies[1].x - bodies[0].x, bodies[1].y - bodies[0].y
    speed = sum(abs(body.velocity.x) + abs(body.velocity.y) for body in bodies)
    normal_x, normal_y = manifold.normal_x, manifold.normal_y
    out, along = normal_x * dx + normal_y * dy, normal_x * dy - normal_y * dx
    at_a = Impulses(-manifold.side_1, -manifold.side_2, manifold.depth)
    at_b = Impulses(along - manifold.side_1, along - manifold.side_2, manifold.depth - out)

    def turning(one: int, other: int) -> Array:
        of_a = a.inverse_inertia * at_a[one] * at_a[other]
        return of_a + b.inverse_inertia * at_b[one] * at_b[other]

    def response(one: int, other: int) -> Array:
        return a.inverse_mass + b.inverse_mass + turning(one, other)

    first, second, coupling = cpu_barrier((response(0, 0), response(1, 1), response(0, 1)))
    touches_1, touches_2 = manifold.gap_1 < TOUCHING, manifold.gap_2 < TOUCHING
    determinant = first * second - coupling * coupling
    are_distinct = touches_1 & touches_2 & (first * first < _WORST_CONDITION * determinant)
    inverse = jnp.where(are_distinct, 1 / determinant, 0)
    return Contact(
        pair=pair,
        normal_x=normal_x,
        normal_y=normal_y,
        levers_a=at_a,
        levers_b=at_b,
        masses=Impulses(touches_1 / first, touches_2 / second, 1 / response(2, 2)),
        coupling=coupling,
        joint_1=-coupling * inverse,
        joint_2=first * inverse,
        drag_1=turning(0, 2),
        drag_2=turning(1, 2),
        friction=jnp.sqrt(a.friction * b.friction),
        tolerance=(_SLIGHT_SPEED + _SLIGHT_SHARE * speed) / response(2, 2),
    )


def relative_speeds(contact: Contact, a: Velocities, b: Velocities) -> Impulses:
    """Return how fast the bodies part at each point, and slide."""
    dx, dy = b.x - a.x, b.y - a.y
    parting = contact.normal_x * dx + contact.normal_y * dy
    sliding = contact.normal_x * dy - contact.normal_y * dx
    linear = Impulses(parting, parting, sliding)
    return jax.tree.map(
        lambda speed, at_a, at_b: speed + (b.spin * at_b - a.spin * at_a),
        *(linear, contact.levers_a, contact.levers_b),
    )


def kick(contact: Contact, push: Impulses, levers: Impulses, shape: Shapes) -> Velocities:
    """Return the velocity that a push gives the second body, or takes from the first."""
    normal = push.first + push.second
    x = normal * contact.normal_x - push.friction * contact.normal_y
    y = normal * contact.normal_y + push.friction * contact.normal_x
    torque = push.friction * levers.friction + push.first * levers.first
    torque += push.second * levers.second
    return Velocities(
        shape.inverse_mass * x, shape.inverse_mass * y, shape.inverse_inertia * torque
    )


def corrected(
    contact: Contact,
    before: Impulses,
    targets: tuple[Array, Array],
    a: Velocities,
    b: Velocities,
    with_friction: bool,
) -> Impulses:
    """Return the impulses at which each point parts at least as fast as its target.

    `a` and `b` are the two bodies' velocities, after the impulses `before` have acted.
    """
    speeds = relative_speeds(contact, a, b)
    grip, lack_1, lack_2 = before.friction, targets[0] - speeds.first, targets[1] - speeds.second
    if with_friction:
        limit = contact.friction * (before.first + before.second)
        grip = jnp.clip(grip - contact.masses.friction * speeds.friction, -limit, limit)
        lack_1 -= contact.drag_1 * (grip - before.friction)
        lack_2 -= contact.drag_2 * (grip - before.friction)
    first, second = _normal_impulses(contact, before, lack_1, lack_2)
    return Impulses(first, second, grip)


def _normal_impulses(contact: Contact, before: Impulses, lack_1: Array, lack_2: Array) -> Any:
    """Solve both points at once: neither may pull, and neither may lack speed if it can help it."""
    second = jnp.maximum(before.second + contact.joint_1 * lack_1 + contact.joint_2 * lack_2, 0)
    lack_1 -= contact.coupling * (second - before.second)
    first = jnp.maximum(before.first + contact.masses.first * lack_1, 0)
    lack_2 -= contact.coupling * (first - before.first)
    return first, jnp.maximum(before.second + contact.masses.second * lack_2, 0)
