"""Letting a structure settle once, with no bird, so that every throw can start from that."""

import contextlib
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import where
from games_jax.jumpers.physics import Rules, World, advance, new_world
from games_jax.jumpers.scene import Scene
from games_jax.jumpers.tables import rows_of_bodies, tables
from games_jax.native import call_natively

_SWEEPS, _HELD_STEPS, _MOMENTUM = 50, 400, 0.985
_STILL_AS_BUILT, _FALLEN = 0.06, 0.25  # metres that a body has moved


class Settled(NamedTuple):
    """What a scene does unaided."""

    start: World  # at rest if it came to rest as built; otherwise as built
    end: World
    warning: str | None


def rules_of(scene: Scene, destructible: bool) -> Rules:
    """Return the constants that the solver takes."""
    shapes = tables(scene, destructible)[0]
    return Rules(shapes, scene.gravity, scene.dt, scene.restitution_threshold, _top_speeds(scene))


def _top_speeds(scene: Scene) -> np.ndarray:
    """Return the fastest that each circle gets from the hardest throw, a fall or a blow."""
    (shapes, bodies), walls, (pull_x, pull_y) = tables(scene), scene.walls, scene.gravity
    lowest_x = walls.right if pull_x > 0 else walls.left
    lowest_y = walls.ceiling if pull_y > 0 else walls.floor
    squared_speeds = 2 * (pull_x * (lowest_x - bodies.x) + pull_y * (lowest_y - bodies.y))
    squared_speeds[-1] += (scene.launch.force_range[1] * shapes.inverse_mass[-1]) ** 2
    circles = slice(shapes.first_circle, None)
    speeds, lightness = np.sqrt(squared_speeds[circles]), shapes.inverse_mass[circles]
    bounce = 1 + np.maximum(shapes.restitution[circles], shapes.restitution[-1])
    return np.maximum(speeds, speeds[-1] * bounce * lightness / (lightness + lightness[-1]))


def _on_a_core() -> contextlib.AbstractContextManager[object]:
    """Have every platform start from the same world, unless `JAX_PLATFORMS` hides the cores."""
    try:
        return jax.default_device(jax.local_devices(backend="cpu")[0])
    except RuntimeError:
        return contextlib.nullcontext()


@functools.lru_cache(maxsize=64)
def settled(scene: Scene, destructible: bool, contact_slots: int) -> Settled:
    """Simulate one throw's time. This may be called while tracing: the results are constants."""
    rules = rules_of(scene, destructible)._replace(most_sweeps=_SWEEPS, ends_sweeps_early=False)

    def step(tick: Array, world: World) -> World:
        moved = advance(rules, world)
        # At first the bodies are held in place while their speeds die away. That finds the forces
        # in a tall structure far sooner than sweeps alone.
        kept = jnp.where(tick < _HELD_STEPS - 1, _MOMENTUM, 0)
        velocity = jax.tree.map(lambda column: kept * column, moved.bodies.velocity)
        held = world._replace(bodies=world.bodies._replace(velocity=velocity), memory=moved.memory)
        return where(tick < _HELD_STEPS, held, moved)

    wait = functools.partial(lax.fori_loop, 0, _HELD_STEPS + scene.steps, step)
    with jax.core.eval_context(), _on_a_core():
        built = jax.device_get(new_world(tables(scene)[1], contact_slots))
        end = jax.device_get(jax.jit(functools.partial(call_natively, wait))(built))
    rows, bodies = rows_of_bodies(scene), end.bodies
    moved = np.hypot(bodies.x - built.bodies.x, bodies.y - built.bodies.y)
    moved = np.where(bodies.exists, moved, np.inf)[rows]
    worst = int(np.argmax(moved))
    fate = f"moves {moved[worst]:.2f} m" if np.isfinite(moved[worst]) else "breaks"
    warning = f"{scene.name} falls unaided: with no bird thrown, bodies[{worst}] {fate}."
    stands = moved[worst] <= _STILL_AS_BUILT and end.seconds_still.all()
    falls = moved[worst] > _FALLEN and not end.overflowed  # a throw will report that by itself
    return Settled(end if stands else built, end, warning if falls else None)
