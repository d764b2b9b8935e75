"""A map's bases: where they are, whose they are, and which way they face."""

from typing import NamedTuple

import numpy as np

from games_jax.xpilot.gravity import with_margin
from games_jax.xpilot.maps import Options
from games_jax.xpilot.state import BLOCK, HEADINGS

_ROBOT_TEAM = "0"
# As (x, y), in the order of their headings: right, up, left and down.
_WAYS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_RIGHT, _UP, _LEFT, _DOWN = range(4)
_NO_GRAVITY = 1e-6  # what rounding leaves of pulls that cancel


class Bases(NamedTuple):
    """The middle of each base, and the heading that XPilot gives a ship there."""

    position: np.ndarray
    heading: np.ndarray


def find_bases(options: Options, letters: np.ndarray, gravity: np.ndarray) -> tuple[Bases, Bases]:
    """Return the pilot's bases and its opponents'."""
    y, x = np.nonzero(np.isin(letters, list("0123456789_")))
    position = (BLOCK * (x + 0.5 + 1j * (y + 0.5))).astype(np.complex64)
    attractors = with_margin(options, letters == "$", 1)
    has_attractor = np.array([attractors[y + 1 + up, x + 1 + right] for right, up in _WAYS])
    heading = (_facing(gravity[y, x], has_attractor) * HEADINGS / 4).astype(np.float32)
    is_own = _is_own(np.where(letters[y, x] == "_", _ROBOT_TEAM, letters[y, x]))
    return Bases(position[is_own], heading[is_own]), Bases(position[~is_own], heading[~is_own])


def _is_own(teams: np.ndarray) -> np.ndarray:
    """Give the pilot the lowest team but the robots'. The bases of a single team take turns."""
    if len(set(teams)) < 2:
        return np.arange(len(teams)) % 2 == 0
    return teams == min(set(teams) - {_ROBOT_TEAM})


def _facing(gravity: np.ndarray, has_attractor: np.ndarray) -> np.ndarray:
    """Return each base's index into `_WAYS`. `has_attractor` is [way, base]."""
    # An angle halfway between two ways goes to the anticlockwise one, whatever the rounding.
    quarters = np.floor(np.angle(-gravity) / (np.pi / 2) + 0.5 + 1e-5).astype(int) % 4
    against_gravity = np.where(abs(gravity) > _NO_GRAVITY, quarters, _UP)
    agrees = has_attractor[against_gravity, np.arange(len(gravity))]
    by_priority = [_UP, _DOWN, _RIGHT, _LEFT]
    first_attractor = np.select(list(has_attractor[by_priority]), by_priority, against_gravity)
    return np.where(agrees, against_gravity, first_attractor)
