"""What a ship senses: Xpilot-AI's readings for the advisors, and our own for a network."""

from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.indexing import take
from games_jax.native import cpu_barrier
from games_jax.xpilot.rays import LONGEST_RAY, cast
from games_jax.xpilot.state import (
    HALF_VIEW,
    HEADINGS,
    XPilotState,
    degrees,
    dot,
    heading_step,
    length,
    within_a_turn,
)
from games_jax.xpilot.terrain import Terrain

SensesName = Literal["advisors", "pilot"]
FEELER = LONGEST_RAY
COMPASS_FEELERS = np.exp(1j * np.radians([67, 112, 157, 202, 247, 292, 337, 22])).astype(
    np.complex64
)
UNSEEN = 9999
_HARMLESS = 30_000
_FRAMES_UNSEEN = 2  # a client needs them to tell a shot's velocity
OWN_FEELERS = np.exp(2j * np.pi * np.arange(8) / 8).astype(np.complex64)


class Enemy(NamedTuple):
    """The nearest living ship of the other side. Its bearing is known even out of view."""

    offset: Array
    velocity: Array
    nose: Array
    exists: Array
    is_seen: Array


class Threats(NamedTuple):
    """Every shot slot. `alert` is the miss distance plus 5 for each frame until then."""

    offset: Array
    velocity: Array
    miss: Array  # where it will pass
    frames: Array
    alert: Array  # infinite for one that is not seen


def _in_view(offset: Array) -> Array:
    return jnp.maximum(abs(offset.real), abs(offset.imag)) <= HALF_VIEW


def nearest_enemy(
    terrain: Terrain, state: XPilotState, ship: int, *, in_view: bool = False
) -> Enemy:
    """Find a ship's nearest enemy, or with `in_view` the nearest that it can see."""
    ships = state.ships
    offsets = terrain.shortest(ships.position - ships.position[ship])
    is_foe = ships.alive & ((np.arange(len(offsets)) == 0) != (ship == 0))
    if in_view:
        is_foe &= _in_view(offsets)
    if len(offsets) == 2:
        index = jnp.int32(1 - ship)
    else:
        index = jnp.argmin(jnp.where(is_foe, dot(offsets, offsets), np.inf))
    offset, velocity, nose, exists = (
        take(c, index) for c in (offsets, ships.velocity, ships.nose, is_foe)
    )
    return Enemy(offset, velocity, nose, exists, exists & _in_view(offset))


def threats(terrain: Terrain, state: XPilotState, ship: int) -> Threats:
    """Look at every shot, the ship's own too."""
    position, velocity, age = (column.ravel() for column in state.shots)
    offset = terrain.shortest(position - state.ships.position[ship])
    closing = velocity - state.ships.velocity[ship]
    when = -dot(offset, closing) / jnp.maximum(dot(closing, closing), 1e-6)
    miss, frames = offset + when * closing, jnp.trunc(when)
    alert = jnp.where(frames > 0, length(miss) + 5 * frames, _HARMLESS)
    is_seen = (age >= _FRAMES_UNSEEN) & (age < terrain.options.shot_life) & _in_view(offset)
    return Threats(offset, velocity, miss, frames, jnp.where(is_seen, alert, np.inf))


def feel(terrain: Terrain, place: Array, directions: Array) -> Array:
    """Return the whole pixels to the first wall along each unit vector, up to `FEELER`."""
    start = jnp.broadcast_to(place, directions.shape)
    return jnp.floor(FEELER * cast(terrain, start, FEELER * directions, feels=True).share + 1e-3)


def velocity_reading(velocity: Array) -> Array:
    """Return a velocity as the server sends it, in whole pixels toward zero."""
    return lax.complex(jnp.trunc(velocity.real), jnp.trunc(velocity.imag))


def direction_of(vector: Array, otherwise: Any) -> Array:
    """Return a vector's unit vector, if it has one."""
    size = length(vector)
    return jnp.where(size > 0, vector * (1 / jnp.maximum(size, 1e-9)), otherwise)


def lead(enemy: Enemy, own_velocity: Array, shot_speed: float) -> Array:
    """Return the offset to aim at, if both ships hold their velocities."""
    return enemy.offset + (enemy.velocity - own_velocity) * (length(enemy.offset) / shot_speed)


class Readings(NamedTuple):
    """The `advisors` observation. Angles are whole degrees. Shots have a value for each slot."""

    heading: Array
    speed: Array
    tracking: Array
    wall_on_track: Array
    wall_ahead: Array
    wall_behind: Array
    enemy_distance: Array
    enemy_bearing: Array
    enemy_speed: Array
    walls: Array  # along COMPASS_FEELERS
    shot_rank: Array  # by alert, from 0; UNSEEN for one that is not listed
    shot_x: Array
    shot_y: Array
    shot_velocity_x: Array
    shot_velocity_y: Array

    @staticmethod
    def size(slots: int) -> int:
        """Return the observation's length."""
        return 9 + len(COMPASS_FEELERS) + 5 * slots

    @staticmethod
    def of(observation: Array) -> "Readings":
        """Name the parts of an observation."""
        scalars, walls, shots = jnp.split(observation, [9, Readings.size(0)])
        return Readings._make((*scalars, walls, *shots.reshape(5, -1)))


def for_advisors(terrain: Terrain, state: XPilotState, ship: int) -> Array:
    """Return Xpilot-AI's readings, rounded as it rounds them."""
    ships, shots = state.ships, threats(terrain, state, ship)
    enemy = nearest_enemy(terrain, state, ship)
    # The view is square, so a far enemy may be in its corner while a nearer one is past its side.
    has_choice = len(ships.alive) > 2
    visible = nearest_enemy(terrain, state, ship, in_view=True) if has_choice else enemy
    nose, velocity = ships.nose[ship], velocity_reading(ships.velocity[ship])
    heading, track = _whole_degrees(heading_step(ships.heading[ship])), direction_of(velocity, nose)
    directions = jnp.concatenate([jnp.stack([track, nose, -nose]), COMPASS_FEELERS])
    felt = feel(terrain, ships.position[ship], directions)
    bearing = jnp.floor(
        jnp.arctan2(enemy.offset.imag, enemy.offset.real) * (HEADINGS / (2 * np.pi)) + 1e-3
    )
    alert = cpu_barrier(shots.alert)
    comes_before = (alert[None] < alert[:, None]) | (
        (alert[None] == alert[:, None]) & np.tri(len(alert), k=-1, dtype=bool)
    )
    scalars = [
        *(heading, jnp.floor(length(velocity)), degrees(track), *felt[:3]),
        jnp.where(visible.is_seen, jnp.floor(length(visible.offset)), UNSEEN),
        jnp.where(enemy.exists, _whole_degrees(within_a_turn(bearing)), 0),
        jnp.where(visible.is_seen, jnp.floor(length(visible.velocity)), 0),
    ]
    rank = comes_before.sum(axis=1, dtype=np.int16)  # a narrow sum takes fewer vector additions
    is_listed = jnp.isfinite(alert)
    parts = (shots.offset.real, shots.offset.imag, shots.velocity.real, shots.velocity.imag)
    columns = [
        jnp.where(is_listed, rank, UNSEEN),
        *(jnp.where(is_listed, part, 0) for part in parts),
    ]
    pieces = cpu_barrier([_vector(scalars), felt[3:], *columns])
    return jnp.concatenate(pieces, dtype=np.float32)


def _whole_degrees(step: Array) -> Array:
    return jnp.floor(step * (360 / HEADINGS))


def _vector(values: list[Any]) -> Array:
    return jnp.stack(cpu_barrier([jnp.float32(value) for value in values]))


PILOT_SENSES = (
    *("speed ahead", "speed left", "reloading", "wall on track"),
    *(f"wall {angle}°" for angle in range(0, 360, 45)),
    *("enemy near", "enemy hidden", "aim ahead", "aim left", "aim fine", "closing", "faces us"),
    *("danger", "dodge ahead", "dodge left"),
)


def for_pilot(terrain: Terrain, state: XPilotState, ship: int) -> Array:
    """Return senses that turn with the ship, in the order of `PILOT_SENSES`."""
    ships, enemy, shots = (
        state.ships,
        nearest_enemy(terrain, state, ship),
        threats(terrain, state, ship),
    )
    nose, velocity = ships.nose[ship], ships.velocity[ship]
    toward, own_frame = direction_of(enemy.offset, nose), jnp.conj(nose)
    directions = jnp.concatenate(
        [jnp.stack([toward, direction_of(velocity, nose)]), nose * OWN_FEELERS]
    )
    to_wall_on_line, *walls = feel(terrain, ships.position[ship], directions)
    distance = length(enemy.offset)
    ahead_of_it = lead(enemy, velocity, terrain.options.shot_speed)
    aim = (
        direction_of(jnp.where(enemy.is_seen, ahead_of_it, enemy.offset), nose)
        * own_frame
        * enemy.exists
    )
    worst = jnp.argmin(shots.alert)
    danger = jnp.clip(1 - take(shots.alert, worst) / 150, 0, 1)
    dodge = -direction_of(take(shots.miss, worst), 0) * own_frame * danger
    speed = velocity * own_frame / 8
    return _vector(
        [
            *(
                speed.real,
                speed.imag,
                ships.reload[ship] / max(terrain.options.fire_repeat_rate, 1),
            ),
            *((1 - wall / FEELER) ** 2 for wall in walls),
            jnp.where(enemy.is_seen, 1 - distance / (1.5 * HALF_VIEW), 0),
            enemy.exists & (to_wall_on_line < jnp.minimum(distance - 1, FEELER)),
            *(aim.real, aim.imag, jnp.clip(8 * aim.imag, -1, 1)),
            jnp.where(enemy.is_seen, dot(velocity - enemy.velocity, toward) / 8, 0),
            jnp.where(enemy.is_seen, -dot(enemy.nose, toward), 0),
            *(2 * danger, 2 * dodge.real, 2 * dodge.imag),
        ]
    )
