"""A map as tables: walls to cast rays at, gravity, and bases."""

import dataclasses
import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax.xpilot.bases import Bases, find_bases
from games_jax.xpilot.gravity import gravity_field
from games_jax.xpilot.maps import Map, Options
from games_jax.xpilot.state import BLOCK, dot

# Each slope's normal, which points away from its solid corner.
_SLOPES = {"s": 1 - 1j, "a": -1 - 1j, "w": 1 + 1j, "q": -1 + 1j}


@dataclasses.dataclass(frozen=True, eq=False)
class Terrain:
    """Tables are [y, x] in blocks, from the bottom left."""

    options: Options
    letters: np.ndarray

    @property
    def size(self) -> complex:
        """Width and height in pixels."""
        return BLOCK * complex(self.options.map_width, self.options.map_height)

    @functools.cached_property
    def slopes(self) -> np.ndarray:
        """The normal of each sloped block, and 0 elsewhere."""
        normals = sum((self.letters == letter) * normal for letter, normal in _SLOPES.items())
        return np.asarray(normals / np.sqrt(2), np.complex64)

    @functools.cached_property
    def walls(self) -> np.ndarray:
        """Which blocks are solid or sloped."""
        return np.isin(self.letters, ["x", "#", *_SLOPES])

    @functools.cached_property
    def has_edges(self) -> bool:
        """Whether a ship can reach an edge: the map neither wraps nor has a solid border."""
        is_solid = self.walls & (self.slopes == 0)
        is_enclosed = is_solid[[0, -1]].all() and is_solid[:, [0, -1]].all()
        return not (self.options.edge_wrap or is_enclosed)

    @functools.cached_property
    def gravity(self) -> np.ndarray:
        """The acceleration in each block."""
        return gravity_field(self.options, self.letters)

    @functools.cached_property
    def bases(self) -> tuple[Bases, Bases]:
        """The pilot's bases and its opponents'."""
        return find_bases(self.options, self.letters, self.gravity)

    @functools.cached_property
    def clearings(self) -> np.ndarray:
        """For each block, a large rectangle with no wall: its reach left, down, right and up.

        A ray crosses a whole clearing in one go, so most take a step or two.
        """
        sums = np.pad(
            np.pad(self.walls, 1, constant_values=True).cumsum(0).cumsum(1), ((1, 0), (1, 0))
        )
        height, width = self.walls.shape
        y, x = np.mgrid[1 : height + 1, 1 : width + 1]
        reach: Any = np.zeros((4, *x.shape), np.int32)
        grew = ~self.walls
        while grew.any():
            before = reach.sum(axis=0)
            for side in range(4):
                trial = reach[:, grew] + np.eye(4, dtype=int)[:, side, None]
                left, low = x[grew] - trial[0], y[grew] - trial[1]
                right, top = x[grew] + trial[2] + 1, y[grew] + trial[3] + 1
                walls = sums[top, right] - sums[low, right] - sums[top, left] + sums[low, left]
                reach[side][grew] += walls == 0
            grew = reach.sum(axis=0) > before
        return reach.astype(np.float32)

    def wrapped(self, place: Array) -> Array:
        """Return the same place within the map, if that wraps."""
        return self._reduced(place, 0) if self.options.edge_wrap else place

    def shortest(self, offset: Array) -> Array:
        """Return the shortest way between two places that are this far apart."""
        return self._reduced(offset, 0.5) if self.options.edge_wrap else offset

    def _reduced(self, vector: Array, shift: float) -> Array:
        x, y = (
            part - size * jnp.floor(part / size + shift)
            for part, size in ((vector.real, self.size.real), (vector.imag, self.size.imag))
        )
        return lax.complex(x, y)

    def contains(self, place: Array) -> Array:
        """Tell whether a place is on the map."""
        is_across = (place.real >= 0) & (place.real < self.size.real)
        return (
            is_across & (place.imag >= 0) & (place.imag < self.size.imag)
        ) | self.options.edge_wrap

    def at(self, table: np.ndarray, place: Array) -> Array:
        """Look up the block that holds each place, or else the nearest."""
        (height, width), block = table.shape, _block(place)
        x, y = block.real.astype(np.int32), block.imag.astype(np.int32)
        x, y = (x % width, y % height) if self.options.edge_wrap else (x, y)
        return jnp.asarray(table.ravel())[
            jnp.clip(y, 0, height - 1) * width + jnp.clip(x, 0, width - 1)
        ]

    def gravity_at(self, place: Array) -> Array:
        """Return the acceleration at each place."""
        return self.at(self.gravity, place) if self.gravity.any() else jnp.zeros_like(place)

    def is_solid(self, place: Array) -> Array:
        """Tell whether each place is inside a wall."""
        if not self.walls.any():
            return jnp.zeros(place.shape, bool)
        is_solid = self.at(self.walls, place) & self.contains(place)
        if self.slopes.any():
            is_solid &= dot(self.at(self.slopes, place), place - middle_of_block(place)) <= 0
        return is_solid


def _block(place: Array) -> Array:
    return lax.complex(jnp.floor(place.real / BLOCK), jnp.floor(place.imag / BLOCK))


def middle_of_block(place: Array) -> Array:
    """Return the centre of the block that holds each place."""
    return BLOCK * (_block(place) + (0.5 + 0.5j))


@functools.lru_cache(maxsize=16)
def terrain_of(arena: Map) -> Terrain:
    """Return a map's tables. Each is made when it is first needed."""
    return Terrain(arena.options, np.array([list(row) for row in reversed(arena.rows)]))
