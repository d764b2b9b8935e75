"""A GPU's schedule: all pairs and all contacts at once, in loops whose lengths are known.

The contacts correct their bodies together, by Jacobi's method. So that they do not overshoot, each
takes a body for only its share of that body's mass (Tonge, Benevolenski and Voroshilov, 2012).
Nesterov's momentum makes up for the smaller corrections.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import where
from games_jax.jumpers.physics.bodies import Bodies, Shapes, Velocities, row
from games_jax.jumpers.physics.collision import APART, TOUCHING
from games_jax.jumpers.physics.contacts import Memory, Prepared, Touching, contact_of, manifold_of
from games_jax.jumpers.physics.pairs import BoundingBoxes, Pairs, disturbs, pair_of, unpacked
from games_jax.jumpers.physics.schedule import State, Sweeps
from games_jax.jumpers.physics.solver import Contact, Impulses, corrected, kick

_ITERATIONS_PER_SWEEP, _MOST_UNROLLED = 2, 16
_MOMENTUM_DELAY = 6  # Nesterov's is 3, which takes a blow further than Box2D's sweeps do
# A GPU adds a body's kicks in any order. As whole numbers they still always have the same sum.
_SPEED_UNIT = 2.0**-16  # m/s or rad/s, so a body can gain up to 32,768 of those in a step


def repeat(part: Callable[[State], State], state: State, times: Array, most: int) -> State:
    """Take the most parts that a step can have, and keep those that it needs."""
    if most == 1:
        return part(state)
    return lax.fori_loop(0, most, lambda done, now: where(done < times, part(now), now), state)


def touching(
    shapes: Shapes, bodies: Bodies, is_still: Array, may_sleep: Array, slots: int
) -> tuple[Touching, Array]:
    """Compare every pair, and move those that touch to the front of the slots."""
    higher, lower = np.tril_indices(len(bodies.x), -1)
    every_pair = pair_of(lower, higher)[higher >= shapes.first_moving].astype(np.uint32)
    boxes = BoundingBoxes.of(shapes, bodies)

    def look_at(pair: Array) -> tuple[Array, Array, Array]:
        lower, higher = unpacked(pair)
        is_near = row(boxes, higher).meets(row(boxes, lower))
        touches = is_near & (manifold_of(shapes, bodies, pair).gap < TOUCHING)
        return touches, ~row(is_still, higher), is_near & disturbs(shapes, is_still, pair)

    touches, is_rolling, wakes = jax.vmap(look_at)(every_pair)
    sleeps = may_sleep & ~wakes.any()
    touches &= is_rolling | ~sleeps
    so_far = jnp.cumsum(touches, dtype=np.uint32)
    # A spare slot holds the last pair, which has a mass to divide by, as if far apart.
    packed = jnp.full(slots, every_pair[-1])
    packed = packed.at[jnp.where(touches, so_far - 1, slots)].set(every_pair, mode="drop")
    pairs = Pairs(packed, so_far[-1])
    manifolds = jax.vmap(functools.partial(manifold_of, shapes, bodies))(packed)
    is_used = np.arange(slots) < pairs.length
    manifolds = manifolds._replace(
        gap_1=jnp.where(is_used, manifolds.gap_1, APART),
        gap_2=jnp.where(is_used, manifolds.gap_2, APART),
    )
    return Touching(pairs, manifolds, manifolds.gap.min(initial=0)), sleeps


def warm_started(
    shapes: Shapes,
    bodies: Bodies,
    found: Touching,
    memory: Memory,
    seconds: Array,
    bounce_threshold: float,
) -> Prepared:
    """Prepare each contact for its share of the masses, and let its remembered forces act."""

    def contacts_for(shapes: Shapes) -> tuple[Contact, tuple[Array, Array], Array]:
        one = functools.partial(contact_of, shapes, bodies, bounce_threshold=bounce_threshold)
        return jax.vmap(one)(found.pairs.packed, found.manifolds)

    rows = _rows_kicked(shapes, found.pairs.packed, found.pairs.listed)
    shares = jnp.zeros(len(bodies.x), np.int32).at[rows].add(1, mode="drop").clip(min=1)
    contacts, bounces, _ = contacts_for(
        shapes._replace(
            inverse_mass=shares * shapes.inverse_mass,
            inverse_inertia=shares * shapes.inverse_inertia,
        )
    )
    is_remembered = np.arange(len(memory.pairs.packed)) < memory.pairs.length
    remembered = jnp.where(is_remembered, memory.pairs.packed, np.uint32(2**32 - 1))
    places = jnp.searchsorted(remembered, contacts.pair, method="compare_all").astype(np.uint32)
    impulses = jax.vmap(memory.impulses_for, (0, 0, None))(contacts, places, seconds)
    gains = _with_kicks(shapes, _no_gains(shapes), rows, contacts, impulses)
    blows = jnp.zeros_like(bodies.x).at[rows].max(contacts_for(shapes)[2][None], mode="drop")
    return Prepared(contacts, bounces, impulses, _sped_up(bodies.velocity, gains), blows)


class _Iteration(NamedTuple):
    gains: Array  # of each body's velocity, in whole units
    acting: Impulses  # the last solution, carried further by the momentum
    solved: Impulses


def solve(
    shapes: Shapes,
    velocities: Velocities,
    contacts: Contact,
    count: Array,
    targets: tuple[Array, Array],
    impulses: Impulses,
    sweeps: Sweeps,
) -> tuple[Velocities, Impulses]:
    """Iterate a fixed number of times for each sweep. It never ends early."""
    rows = _rows_kicked(shapes, contacts.pair, count)
    correct = jax.vmap(functools.partial(corrected, with_friction=sweeps.with_friction))

    def iterate(last: _Iteration, momentum: Any) -> tuple[_Iteration, None]:
        now = _sped_up(velocities, last.gains)
        a, b = (jax.vmap(row, (None, 0))(now, index) for index in unpacked(contacts.pair))
        solved = correct(contacts, last.acting, targets, a, b)
        first, second, friction = jax.tree.map(
            lambda new, old: new + momentum * (new - old), solved, last.solved
        )
        acting = Impulses(jnp.maximum(first, 0), jnp.maximum(second, 0), friction)
        change = jax.tree.map(jnp.subtract, acting, last.acting)
        gains = _with_kicks(shapes, last.gains, rows, contacts, change)
        return _Iteration(gains, acting, solved), None

    iterations = np.arange(_ITERATIONS_PER_SWEEP * sweeps.most, dtype=np.float32)
    momenta = iterations / (iterations + _MOMENTUM_DELAY)
    momenta[-1] = 0  # so that what acts in the end is what was solved for
    start = _Iteration(_no_gains(shapes), impulses, impulses)
    # Unrolled, it takes a third of the kernels. But XLA would not finish that for a CPU.
    end, _ = lax.platform_dependent(
        cpu=lambda: lax.scan(iterate, start, momenta),
        default=lambda: lax.scan(iterate, start, momenta, unroll=_MOST_UNROLLED),
    )
    return _sped_up(velocities, end.gains), end.acting


def _rows_kicked(shapes: Shapes, pairs: Array, count: Array) -> Array:
    """Return each contact's two bodies, [2, slots]. Walls and spare slots get no row."""
    rows = jnp.stack(unpacked(pairs))
    is_kicked = (np.arange(len(pairs)) < count)[None] & (rows >= shapes.first_moving)
    return jnp.where(is_kicked, rows, len(shapes.radius))


def _no_gains(shapes: Shapes) -> Array:
    return jnp.zeros((len(shapes.radius), len(Velocities._fields)), np.int32)


def _with_kicks(
    shapes: Shapes, gains: Array, rows: Array, contacts: Contact, pushes: Impulses
) -> Array:
    """Add what each contact's push does to its two bodies."""

    def kicks(contact: Contact, push: Impulses) -> Array:
        a, b = (row(shapes, index) for index in unpacked(contact.pair))
        on_a = jnp.stack(kick(contact, push, contact.levers_a, a))
        on_b = jnp.stack(kick(contact, push, contact.levers_b, b))
        return jnp.stack([-on_a, on_b])

    speeds = jax.vmap(kicks, out_axes=1)(contacts, pushes)
    return gains.at[rows].add(jnp.rint(speeds / _SPEED_UNIT).astype(np.int32), mode="drop")


def _sped_up(velocities: Velocities, gains: Array) -> Velocities:
    speeds = _SPEED_UNIT * gains.astype(np.float32)
    return jax.tree.map(jnp.add, velocities, Velocities(*speeds.T))
