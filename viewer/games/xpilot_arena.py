"""XPilot's map through a camera: its walls, its gravity, and a small copy of the whole."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface

from games_jax.xpilot.state import BLOCK
from games_jax.xpilot.terrain import Terrain
from viewer import theme
from viewer.canvas import Canvas

_GRID = 4 * BLOCK
_ARROW_SPACING = 2  # blocks
_WEAKEST_GRAVITY, _STRONG_GRAVITY = 0.02, 3.0
_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2


class Camera(NamedTuple):
    """Puts the place `middle` at the centre of `area`, at `scale` pixels for one of the game's."""

    area: Rect
    middle: complex
    scale: float

    @property
    def reach(self) -> complex:
        """Half of the width and the height that are in view."""
        return complex(*self.area.size) / (2 * self.scale)

    def at(self, places: Any) -> np.ndarray:
        """Return the pixel of each place."""
        offsets = self.scale * (np.asarray(places) - self.middle)
        return np.stack([self.area.centerx + offsets.real, self.area.centery - offsets.imag], -1)

    def sees(self, places: Any, margin: Any = 0j) -> np.ndarray:
        """Tell which places are in view, or within a margin's width and height of it."""
        offsets, reach = np.asarray(places) - self.middle, self.reach + margin
        return (abs(offsets.real) <= reach.real) & (abs(offsets.imag) <= reach.imag)

    def copies(self, terrain: Terrain) -> Iterator["Camera"]:
        """Yield a camera for each copy of the map in view: one, unless the map wraps."""
        if not terrain.options.edge_wrap:
            yield self
            return
        low, high, size = self.middle - self.reach, self.middle + self.reach, terrain.size
        for column in range(math.floor(low.real / size.real), math.ceil(high.real / size.real)):
            for row in range(math.floor(low.imag / size.imag), math.ceil(high.imag / size.imag)):
                shift = complex(column * size.real, row * size.imag)
                yield self._replace(middle=self.middle - shift)


def draw_arena(canvas: Canvas, camera: Camera, terrain: Terrain) -> None:
    """Draw all that does not move."""
    canvas.box(camera.area, theme.RAISED)
    for copy in camera.copies(terrain):
        _draw_space(canvas, copy, terrain)
    for copy in camera.copies(terrain):
        _draw_gravity(canvas, copy, terrain)
        _draw_walls(canvas, copy, terrain)


def draw_overview(canvas: Canvas, corner: Rect, camera: Camera, terrain: Terrain) -> Camera:
    """Draw the whole map in `corner`, with a frame around the view. Return the camera for that."""
    scale = min(corner.width / terrain.size.real, corner.height / terrain.size.imag)
    area = Rect(0, 0, max(scale * terrain.size.real, 1), max(scale * terrain.size.imag, 1))
    area.bottomright = corner.bottomright
    whole = Camera(area, terrain.size / 2, scale)
    canvas.box(area.inflate(canvas.px(8), canvas.px(8)), theme.BACKGROUND, canvas.px(4))
    canvas.surface.blit(_small_map(terrain, area.size), area)
    for copy in camera.copies(terrain):
        view = _rect_between(*whole.at([copy.middle - copy.reach, copy.middle + copy.reach]))
        pygame.draw.rect(canvas.surface, theme.MUTED, view.clip(area), 1)
    return whole


def _draw_space(canvas: Canvas, camera: Camera, terrain: Terrain) -> None:
    """A grid shows that the camera moves."""
    space = _rect_between(*camera.at([0, terrain.size])).clip(camera.area)
    canvas.box(space, theme.PANEL)
    lines = np.arange(0, max(terrain.size.real, terrain.size.imag), _GRID)
    for x, y in camera.at(lines * (1 + 1j)).round().tolist():
        for line in (Rect(x, space.top, 1, space.height), Rect(space.left, y, space.width, 1)):
            canvas.surface.fill(theme.RAISED, line.clip(space))


def _draw_gravity(canvas: Canvas, camera: Camera, terrain: Terrain) -> None:
    places, pulls = _arrows(terrain)
    is_seen = camera.sees(places, BLOCK * (1 + 1j))
    places, pulls = places[is_seen], pulls[is_seen]
    strengths = np.sqrt(np.minimum(abs(pulls) / _STRONG_GRAVITY, 1))
    chevrons = camera.at(places[:, None] + np.outer(pulls / abs(pulls), [-6 + 8j, 6, -6 - 8j]))
    for chevron, strength in zip(chevrons.tolist(), strengths.tolist(), strict=True):
        colour = theme.mix(theme.PANEL, theme.BLUE, 0.2 + 0.7 * strength)
        pygame.draw.aalines(canvas.surface, colour, False, chevron)


def _draw_walls(canvas: Canvas, camera: Camera, terrain: Terrain) -> None:
    middles, halves = _runs(terrain)
    is_seen = camera.sees(middles, halves)
    middles, halves = middles[is_seen], halves[is_seen]
    corners = camera.at(np.stack([middles - halves, middles + halves], axis=1))
    for low, high in corners.tolist():
        canvas.surface.fill(theme.LINE, _rect_between(low, high).clip(camera.area))
    slopes = _slopes(terrain)
    for triangle in camera.at(slopes[camera.sees(slopes[:, 0], BLOCK * (1 + 1j))]):
        canvas.polygon(triangle, theme.LINE)


def _rect_between(lower_left: Any, upper_right: Any) -> Rect:
    left, bottom, right, top = (round(part) for part in (*lower_left, *upper_right))
    return Rect(left, top, right - left, bottom - top)


@functools.lru_cache(maxsize=4)
def _runs(terrain: Terrain) -> tuple[np.ndarray, np.ndarray]:
    """Return the middle and the half size of each row of square blocks."""
    is_square = terrain.walls & (terrain.slopes == 0)
    rows, ends = np.nonzero(np.diff(is_square, prepend=False, append=False))
    rows, starts, stops = rows[::2], ends[::2], ends[1::2]
    return BLOCK * ((starts + stops) / 2 + 1j * (rows + 0.5)), BLOCK * (stops - starts + 1j) / 2


@functools.lru_cache(maxsize=4)
def _slopes(terrain: Terrain) -> np.ndarray:
    """Return the three corners of each sloped block."""
    triangles = [
        complex(x + 0.5, y + 0.5) + _SQUARE[(_SQUARE * np.conj(terrain.slopes[y, x])).real < 0.1]
        for y, x in np.argwhere(terrain.slopes).tolist()
    ]
    return BLOCK * np.array(triangles, complex).reshape(-1, 3)


@functools.lru_cache(maxsize=4)
def _arrows(terrain: Terrain) -> tuple[np.ndarray, np.ndarray]:
    """Return some of the places that have gravity, and its pull there."""
    pulls = terrain.gravity[::_ARROW_SPACING, ::_ARROW_SPACING]
    y, x = np.nonzero(abs(pulls) > _WEAKEST_GRAVITY)
    return BLOCK * (_ARROW_SPACING * (x + 1j * y) + 0.5 + 0.5j), pulls[y, x]


@theme.cached(4)
def _small_map(terrain: Terrain, size: tuple[int, int]) -> Surface:
    blocks = np.where(terrain.walls[::-1].T[..., None], theme.LINE, theme.PANEL)
    picture = Surface(blocks.shape[:2])
    pygame.surfarray.blit_array(picture, blocks)
    is_shrunk = size[0] < len(blocks)
    return (pygame.transform.smoothscale if is_shrunk else pygame.transform.scale)(picture, size)
