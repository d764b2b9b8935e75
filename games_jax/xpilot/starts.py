"""Varied starts: how far a ship may be shifted and turned on each base, and still be safe.

XPilot starts a ship in one way on each base, which leaves a pilot few episodes to learn or to be
tested on. But a real map's bases lie against walls, where most other headings end in a crash. So
each heading is tried out here, once for a map. That is done in NumPy, so that it needs no device
and gives every machine the same starts.
"""

import functools
from typing import NamedTuple

import numpy as np

from games_jax.xpilot.flight import is_bounce, rebound
from games_jax.xpilot.gravity import with_margin
from games_jax.xpilot.state import BLOCK, HEADINGS, HULL, UNITS
from games_jax.xpilot.terrain import Terrain

# In pixels on each axis. The small shift keeps the whole hull inside the base's block.
_WIDE_SHIFT, _SMALL_SHIFT = 17.0, 2.0
_EXTREMES = np.array([0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])  # of a shift
_ROOM_AHEAD = np.linspace(0, 2 * BLOCK, 15)  # pixels
_FRAMES_ADRIFT = 90
_ENOUGH_HEADINGS = 12
_NEAR = 10  # heading steps
_MOST_BASES_TRIED = 256  # far more than a playable map has


class Leeway(NamedTuple):
    """How a start may vary, with a row for each of the pilot's bases and then for the others'."""

    shift: np.ndarray  # the most, in pixels on each axis
    headings: np.ndarray  # the safe ones, repeated to fill HEADINGS columns


@functools.lru_cache(maxsize=16)
def leeway_of(terrain: Terrain) -> Leeway:
    """Return how far the start on each base may vary."""
    position = np.concatenate([bases.position for bases in terrain.bases]).astype(complex)
    facing = np.concatenate([bases.heading for bases in terrain.bases])
    # Where no heading is known to be safe, a ship faces about as its base does.
    steps_left = (np.arange(HEADINGS)[None] - facing[:, None]) % HEADINGS
    is_allowed = np.minimum(steps_left, HEADINGS - steps_left) <= _NEAR
    is_in_the_open = np.zeros(len(position), bool)
    if len(position) <= _MOST_BASES_TRIED:
        is_safe = _safe_headings(terrain, position)
        is_allowed = np.where(is_safe.any(axis=1, keepdims=True), is_safe, is_allowed)
        is_in_the_open = _is_in_the_open(terrain, position)
    shift = np.where(is_in_the_open, _WIDE_SHIFT, _SMALL_SHIFT)
    allowed_first = np.argsort(~is_allowed, axis=1, kind="stable")
    picks = np.outer(is_allowed.sum(axis=1), np.arange(HEADINGS)) // HEADINGS
    headings = np.take_along_axis(allowed_first, picks, axis=1)
    return Leeway(shift.astype(np.float32), headings.astype(np.float32))


def _is_in_the_open(terrain: Terrain, position: np.ndarray) -> np.ndarray:
    """Tell which bases have no wall or other base next to them, and no wall to fall against."""
    y, x = _block_of(terrain, position)
    is_taken = terrain.walls.copy()
    is_taken[y, x] = True
    is_taken = with_margin(terrain.options, is_taken, 1)
    taken = np.sum([is_taken[y + row, x + column] for row, column in np.ndindex(3, 3)], axis=0)
    return (taken == 1) & _survives_adrift(terrain, position, _WIDE_SHIFT).all(axis=1)


def _safe_headings(terrain: Terrain, position: np.ndarray) -> np.ndarray:
    """Return [base, heading]: those that are safe adrift, and have room ahead if enough do."""
    survives = _survives_adrift(terrain, position, _SMALL_SHIFT)
    best = survives & _has_room_ahead(terrain, position)
    return np.where(best.sum(axis=1, keepdims=True) >= _ENOUGH_HEADINGS, best, survives)


def _has_room_ahead(terrain: Terrain, position: np.ndarray) -> np.ndarray:
    """Return [base, heading]: whether the hull can go straight on for a while."""
    starts = np.add.outer(position, _SMALL_SHIFT * _EXTREMES)
    swept = np.outer(UNITS, np.add.outer(_ROOM_AHEAD, HULL))
    return ~_is_solid(terrain, np.add.outer(starts, swept)).any(axis=(1, 3))


def _survives_adrift(terrain: Terrain, position: np.ndarray, shift: float) -> np.ndarray:
    """Return [base, heading]: whether a ship that is left alone survives, however it is shifted."""
    survives = np.ones((len(position), HEADINGS), bool)
    falls = terrain.gravity[_block_of(terrain, position)] != 0
    if terrain.walls.any() and falls.any():
        starts = np.add.outer(position[falls], shift * _EXTREMES)
        survives[falls] = _survives_fall(terrain, starts).all(axis=1)
    return survives


def _survives_fall(terrain: Terrain, starts: np.ndarray) -> np.ndarray:
    """Drop a ship from each start at each heading, and tell whether it only ever bounces."""
    options = terrain.options
    position, nose = (grid.ravel() for grid in np.meshgrid(starts, UNITS, indexing="ij"))
    hull = np.outer(nose, HULL)
    velocity, is_alive = np.zeros_like(position), np.ones(len(position), bool)
    for _ in range(_FRAMES_ADRIFT):
        velocity += terrain.gravity[_block_of(terrain, position)]
        velocity *= 1 - options.friction
        # Only the end of a move is looked at, so a ship this fast could pass through a wall.
        is_alive &= abs(velocity) < BLOCK
        is_in_wall = _is_solid(terrain, (position + velocity)[:, None] + hull)
        touches = is_in_wall.any(axis=1)
        corner = position[touches] + hull[touches, is_in_wall[touches].argmax(axis=1)]
        impact = velocity[touches]
        normal = _normal(terrain, corner, impact)
        is_alive[touches] &= is_bounce(options, abs(impact), nose[touches], normal)
        velocity[touches] = rebound(options, impact, normal)
        position[~touches] += velocity[~touches]
    return is_alive.reshape(*starts.shape, HEADINGS)


def _normal(terrain: Terrain, start: np.ndarray, move: np.ndarray) -> np.ndarray:
    """Return the outward normal of the wall in which each move ends."""
    end = start + move
    slope = terrain.slopes[_block_of(terrain, end)]
    meets_slope = _height_above(slope, start - _middle(end)) > 0
    meets_side = start.real // BLOCK != end.real // BLOCK
    face = np.where(meets_side, -np.sign(move.real), -1j * np.sign(move.imag))
    return np.where(meets_slope, slope, face)


def _is_solid(terrain: Terrain, place: np.ndarray) -> np.ndarray:
    block = _block_of(terrain, place)
    is_under = _height_above(terrain.slopes[block], place - _middle(place)) <= 0
    return terrain.walls[block] & is_under


def _height_above(slope: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (offset * slope.conj()).real


def _middle(place: np.ndarray) -> np.ndarray:
    return BLOCK * (np.floor(place.real / BLOCK) + 0.5 + 1j * (np.floor(place.imag / BLOCK) + 0.5))


def _block_of(terrain: Terrain, place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column of the block that holds each place, or else of the nearest."""
    height, width = terrain.letters.shape
    y, x = (np.floor(part / BLOCK).astype(int) for part in (place.imag, place.real))
    if terrain.options.edge_wrap:
        return y % height, x % width
    return y.clip(0, height - 1), x.clip(0, width - 1)
