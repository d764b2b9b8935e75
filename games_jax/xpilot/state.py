"""What an XPilot episode remembers, and its geometry.

Units are pixels and frames. A place or a velocity is a complex number, with y pointing up.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.random import Draws

BLOCK = 35
HEADINGS = 128
HULL = np.array([15, -9 + 8j, -9 - 8j], np.complex64)  # the nose, with the gun, comes first
HALF_VIEW = 384
DRAWS_PER_FRAME = 64
UNITS = np.exp(2j * np.pi * np.arange(HEADINGS) / HEADINGS).round(9).astype(np.complex64)


class Command(NamedTuple):
    """A ship's controls for one frame. `turn` is an impulse, in heading steps, to the left."""

    turn: Array
    thrust: Array
    power: Array
    fire: Array


class Ships(NamedTuple):
    """The pilot's ship, and then its opponents'."""

    position: Array
    velocity: Array
    heading: Array  # in steps, not rounded
    spin: Array
    reload: Array  # frames until it can fire
    alive: Array

    @property
    def nose(self) -> Array:
        """The unit vector that each ship faces."""
        return unit(self.heading)


class Shots(NamedTuple):
    """A row of slots for each ship. A slot is free once its `age` reaches a shot's life."""

    position: Array
    velocity: Array
    age: Array


class XPilotState(NamedTuple):
    """One episode. `kills` and `deaths` are the pilot's."""

    draws: Draws
    side: Array  # 1 if the pilot starts on the opponents' bases, and they on its
    ships: Ships
    shots: Shots
    frame: Array  # with those spent waiting to respawn
    kills: Array
    deaths: Array
    closest_shot: Array  # the pilot's, to an opponent
    score: Array
    won: Array
    done: Array
    orders: Command | None = None  # during a step, those of a second player


def heading_step(heading: Array) -> Array:
    """Round a heading to the step that thrust, hull and sensors use."""
    return jnp.floor(heading + 0.5).astype(np.int32) & (HEADINGS - 1)


def unit(heading: Array) -> Array:
    """Return the unit vector of a heading."""
    return jnp.asarray(UNITS)[heading_step(heading)]


def dot(a: Array, b: Array) -> Array:
    """Return the scalar product of two vectors."""
    return a.real * b.real + a.imag * b.imag


def length(vector: Array) -> Array:
    """Return a vector's length, sooner than `abs` would."""
    return jnp.sqrt(dot(vector, vector))


def degrees(vector: Array) -> Array:
    """Return a vector's direction in whole degrees, from 0 to 359."""
    # The nudge keeps rounding from turning 90 into 89.
    angle = jnp.floor(jnp.arctan2(vector.imag, vector.real) * (180 / np.pi) + 1e-3)
    return jnp.where(angle < 0, angle + 360, angle)


def within_a_turn(heading: Array) -> Array:
    """Return `heading % HEADINGS`, without the library call that a float's remainder costs."""
    return heading - HEADINGS * jnp.floor(heading / HEADINGS)


def the_short_way(angle: Array, circle: float = 360) -> Array:
    """Return the same turn as one of at most half a circle."""
    return angle - circle * jnp.floor(angle / circle + 0.5)


def turn_toward(heading: Array, target: Array, turn_speed: Array | float) -> Array:
    """Return the impulse of one call to Xpilot-AI's `turnToDeg`. The angles are in degrees."""
    error = the_short_way(target - heading)
    size = jnp.clip(jnp.where(abs(error) > 20, 22, 2) * turn_speed / 64, 4, 64)
    return jnp.where(abs(error) < 2, 0, jnp.sign(error) * size)
