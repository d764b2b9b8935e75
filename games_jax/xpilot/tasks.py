"""What a pilot is asked to do: where, against whom, for how long, and for what points."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import jax.numpy as jnp
from jax import Array

TaskName = Literal["maneuver", "attack", "defend", "duel"]
_DEATH_PENALTY = 280


class Events(NamedTuple):
    """What happened to the pilot in one frame."""

    speed: Array  # as its sensor reads it
    kills: Array
    died: Array
    foes_are_dead: Array


class Task(NamedTuple):
    """`opponents` move and can die, unless they are `turrets`."""

    arena: str
    opponents: int
    frames: int
    points: Callable[[Events], Array]
    turrets: bool = False


def _maneuver(events: Events) -> Array:
    return jnp.where(events.died, -_DEATH_PENALTY, 1 + events.speed / 2)


def _attack(events: Events) -> Array:
    return 200 * events.kills


def _defend(events: Events) -> Array:
    return jnp.where(events.died, -_DEATH_PENALTY, 10)


def _duel(events: Events) -> Array:
    return events.foes_are_dead.astype(jnp.int32) - events.died


TASKS: dict[TaskName, Task] = {
    "maneuver": Task("box", 0, 1680, _maneuver),
    "attack": Task("wrapped", 1, 1680, _attack),
    "defend": Task("well", 8, 5040, _defend, turrets=True),
    "duel": Task("box", 1, 1680, _duel),
}
