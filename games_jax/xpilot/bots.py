"""The scripted opponents."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax.xpilot.flight import TURN_RESISTANCE
from games_jax.xpilot.senses import Enemy, direction_of, feel, lead, nearest_enemy
from games_jax.xpilot.state import (
    DRAWS_PER_FRAME,
    HEADINGS,
    Command,
    XPilotState,
    degrees,
    dot,
    length,
    the_short_way,
    turn_toward,
)
from games_jax.xpilot.terrain import Terrain

_POWER, _TURN_SPEED, _THRUST_CHANCE, _RANGE = 35.0, 53.3, 0.1, 1000
_FRAMES_OF_WARNING, _WALL_MARGIN, _FAST = 25, 40, 10
_TURRET_ERROR = 2  # heading steps


def _luck(state: XPilotState, ship: Array | int) -> Array:
    return state.draws.uniform(state.frame * DRAWS_PER_FRAME + ship)


def roaming(terrain: Terrain, state: XPilotState, ship: int) -> Command:
    """Drift toward the pilot and shoot at it, but first brake if a wall is coming or it is fast."""
    nose, velocity = state.ships.nose[ship], state.ships.velocity[ship]
    enemy, speed = nearest_enemy(terrain, state, ship), length(velocity)
    aim, track = lead(enemy, velocity, terrain.options.shot_speed), direction_of(velocity, nose)
    (to_wall,) = feel(terrain, state.ships.position[ship], track[None])
    brakes = ((to_wall < _WALL_MARGIN + _FRAMES_OF_WARNING * speed) & (speed > 1)) | (speed > _FAST)
    turn = turn_toward(degrees(nose), degrees(jnp.where(brakes, -track, aim)), _TURN_SPEED)
    return Command(
        turn=jnp.where(brakes, 3 * turn, turn),
        thrust=jnp.where(brakes, dot(nose, track) < -0.8, _luck(state, ship) < _THRUST_CHANCE),
        power=jnp.float32(_POWER),
        fire=(length(aim) < _RANGE) & (dot(nose, aim) > 0.95 * length(aim)),
    )


def turrets(terrain: Terrain, state: XPilotState) -> Command:
    """Return each ship's command as a turret that leads the pilot, a little astray, and fires."""
    ships = state.ships
    offsets = terrain.shortest(ships.position[0] - ships.position)
    pilot = Enemy._make((offsets, ships.velocity[0], None, None, None))
    aim = lead(pilot, ships.velocity, terrain.options.shot_speed)
    error = _TURRET_ERROR * (2 * _luck(state, jnp.arange(len(aim))) - 1)
    target = jnp.arctan2(aim.imag, aim.real) * (HEADINGS / (2 * np.pi)) + error
    turn = the_short_way(target - ships.heading, HEADINGS) / TURN_RESISTANCE - ships.spin
    return Command(
        turn=turn,
        thrust=jnp.zeros(len(turn), bool),
        power=jnp.zeros_like(turn),
        fire=jnp.ones(len(turn), bool),
    )
