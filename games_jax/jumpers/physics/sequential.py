"""A CPU's schedule: loops over the contacts that there are, which compile to one native function.

Each contact in turn corrects its two bodies, as in Box2D, and a world pays only for what moves.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import put, take, where
from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities, row
from games_jax.jumpers.physics.collision import TOUCHING, Manifold
from games_jax.jumpers.physics.contacts import Memory, Prepared, Touching, contact_of, manifold_of
from games_jax.jumpers.physics.pairs import BoundingBoxes, Pairs, disturbs, pair_of, unpacked
from games_jax.jumpers.physics.schedule import State, Sweeps
from games_jax.jumpers.physics.solver import Contact, Impulses, corrected, kick


def repeat(part: Callable[[State], State], state: State, times: Array, most: int) -> State:
    """Take as many parts of a step as it needs."""
    return lax.fori_loop(0, times, lambda _, now: part(now), state)


def touching(
    shapes: Shapes, bodies: Bodies, is_still: Array, may_sleep: Array, slots: int
) -> tuple[Touching, Array]:
    """List the near pairs, and keep those that touch."""
    near, sleeps = _near_and_awake(shapes, bodies, is_still, may_sleep)

    def compare(slot: Array, found: Touching) -> Touching:
        pair = take(near.packed, slot)
        manifold = manifold_of(shapes, bodies, pair)
        packed, manifolds = put(
            (found.pairs.packed, found.manifolds), found.pairs.length, (pair, manifold)
        )
        pairs = Pairs(packed, found.pairs.length + (manifold.gap < TOUCHING))
        return Touching(pairs, manifolds, jnp.minimum(found.deepest, manifold.gap))

    blank = Manifold(*(jnp.zeros(slots, np.float32) for _ in Manifold._fields))
    start = Touching(Pairs.none(slots), blank, jnp.float32(0))
    return lax.fori_loop(np.uint32(0), near.length, compare, start), sleeps


def _near_and_awake(
    shapes: Shapes, bodies: Bodies, is_still: Array, may_sleep: Array
) -> tuple[Pairs, Array]:
    """If the boxes may sleep, look at the circles' pairs first: often no others are needed."""
    near = _near(shapes, bodies, jnp.where(may_sleep, shapes.first_circle, shapes.first_moving))

    def sift(slot: Array, carry: tuple[Pairs, Array]) -> tuple[Pairs, Array]:
        kept, sleeps = carry
        pair = take(near.packed, slot)
        is_rolling = ~take(is_still, unpacked(pair)[1])
        kept = Pairs(put(kept.packed, kept.length, pair), kept.length + is_rolling)
        return kept, sleeps & ~disturbs(shapes, is_still, pair)

    start = Pairs.none(len(near.packed)), may_sleep
    rolling, sleeps = lax.fori_loop(np.uint32(0), near.length * may_sleep, sift, start)
    awake = lax.cond(
        may_sleep & ~sleeps,
        lambda: _near(shapes, bodies, jnp.uint32(shapes.first_moving)),
        lambda: where(sleeps, rolling, near),
    )
    return awake, sleeps


def _near(shapes: Shapes, bodies: Bodies, first: Array) -> Pairs:
    """List the near pairs whose higher body is `first` or later."""
    boxes = lax.optimization_barrier(BoundingBoxes.of(shapes, bodies))

    def with_lower_bodies(higher: Array, pairs: Pairs) -> Pairs:
        box = row(boxes, higher)

        def note(lower: Array, pairs: Pairs) -> Pairs:
            # Always written, and kept only by moving on, so that there is no branch to miss.
            packed = put(pairs.packed, pairs.length, pair_of(lower, higher))
            return Pairs(packed, pairs.length + box.meets(row(boxes, lower)))

        return lax.fori_loop(np.uint32(0), higher, note, pairs)

    everyone = np.uint32(len(bodies.x))
    slots = math.comb(len(bodies.x), 2) + 1  # tilted boards can all be near each other
    return lax.fori_loop(first.astype(np.uint32), everyone, with_lower_bodies, Pairs.none(slots))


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
        return contact_of(shapes, bodies, pair, manifold, bounce_threshold)

    def start(slot: Array, carry: tuple[Prepared, Array]) -> tuple[Prepared, Array]:
        so_far, place = carry
        contact, bounces, blow = contact_at(slot)
        # Both lists rise, so one walk along the old one finds every match.
        place = lax.while_loop(
            lambda at: (at < memory.pairs.length) & (take(memory.pairs.packed, at) < contact.pair),
            lambda at: at + 1,
            place,
        )
        impulses = lax.optimization_barrier(memory.impulses_for(contact, place, seconds))
        blows = so_far.blows
        for index in unpacked(contact.pair) if shapes.can_break else ():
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
        return _kicked(shapes, velocities, *row((prepared.contacts, prepared.impulses), slot))

    velocities = lax.fori_loop(np.uint32(0), found.pairs.listed, act, bodies.velocity)
    return prepared._replace(velocities=velocities)


def _kicked(shapes: Shapes, velocities: Velocities, contact: Contact, push: Impulses) -> Velocities:
    """Return all velocities after impulses act at one contact."""
    sides = (contact.levers_a, jnp.subtract), (contact.levers_b, jnp.add)
    for index, (levers, change) in zip(unpacked(contact.pair), sides, strict=True):
        body, shape = row((velocities, shapes), index)
        gains = kick(contact, push, levers, shape)
        velocities = put(velocities, index, jax.tree.map(change, body, gains))
    return velocities


class _Sweep(NamedTuple):
    """A contact's new impulses are worked out in one turn of the loop, and act in the next.

    Within one turn, XLA would copy the tables, or work the impulses out again for each velocity.
    """

    velocities: Velocities
    impulses: Impulses
    slot: Array
    before: Impulses
    after: Impulses
    has_settled: Array


def solve(
    shapes: Shapes,
    velocities: Velocities,
    contacts: Contact,
    count: Array,
    targets: tuple[Array, Array],
    impulses: Impulses,
    sweeps: Sweeps,
) -> tuple[Velocities, Impulses]:
    """Sweep by Gauss-Seidel. One that changes no contact beyond its tolerance may be the last."""

    def acted(now: _Sweep) -> _Sweep:
        contact, change = row(contacts, now.slot), jax.tree.map(jnp.subtract, now.after, now.before)
        size = abs(change.first + change.second) + abs(change.friction)
        return now._replace(
            velocities=_kicked(shapes, now.velocities, contact, change),
            impulses=put(now.impulses, now.slot, now.after),
            has_settled=now.has_settled & (size <= contact.tolerance) & sweeps.end_early,
        )

    def correct(slot: Array, now: _Sweep) -> _Sweep:
        now = acted(now)
        now = now._replace(has_settled=now.has_settled | (slot == 0))
        contact, before, target = row((contacts, now.impulses, targets), slot)
        a, b = (row(now.velocities, index) for index in unpacked(contact.pair))
        after = corrected(contact, before, target, a, b, sweeps.with_friction)
        return now._replace(slot=slot, before=before, after=after)

    def sweep(carry: tuple[_Sweep, Array]) -> tuple[_Sweep, Array]:
        return lax.fori_loop(np.uint32(0), count, correct, carry[0]), carry[1] + 1

    def goes_on(carry: tuple[_Sweep, Array]) -> Array:
        return ~acted(carry[0]).has_settled & (carry[1] < sweeps.most) & (count > 0)

    first = row(impulses, jnp.uint32(0))
    start = _Sweep(velocities, impulses, jnp.uint32(0), first, first, jnp.bool(False))
    end, _ = lax.while_loop(goes_on, sweep, (start, jnp.int32(0)))
    return acted(end)[:2]
