"""From near pairs to contacts, each starting with the impulses that it had a step ago."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import put, take
from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities, row
from games_jax.jumpers.physics.collision import TOUCHING, Manifold, collide
from games_jax.jumpers.physics.pairs import Pairs, unpacked
from games_jax.jumpers.physics.solver import Contact, Impulses, kicked, prepare, relative_speeds


class Memory(NamedTuple):
    """The last step's touching pairs, and the forces between them."""

    pairs: Pairs
    forces: Impulses

    @staticmethod
    def blank(slots: int) -> "Memory":
        """Return room for so many contacts."""
        return Memory(Pairs.none(slots), Impulses(*jnp.zeros((3, slots), np.float32)))


class Touching(NamedTuple):
    """The pairs that touch, and how."""

    pairs: Pairs
    manifolds: Manifold
    deepest: Array  # the most negative gap


def touching(shapes: Shapes, bodies: Bodies, near: Pairs, slots: int) -> Touching:
    """Keep the near pairs that touch."""

    def compare(slot: Array, found: Touching) -> Touching:
        pair = take(near.packed, slot)
        (a, shape_a), (b, shape_b) = (row((bodies, shapes), index) for index in unpacked(pair))
        manifold = lax.optimization_barrier(collide(a, b, shape_a, shape_b))
        gap = jnp.minimum(manifold.gap_1, manifold.gap_2)
        packed, manifolds = put(
            (found.pairs.packed, found.manifolds), found.pairs.length, (pair, manifold)
        )
        pairs = Pairs(packed, found.pairs.length + (gap < TOUCHING))
        return Touching(pairs, manifolds, jnp.minimum(found.deepest, gap))

    blank = Manifold(*(jnp.zeros(slots, np.float32) for _ in Manifold._fields))
    start = Touching(Pairs.none(slots), blank, jnp.float32(0))
    return lax.fori_loop(np.uint32(0), near.length, compare, start)


class Prepared(NamedTuple):
    """What the solver starts from. `blows` is the hardest that each body has just been hit."""

    contacts: Contact
    bounces: tuple[Array, Array]
    impulses: Impulses
    velocities: Velocities
    blows: Array


def warm_started(
    shapes: Shapes,
    bodies: Bodies,
    found: Touching,
    memory: Memory,
    seconds: Array,
    bounce_threshold: float,
) -> Prepared:
    """Prepare each contact, and let its remembered forces act."""

    def contact_at(slot: Array) -> tuple[Contact, tuple[Array, Array], Array]:
        pair, manifold = row((found.pairs.packed, found.manifolds), slot)
        (a, shape_a), (b, shape_b) = (row((bodies, shapes), index) for index in unpacked(pair))
        contact = prepare(pair, manifold, (a, b), shape_a, shape_b)
        contact = lax.optimization_barrier(contact)
        speed_1, speed_2, _ = relative_speeds(contact, a.velocity, b.velocity)
        restitution = jnp.maximum(shape_a.restitution, shape_b.restitution)
        bounce_1, bounce_2 = (
            jnp.where(speed < -bounce_threshold, -restitution * speed, 0)
            for speed in (speed_1, speed_2)
        )
        blow = jnp.maximum(-speed_1 * contact.masses.first, -speed_2 * contact.masses.second)
        return contact, (bounce_1, bounce_2), blow

    def start(slot: Array, carry: tuple[Prepared, Array]) -> tuple[Prepared, Array]:
        so_far, place = carry
        contact, bounces, blow = contact_at(slot)
        # Both lists rise, so one walk along the old one finds every match.
        place = lax.while_loop(
            lambda at: (at < memory.pairs.length) & (take(memory.pairs.packed, at) < contact.pair),
            lambda at: at + 1,
            place,
        )
        old_pair, forces = row((memory.pairs.packed, memory.forces), place)
        is_known = (place < memory.pairs.length) & (old_pair == contact.pair)
        impulses: Any = jax.tree.map(
            lambda force, mass: jnp.where(is_known & (mass > 0), force * seconds, 0),
            *(forces, contact.masses),
        )
        impulses, blows = lax.optimization_barrier(impulses), so_far.blows
        for index in unpacked(contact.pair) if np.isfinite(shapes.strength).any() else ():
            blows = put(blows, index, jnp.maximum(take(blows, index), blow))
        contacts, bounces, impulses = put(so_far[:3], slot, (contact, bounces, impulses))
        return Prepared(contacts, bounces, impulses, so_far.velocities, blows), place

    contact, bounces, _ = jax.eval_shape(contact_at, np.uint32(0))
    blank = jax.tree.map(
        lambda leaf: jnp.zeros(len(found.pairs.packed), leaf.dtype),
        (contact, bounces, contact.masses),
    )
    nothing = Prepared._make((*blank, bodies.velocity, jnp.zeros_like(bodies.x)))
    prepared, _ = lax.fori_loop(np.uint32(0), found.pairs.listed, start, (nothing, jnp.uint32(0)))

    def act(slot: Array, velocities: Velocities) -> Velocities:
        return kicked(shapes, velocities, *row((prepared.contacts, prepared.impulses), slot))

    velocities = lax.fori_loop(np.uint32(0), found.pairs.listed, act, bodies.velocity)
    return prepared._replace(velocities=velocities)
