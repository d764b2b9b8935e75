"""Smooth shapes and text on a pygame surface."""

import contextlib
import functools
import importlib.util
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pygame
from pygame import Rect, Surface

from viewer import theme
from viewer.theme import Colour

Point = Sequence[float] | np.ndarray
DESIGN_SIZE = (1280, 720)
_OVERSAMPLING = 4
_SMALLEST_TEXT = 9


class Canvas:
    """Draws in pixels. `unit` is how many of them make one pixel of a 1280 x 720 window."""

    def __init__(self, surface: Surface, unit: float | None = None) -> None:
        """A surface that is only a part of a picture is given that picture's `unit`."""
        self.surface = surface
        self.area = surface.get_rect()
        self.unit = unit or min(self.area.width / DESIGN_SIZE[0], self.area.height / DESIGN_SIZE[1])

    def px(self, length: float) -> int:
        """Scale a length of the design to this surface."""
        return max(round(length * self.unit), 1)

    def inset(self, area: Rect, margin: float) -> Rect:
        """Return what is left of `area` inside a margin."""
        return area.inflate(-2 * self.px(margin), -2 * self.px(margin))

    @contextlib.contextmanager
    def stage(self, area: Rect, colour: Colour, radius: float = 12) -> Iterator[None]:
        """Fill `area`, keep the block's drawing inside it, and then round its corners."""
        self.surface.set_clip(area)
        self.surface.fill(colour, area)
        yield
        self.surface.set_clip(None)
        self._corners(area, self.px(radius), (*theme.BACKGROUND, 255), (*theme.BACKGROUND, 0))

    def box(self, area: Rect, colour: Colour, radius: float = 0) -> None:
        """Fill a rectangle, with corners of this radius in pixels."""
        corner = min(round(radius), area.width // 2, area.height // 2)
        pygame.draw.rect(self.surface, colour, area.inflate(-2 * corner, 0))
        if corner > 0:
            pygame.draw.rect(self.surface, colour, area.inflate(0, -2 * corner))
            self._corners(area, corner, (*colour, 0), (*colour, 255))

    def panel(self, area: Rect) -> Rect:
        """Draw a card, and return the room for its contents."""
        self.box(area, theme.PANEL, self.px(12))
        return self.inset(area, 16)

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        """Fill a circle."""
        self.stamp(_circle(max(round(2 * radius), 1), (*colour, 0), (*colour, 255)), centre)

    def ring(self, centre: Point, radius: float, colour: Colour, width: float = 1) -> None:
        """Outline a circle."""
        self.stamp(_ring(max(round(2 * radius), 1), max(round(width), 1), colour), centre)

    def stamp(self, sprite: Surface, centre: Point) -> None:
        """Put a picture's centre at a point."""
        self.surface.blit(sprite, sprite.get_rect(center=(round(centre[0]), round(centre[1]))))

    def polygon(self, corners: Sequence[Point] | np.ndarray, colour: Colour) -> None:
        """Fill any polygon."""
        points = np.asarray(corners, float)
        # A fill reaches a pixel past its true edge, which would bury the smooth outline.
        toward_middle = points.mean(axis=0) - points
        inner = points + 0.5 + np.clip(toward_middle, -0.5, 0.5)
        pygame.draw.polygon(self.surface, colour, inner.tolist())
        pygame.draw.aalines(self.surface, colour, True, points.tolist())

    def line(self, start: Point, end: Point, colour: Colour, width: float = 1) -> None:
        """Join two points."""
        a, b = complex(start[0], start[1]), complex(end[0], end[1])
        if width < 2 or a == b:
            pygame.draw.aaline(self.surface, colour, (a.real, a.imag), (b.real, b.imag))
            return
        side = (b - a) / abs(b - a) * 0.5j * (width - 1)
        self.polygon([(z.real, z.imag) for z in (a + side, b + side, b - side, a - side)], colour)

    def text(
        self,
        words: str,
        at: Point,
        size: float = 15,
        colour: Colour | None = None,
        *,
        anchor: str = "midleft",
        bold: bool = False,
    ) -> Rect:
        """Write a line with its `anchor`, a corner or side of a `Rect`, at a point."""
        picture = _written(words, max(self.px(size), _SMALLEST_TEXT), colour or theme.TEXT, bold)
        place = picture.get_rect(**{anchor: (round(at[0]), round(at[1]))})
        self.surface.blit(picture, place)
        return place

    def _corners(self, area: Rect, radius: int, outside: tuple, inside: tuple) -> None:
        circle = _circle(2 * radius, outside, inside)
        for x, left in ((0, area.left), (radius, area.right - radius)):
            for y, top in ((0, area.top), (radius, area.bottom - radius)):
                self.surface.blit(circle, (left, top), (x, y, radius, radius))


def fitted(area: Rect, aspect: float) -> Rect:
    """Return the largest rectangle of this width over height, in the middle of `area`."""
    width = min(area.width, area.height * aspect)
    inner = Rect(0, 0, max(round(width), 1), max(round(width / aspect), 1))
    inner.center = area.center
    return inner


def cut(area: Rect, side: str, length: int, gap: int = 0) -> tuple[Rect, Rect]:
    """Return a strip from one side of `area`, and the rest."""
    strip, rest = area.copy(), area.copy()
    measure = "width" if side in ("left", "right") else "height"
    setattr(strip, measure, length)
    setattr(rest, measure, max(getattr(area, measure) - length - gap, 1))
    opposite = {"left": "right", "right": "left", "top": "bottom", "bottom": "top"}[side]
    setattr(strip, side, getattr(area, side))
    setattr(rest, opposite, getattr(area, opposite))
    return strip, rest


def smooth_sprite(size: int, background: tuple, paint: Callable[[Surface, int], object]) -> Surface:
    """Have `paint` draw on a large square of the size it is told, and shrink that."""
    large = Surface((size * _OVERSAMPLING,) * 2, pygame.SRCALPHA)
    large.fill(background)
    paint(large, size * _OVERSAMPLING)
    return pygame.transform.smoothscale(large, (size, size))


@functools.lru_cache(maxsize=4096)
def _circle(diameter: int, outside: tuple, inside: tuple) -> Surface:
    return smooth_sprite(
        diameter,
        outside,
        lambda large, size: pygame.draw.ellipse(large, inside, (0, 0, size, size)),
    )


@functools.lru_cache(maxsize=256)
def _ring(diameter: int, width: int, colour: Colour) -> Surface:
    def paint(large: Surface, size: int) -> None:
        pygame.draw.ellipse(large, colour, (0, 0, size, size), width * _OVERSAMPLING)

    return smooth_sprite(diameter, (*colour, 0), paint)


@functools.lru_cache(maxsize=2048)
def _written(words: str, size: int, colour: Colour, bold: bool) -> Surface:
    return _font(size, bold).render(words, True, colour)


@functools.lru_cache(maxsize=64)
def _font(size: int, bold: bool) -> pygame.font.Font:
    # Matplotlib's typeface, as in the plots. Importing it would take half a second.
    matplotlib = importlib.util.find_spec("matplotlib")
    assert matplotlib is not None
    fonts = Path(str(matplotlib.origin)).parent / "mpl-data" / "fonts" / "ttf"
    pygame.font.init()
    return pygame.font.Font(fonts / f"DejaVuSans{'-Bold' * bold}.ttf", size)
