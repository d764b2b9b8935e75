"""A step of time: gravity, contacts, motion, breakage and sleep."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import put, take, where
from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities
from games_jax.jumpers.physics.contacts import Memory, Touching, touching, warm_started
from games_jax.jumpers.physics.pairs import Pairs, near_pairs, unpacked
from games_jax.jumpers.physics.solver import Contact, solve

MOST_SUBSTEPS = 256

_MOST_PUSH_SWEEPS = 2
_ALLOWED_OVERLAP, _PUSH_SHARE, _LONGEST_PUSH = 0.005, 0.3, 0.2  # m, of the rest, m a step
_STILL_SPEED, _STILL_SPIN, _SECONDS_TO_SLEEP = 0.01, 0.035, 0.25


class Rules(NamedTuple):
    """A world's constants. The last two are shortcuts."""

    shapes: Shapes
    gravity: tuple[float, float]
    seconds_per_step: float
    bounce_threshold: float
    most_sweeps: int = 8
    ends_sweeps_early: bool = True
    lets_sleep: bool = True


class World(NamedTuple):
    """All that changes. `overflowed` says that a contact once found no slot."""

    bodies: Bodies
    seconds_still: Array
    memory: Memory
    overflowed: Array
    first_hit: Array  # the first moving body that the last body touched; 0 for none


def new_world(bodies: Bodies, contact_slots: int) -> World:
    """Return a world in which everything is awake."""
    bodies = jax.tree.map(jnp.asarray, bodies)
    return World(
        bodies,
        jnp.zeros_like(bodies.x),
        Memory.blank(contact_slots),
        jnp.bool(False),
        jnp.uint32(0),
    )


def advance(rules: Rules, world: World) -> World:
    """Take one step, in parts so short that no circle moves further than its radius."""
    circles = slice(rules.shapes.first_circle, None)
    vx, vy, _ = (column[circles] for column in world.bodies.velocity)
    radii = jnp.max((vx * vx + vy * vy) * rules.shapes.radius[circles] ** -2, initial=0)
    parts = jnp.clip(jnp.ceil(jnp.sqrt(radii) * rules.seconds_per_step), 1, MOST_SUBSTEPS)
    seconds = rules.seconds_per_step / parts
    return lax.fori_loop(
        0, parts.astype(np.int32), lambda _, now: _part(rules, now, seconds), world
    )


def _part(rules: Rules, world: World, seconds: Array) -> World:
    shapes, bodies = rules.shapes, world.bodies
    near, is_awake, sleeps = _what_can_move(rules, world)
    vx, vy, spin = bodies.velocity
    falling = Velocities(vx + rules.gravity[0] * seconds, vy + rules.gravity[1] * seconds, spin)
    bodies = bodies._replace(velocity=jax.tree.map(lambda v: jnp.where(is_awake, v, 0), falling))
    found = touching(shapes, bodies, near, len(world.memory.pairs.packed))
    start = warm_started(shapes, bodies, found, world.memory, seconds, rules.bounce_threshold)
    velocity, impulses = solve(
        *(
            shapes,
            start.velocities,
            start.contacts,
            found.pairs.listed,
            start.bounces,
            start.impulses,
        ),
        most_sweeps=rules.most_sweeps,
        ends_early=rules.ends_sweeps_early,
        with_friction=True,
    )
    parting = _out_of_overlaps(shapes, velocity, start.contacts, found, seconds)
    bodies = bodies.moved(parting, seconds)._replace(velocity=velocity)

    is_still = (velocity.x**2 + velocity.y**2 < _STILL_SPEED**2) & (
        abs(velocity.spin) < _STILL_SPIN
    )
    if np.isfinite(shapes.strength).any():
        breaks = start.blows > shapes.strength
        bodies, is_still = bodies._replace(exists=bodies.exists & ~breaks), is_still & ~breaks.any()
    memory = Memory(found.pairs, jax.tree.map(lambda impulse: impulse * (1 / seconds), impulses))
    return World(
        bodies=bodies,
        seconds_still=jnp.where(is_still, world.seconds_still + seconds, 0),
        memory=where(sleeps, world.memory, memory),  # sleepers will need their forces again
        overflowed=world.overflowed | (found.pairs.length >= len(found.pairs.packed)),
        first_hit=_first_hit(shapes, found.pairs, world.first_hit),
    )


def _first_hit(shapes: Shapes, pairs: Pairs, known: Array) -> Array:
    # The last body's pair with the highest other body is the last of all.
    other, body = unpacked(take(pairs.packed, pairs.length - 1))
    is_hit = (pairs.length > 0) & (body == len(shapes.radius) - 1) & (other >= shapes.first_moving)
    return jnp.where((known == 0) & is_hit, other, known)


def _what_can_move(rules: Rules, world: World) -> tuple[Pairs, Array, Array]:
    """Return the near pairs to look at, who is awake, and whether anyone sleeps.

    Once every box is still, all still bodies sleep, until a rolling ball comes near one of them.
    """
    shapes, bodies = rules.shapes, world.bodies
    is_still = world.seconds_still >= _SECONDS_TO_SLEEP
    may_sleep = is_still[: shapes.first_circle].all() & rules.lets_sleep
    near = near_pairs(
        shapes, bodies, jnp.where(may_sleep, shapes.first_circle, shapes.first_moving)
    )

    def sift(slot: Array, carry: tuple[Pairs, Array]) -> tuple[Pairs, Array]:
        kept, sleeps = carry
        pair = take(near.packed, slot)
        lower, higher = unpacked(pair)
        disturbs = (take(is_still, lower) != take(is_still, higher)) & (
            lower >= shapes.first_moving
        )
        packed = put(kept.packed, kept.length, pair)
        return Pairs(packed, kept.length + ~take(is_still, higher)), sleeps & ~disturbs

    start = Pairs.none(len(near.packed)), may_sleep
    rolling, sleeps = lax.fori_loop(np.uint32(0), near.length * may_sleep, sift, start)
    near = lax.cond(
        may_sleep & ~sleeps,
        lambda: near_pairs(shapes, bodies, jnp.uint32(shapes.first_moving)),
        lambda: where(sleeps, rolling, near),
    )
    return near, bodies.exists & (shapes.inverse_mass > 0) & ~(sleeps & is_still), sleeps


def _out_of_overlaps(
    shapes: Shapes, velocity: Velocities, contacts: Contact, found: Touching, seconds: Array
) -> Velocities:
    """Return velocities that also ease overlaps. They move the bodies, and are then forgotten."""

    def target(gap: Array) -> Array:
        return jnp.minimum(-_PUSH_SHARE * (gap + _ALLOWED_OVERLAP), _LONGEST_PUSH) * (1 / seconds)

    targets = target(found.manifolds.gap_1), target(found.manifolds.gap_2)
    nothing: Any = jax.tree.map(jnp.zeros_like, (velocity, contacts.masses))
    push, _ = solve(
        *(shapes, nothing[0], contacts, found.pairs.listed, targets, nothing[1]),
        most_sweeps=jnp.where(found.deepest < -2 * _ALLOWED_OVERLAP, _MOST_PUSH_SWEEPS, 0),
        ends_early=False,
        with_friction=False,
    )
    return jax.tree.map(jnp.add, velocity, push)
