"""From a touching pair to a contact, which starts with the impulses that it had a step ago."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities, row
from games_jax.jumpers.physics.collision import Manifold, collide
from games_jax.jumpers.physics.pairs import Pairs, unpacked
from games_jax.jumpers.physics.solver import Contact, Impulses, prepare, relative_speeds
from games_jax.native import cpu_barrier


class Memory(NamedTuple):
    """The last step's touching pairs, and the forces between them."""

    pairs: Pairs
    forces: Impulses

    @staticmethod
    def blank(slots: int) -> "Memory":
        """Return room for so many contacts."""
        return Memory(Pairs.none(slots), Impulses(*jnp.zeros((3, slots), np.float32)))

    def impulses_for(self, contact: Contact, place: Array, seconds: Array) -> Impulses:
        """Return what the forces at `place` do in so many seconds, if they are this contact's."""
        old_pair, forces = row((self.pairs.packed, self.forces), place)
        is_known = (place < self.pairs.length) & (old_pair == contact.pair)
        return jax.tree.map(
            lambda force, mass: jnp.where(is_known & (mass > 0), force * seconds, 0),
            forces,
            contact.masses,
        )


class Touching(NamedTuple):
    """The pairs that touch, and how."""

    pairs: Pairs
    manifolds: Manifold
    deepest: Array  # the most negative gap


class Prepared(NamedTuple):
    """What the solver starts from. `blows` is the hardest that each body has just been hit."""

    contacts: Contact
    bounces: tuple[Array, Array]
    impulses: Impulses
    velocities: Velocities
    blows: Array


def manifold_of(shapes: Shapes, bodies: Bodies, pair: Array) -> Manifold:
    """Compare a pair's two bodies."""
    (a, shape_a), (b, shape_b) = (row((bodies, shapes), index) for index in unpacked(pair))
    return cpu_barrier(collide(a, b, shape_a, shape_b))


def contact_of(
    shapes: Shapes, bodies: Bodies, pair: Array, manifold: Manifold, bounce_threshold: float
) -> tuple[Contact, tuple[Array, Array], Array]:
    """Return a pair's contact, the speeds at which its two points should bounce, and its blow."""
    (a, shape_a), (b, shape_b) = (row((bodies, shapes), index) for index in unpacked(pair))
    contact = cpu_barrier(prepare(pair, manifold, (a, b), shape_a, shape_b))
    speed_1, speed_2, _ = relative_speeds(contact, a.velocity, b.velocity)
    restitution = jnp.maximum(shape_a.restitution, shape_b.restitution)
    bounce_1, bounce_2 = (
        jnp.where(speed < -bounce_threshold, -restitution * speed, 0)
        for speed in (speed_1, speed_2)
    )
    blow = jnp.maximum(-speed_1 * contact.masses.first, -speed_2 * contact.masses.second)
    return contact, (bounce_1, bounce_2), blow
