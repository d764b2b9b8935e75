"""A step of time: gravity, contacts, motion, breakage and sleep."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.indexing import take, where
from games_jax.jumpers.physics import sequential, simultaneous
from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities
from games_jax.jumpers.physics.contacts import Memory, Touching
from games_jax.jumpers.physics.pairs import Pairs, unpacked
from games_jax.jumpers.physics.schedule import Schedule, Sweeps
from games_jax.jumpers.physics.solver import Contact
from games_jax.native import default_platform

MOST_SUBSTEPS = 256

_PUSH_SWEEPS = Sweeps(most=2, end_early=False, with_friction=False)
_ALLOWED_OVERLAP, _PUSH_SHARE, _LONGEST_PUSH = 0.005, 0.3, 0.2  # m, of the rest, m a step
_STILL_SPEED, _STILL_SPIN, _SECONDS_TO_SLEEP = 0.01, 0.035, 0.25


class Rules(NamedTuple):
    """A world's constants. The last two are shortcuts."""

    shapes: Shapes
    gravity: tuple[float, float]
    seconds_per_step: float
    bounce_threshold: float
    top_speeds: Any  # of the circles: a GPU splits a step into no more parts than these need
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
    radii, (vx, vy, _) = rules.shapes.radius[circles], (v[circles] for v in world.bodies.velocity)
    radii_a_second = jnp.sqrt(jnp.max((vx * vx + vy * vy) * radii**-2, initial=0))
    most = MOST_SUBSTEPS
    schedule: Schedule = sequential
    if default_platform() != "cpu":
        foreseen = math.ceil(np.max(rules.top_speeds / radii) * rules.seconds_per_step)
        schedule, most = simultaneous, min(max(foreseen, 1), MOST_SUBSTEPS)
    parts = jnp.clip(jnp.ceil(radii_a_second * rules.seconds_per_step), 1, most)
    seconds = rules.seconds_per_step / parts
    return schedule.repeat(
        lambda now: _part(schedule, rules, now, seconds), world, parts.astype(np.int32), most
    )


def _part(schedule: Schedule, rules: Rules, world: World, seconds: Array) -> World:
    shapes, bodies = rules.shapes, world.bodies
    # Once every box is still, all still bodies sleep, until a rolling ball comes near one of them.
    was_still = world.seconds_still >= _SECONDS_TO_SLEEP
    may_sleep = was_still[: shapes.first_circle].all() & rules.lets_sleep
    slots = len(world.memory.pairs.packed)
    found, sleeps = schedule.touching(shapes, bodies, was_still, may_sleep, slots)
    is_awake = bodies.exists & (shapes.inverse_mass > 0) & ~(sleeps & was_still)

    vx, vy, spin = bodies.velocity
    falling = Velocities(vx + rules.gravity[0] * seconds, vy + rules.gravity[1] * seconds, spin)
    bodies = bodies._replace(velocity=jax.tree.map(lambda v: jnp.where(is_awake, v, 0), falling))
    start = schedule.warm_started(
        shapes, bodies, found, world.memory, seconds, rules.bounce_threshold
    )
    velocity, impulses = schedule.solve(
        shapes,
        start.velocities,
        start.contacts,
        found.pairs.listed,
        start.bounces,
        start.impulses,
        Sweeps(rules.most_sweeps, rules.ends_sweeps_early, with_friction=True),
    )
    parting = _out_of_overlaps(schedule, shapes, velocity, start.contacts, found, seconds)
    bodies = bodies.moved(parting, seconds)._replace(velocity=velocity)

    is_still = (velocity.x**2 + velocity.y**2 < _STILL_SPEED**2) & (
        abs(velocity.spin) < _STILL_SPIN
    )
    if shapes.can_break:
        breaks = start.blows > shapes.strength
        bodies, is_still = bodies._replace(exists=bodies.exists & ~breaks), is_still & ~breaks.any()
    memory = Memory(found.pairs, jax.tree.map(lambda impulse: impulse * (1 / seconds), impulses))
    return World(
        bodies=bodies,
        seconds_still=jnp.where(is_still, world.seconds_still + seconds, 0),
        memory=where(sleeps, world.memory, memory),  # sleepers will need their forces again
        overflowed=world.overflowed | (found.pairs.length >= slots),
        first_hit=_first_hit(shapes, found.pairs, world.first_hit),
    )


def _first_hit(shapes: Shapes, pairs: Pairs, known: Array) -> Array:
    # The last body's pair with the highest other body is the last of all.
    other, body = unpacked(take(pairs.packed, pairs.length - 1))
    is_hit = (pairs.length > 0) & (body == len(shapes.radius) - 1) & (other >= shapes.first_moving)
    return jnp.where((known == 0) & is_hit, other, known)


def _out_of_overlaps(
    schedule: Schedule,
    shapes: Shapes,
    velocity: Velocities,
    contacts: Contact,
    found: Touching,
    seconds: Array,
) -> Velocities:
    """Return velocities that also ease overlaps. They move the bodies, and are then forgotten."""

    def target(gap: Array) -> Array:
        return jnp.minimum(-_PUSH_SHARE * (gap + _ALLOWED_OVERLAP), _LONGEST_PUSH) * (1 / seconds)

    targets = target(found.manifolds.gap_1), target(found.manifolds.gap_2)
    at_rest, no_impulses = jax.tree.map(jnp.zeros_like, (velocity, contacts.masses))
    count = jnp.where(found.deepest < -2 * _ALLOWED_OVERLAP, found.pairs.listed, 0)
    push, _ = schedule.solve(shapes, at_rest, contacts, count, targets, no_impulses, _PUSH_SWEEPS)
    return jax.tree.map(jnp.add, velocity, push)
