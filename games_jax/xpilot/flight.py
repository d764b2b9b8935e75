"""One frame of flight and combat, in the server's order."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import where
from games_jax.native import default_platform
from games_jax.xpilot.maps import Options
from games_jax.xpilot.rays import Hits, cast
from games_jax.xpilot.state import (
    HEADINGS,
    HULL,
    Command,
    Ships,
    Shots,
    dot,
    length,
    unit,
    within_a_turn,
)
from games_jax.xpilot.terrain import Terrain

TURN_RESISTANCE = 0.12
SHOT_HIT, SHIP_HIT = 16, 26  # pixels between centres
_FUEL_MASS = 5  # of a full tank, which is never spent here
_FRAMES_HARMLESS_TO_OWNER = 2
_MOST_SHOTS = 32
_SHORT_OF_WALL, _SHORT_OF_EDGE = 0.05, 1 / 64  # pixels


class Frame(NamedTuple):
    """Things after a frame. `closest_shots` is each ship's distance from the pilot's shots."""

    ships: Ships
    shots: Shots
    closest_shots: Array


def shot_slots(options: Options) -> int:
    """Return how many shots one ship can have in flight."""
    in_a_life = math.ceil(options.shot_life / max(options.fire_repeat_rate, 1))
    return max(min(in_a_life, options.max_player_shots, _MOST_SHOTS), 1)


def fly(terrain: Terrain, ships: Ships, shots: Shots, command: Command, movers: int) -> Frame:
    """Play a frame. Ships after the first `movers` are turrets: they neither move nor die."""
    options = terrain.options
    ships, shots = _fire(options, ships, shots, command.fire)
    if options.shots_gravity:
        shots = shots._replace(velocity=shots.velocity + terrain.gravity_at(shots.position))
    reach = cast(terrain, shots.position.ravel(), shots.velocity.ravel()).share
    ends = shots.position + shots.velocity
    flies = (
        (shots.age < options.shot_life) & (reach.reshape(ends.shape) >= 1) & terrain.contains(ends)
    )

    ships = _turned(terrain, ships, command.turn)
    push = jnp.where(command.thrust, command.power, 0) / (options.ship_mass + _FUEL_MASS)
    velocity = ships.velocity + push * ships.nose + terrain.gravity_at(ships.position)
    is_mover = np.arange(len(velocity)) < movers
    velocity = jnp.where(is_mover & ships.alive, velocity * (1 - options.friction), 0)
    move, velocity, crashes = _moved(terrain, ships._replace(velocity=velocity))

    killed, closest = _collisions(terrain, ships, move, shots, flies, movers)
    ships = ships._replace(
        position=terrain.wrapped(ships.position + move),
        velocity=velocity,
        alive=ships.alive & ~(crashes | killed),
    )
    age = jnp.where(flies, shots.age + 1, options.shot_life)
    return Frame(ships, Shots(terrain.wrapped(ends), shots.velocity, age), closest)


def _fire(options: Options, ships: Ships, shots: Shots, trigger: Array) -> tuple[Ships, Shots]:
    is_free = shots.age >= options.shot_life
    slots = jnp.arange(is_free.shape[1])[None]
    first_free = jnp.min(jnp.where(is_free, slots, slots.size), axis=1)
    fires = (
        trigger
        & ships.alive
        & (ships.reload <= 0)
        & (first_free < min(slots.size, options.max_player_shots))
    )
    muzzle, is_new = (
        options.shot_speed * ships.nose,
        fires[:, None] & (slots == first_free[:, None]),
    )
    shots = Shots(
        position=jnp.where(
            is_new, (ships.position + HULL[0].real * ships.nose)[:, None], shots.position
        ),
        velocity=jnp.where(is_new, (ships.velocity + muzzle)[:, None], shots.velocity),
        age=jnp.where(is_new, 0, shots.age),
    )
    recoil = jnp.where(fires, muzzle * (options.shot_mass / (options.ship_mass + _FUEL_MASS)), 0)
    reload = jnp.maximum(jnp.where(fires, options.fire_repeat_rate, ships.reload) - 1, 0)
    return ships._replace(velocity=ships.velocity - recoil, reload=reload), shots


def _hulls(position: Array, heading: Array) -> Array:
    return position[:, None] + unit(heading)[:, None] * HULL[None]


def _turned(terrain: Terrain, ships: Ships, impulse: Array) -> Ships:
    spin = TURN_RESISTANCE * (ships.spin + impulse)

    def is_stuck(turn: Array) -> Array:
        return terrain.is_solid(_hulls(ships.position, ships.heading + turn)).any(axis=1) & (
            turn != 0
        )

    # A turn that would swing the hull into a wall stops short of it.
    turn = _shortened(spin, is_stuck) if terrain.walls.any() else spin
    return ships._replace(heading=within_a_turn(ships.heading + turn), spin=spin)


def _shortened(turn: Array, is_stuck: Callable[[Array], Array]) -> Array:
    """Take one heading step after another off each turn, for as long as it `is_stuck`."""
    if default_platform() == "cpu":
        return lax.while_loop(
            lambda turn: is_stuck(turn).any(),
            lambda turn: jnp.where(is_stuck(turn), turn - jnp.clip(turn, -1, 1), turn),
            turn,
        )

    def size_if_free(steps_less: Array) -> Array:
        size = jnp.maximum(abs(turn) - steps_less, 0)
        return jnp.where(is_stuck(jnp.sign(turn) * size), 0, size)

    # A GPU would wait in a loop, so it tries them all. No ship turns by more than a half.
    sizes = jax.vmap(size_if_free, out_axes=-1)(lax.iota(np.float32, HEADINGS // 2))
    return jnp.sign(turn) * sizes.max(axis=-1)


def is_bounce(options: Options, speed: Any, nose: Any, normal: Any) -> Any:
    """Tell whether a ship meets a wall slowly enough, and tail first, and so survives."""
    steps = math.floor(options.max_unshielded_player_wall_bounce_angle * HEADINGS / 360)
    widest_angle = min(2 * math.pi * (steps + 0.5) / HEADINGS, math.pi)
    backs_in = dot(nose, normal) >= math.cos(widest_angle) - 1e-6
    return backs_in & (speed <= options.max_unshielded_wall_bounce_speed)


def rebound(options: Options, velocity: Any, normal: Any) -> Any:
    """Return a ship's velocity after it has bounced off a wall."""
    reflected = velocity - 2 * dot(velocity, normal) * normal
    return options.player_wall_bounce_brake_factor * reflected


def _moved(terrain: Terrain, ships: Ships) -> tuple[Array, Array, Array]:
    """Return each ship's move and its velocity after it, and whether it has crashed."""
    options = terrain.options
    # Edges come first, so that the walls are tested along the path that the ship really takes.
    move, onward = _within_edges(terrain, ships.position, ships.velocity)
    share, normal = _first_contact(terrain, ships, move)
    touches = share < 1
    crashes = touches & ~is_bounce(options, length(ships.velocity), ships.nose, normal)
    move *= jnp.where(touches, jnp.maximum(share - _SHORT_OF_WALL / length(move), 0), 1)
    velocity = jnp.where(touches, rebound(options, ships.velocity, normal), onward)
    return move, velocity, crashes


def _within_edges(terrain: Terrain, position: Array, velocity: Array) -> tuple[Array, Array]:
    """Return each ship's move as far as the edges let it go, and its velocity after that."""
    if not terrain.has_edges:
        return velocity, velocity

    def on_one_axis(place: Array, speed: Array, size: float) -> tuple[Array, Array]:
        move = jnp.clip(speed, -place, size - _SHORT_OF_EDGE - place)
        at_edge = -speed if terrain.options.edge_bounce else 0
        return move, jnp.where(move == speed, speed, at_edge)

    move_x, speed_x = on_one_axis(position.real, velocity.real, terrain.size.real)
    move_y, speed_y = on_one_axis(position.imag, velocity.imag, terrain.size.imag)
    return lax.complex(move_x, move_y), lax.complex(speed_x, speed_y)


def _first_contact(terrain: Terrain, ships: Ships, move: Array) -> Hits:
    """Return the earliest hit on a wall by any corner of each ship's hull."""
    corners = _hulls(ships.position, ships.heading)
    hits = cast(terrain, corners.ravel(), jnp.repeat(move, len(HULL)))
    first, *others = (
        Hits(hits.share[corner :: len(HULL)], hits.normal[corner :: len(HULL)])
        for corner in range(len(HULL))
    )
    for other in others:
        first = where(other.share < first.share, other, first)
    return first


def _least_distance(offset: Array, move: Array) -> Array:
    """Return how near to the origin a point comes, as it moves through one frame."""
    when = jnp.clip(-dot(offset, move) / jnp.maximum(dot(move, move), 1e-9), 0, 1)
    return length(offset + when * move)


def _collisions(
    terrain: Terrain, ships: Ships, move: Array, shots: Shots, flies: Array, movers: int
) -> tuple[Array, Array]:
    """Return who is killed, and how near the pilot's shots came. Opponents spare each other."""
    owners, slots = np.arange(len(move)), flies.shape[1]
    killed, closest = [], []
    for ship in range(movers):
        is_foe = (owners == 0) != (ship == 0)
        offsets = terrain.shortest(shots.position - ships.position[ship])
        misses = _least_distance(offsets, shots.velocity - move[ship])
        is_own_and_armed = (owners == ship)[:, None] & (shots.age >= _FRAMES_HARMLESS_TO_OWNER)
        misses = jnp.where(flies & (is_foe[:, None] | is_own_and_armed), misses, np.inf).ravel()
        gaps = _least_distance(
            terrain.shortest(ships.position - ships.position[ship]), move - move[ship]
        )
        rams = (gaps < SHIP_HIT) & is_foe & ships.alive & (owners < movers)
        killed.append((misses.min() < SHOT_HIT) | rams.any())
        closest.append(misses[:slots].min())
    turrets = (0, len(move) - movers)
    from_pilot = jnp.where(
        ships.alive, jnp.pad(jnp.stack(closest), turrets, constant_values=np.inf), np.inf
    )
    return jnp.pad(jnp.stack(killed), turrets), from_pilot
