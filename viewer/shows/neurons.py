"""The parts of a network's picture: columns of neurons, their labels, and their links' colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame
from pygame import Rect

from viewer import theme
from viewer.canvas import Canvas, Point

MOST_IN_A_COLUMN = 32
_NARROWEST_LABELS = 112  # pixels, since text stops shrinking with the window
_SHADES = 24


def span(canvas: Canvas, area: Rect, action: Any) -> tuple[int, int]:
    """Return where the first and the last column stand, with room beside them for labels."""
    left = area.left + min(max(canvas.px(150), _NARROWEST_LABELS), area.width // 2)
    return left, area.right - canvas.px(110 if np.ndim(action) else 62)


def column(canvas: Canvas, area: Rect, x: float, count: int) -> list[Point]:
    """Return the places of so many neurons, one above another."""
    pitch = _pitch(canvas, area, count)
    return [(x, area.centery + pitch * (row - (count - 1) / 2)) for row in range(count)]


def draw_neurons(canvas: Canvas, area: Rect, places: Sequence[Point], values: np.ndarray) -> None:
    """Colour each of a column by its value."""
    radius = max(min(int(0.44 * _pitch(canvas, area, len(places))), canvas.px(9)), 2)
    for place, shade in zip(places, _shades(values / max(abs(values).max(), 1)), strict=True):
        canvas.disc(place, radius, theme.MUTED)
        canvas.disc(place, radius - 1, _ramp()[shade])


def label_senses(
    canvas: Canvas, area: Rect, places: Sequence[Point], names: Sequence[str], values: np.ndarray
) -> None:
    """Write each input's name and value."""
    size = min(13, 0.85 * _pitch(canvas, area, len(places)) / canvas.unit)
    for (x, y), name, value in zip(places, names, values, strict=False):
        canvas.text(name, (area.left, y), size, theme.MUTED)
        figure = f"{value + 0:.{2 if abs(value) < 10 else 0}f}"
        canvas.text(figure, (x - canvas.px(16), y), size, anchor="midright")


def label_actions(
    canvas: Canvas, places: Sequence[Point], names: Sequence[str], action: Any
) -> None:
    """Write each output's name, and light the one that is chosen."""
    is_continuous = np.ndim(action) > 0
    chosen = action if is_continuous else np.arange(len(names)) == action
    # A single output stands for the second of two actions.
    for number, (x, y) in enumerate(places, len(names) - 1 if len(places) == 1 else 0):
        is_chosen = bool(chosen[number]) and not is_continuous
        words = names[number] + (f" {chosen[number]:.3g}" if is_continuous else "")
        colour = theme.AMBER if chosen[number] else theme.MUTED
        canvas.text(words, (x + canvas.px(16), y), 13, colour, bold=is_chosen)


def link_colours(
    weights: np.ndarray, signals: np.ndarray, least: float = 0
) -> list[tuple[int, theme.Colour]]:
    """Colour each link by its weight's sign: faint by its size, bright by what it now carries.

    Returns the flat index and the colour of those that show, from the faintest.
    """
    sizes, carried = abs(weights), abs(weights * signals)
    strength = 0.22 * sizes / sizes.max(initial=1e-9) + 0.78 * carried / carried.max(initial=1e-9)
    shades = _shades((np.sign(weights) * (least + (1 - least) * strength)).ravel())
    order = np.argsort(strength, axis=None).tolist()
    ramp = _ramp()
    return [(link, ramp[shades[link]]) for link in order if shades[link]]


def draw_link(canvas: Canvas, start: Point, stop: Point, colour: theme.Colour) -> None:
    """Draw a straight link."""
    pygame.draw.aaline(canvas.surface, colour, start, stop)


@theme.cached(2)
def _ramp() -> list[theme.Colour]:
    """Return the colours by signed strength: a negative index counts from the end."""
    positive = [theme.mix(theme.PANEL, theme.TEAL, step / _SHADES) for step in range(_SHADES + 1)]
    negative = [
        theme.mix(theme.PANEL, theme.CORAL, step / _SHADES) for step in range(_SHADES, 0, -1)
    ]
    return positive + negative


def _pitch(canvas: Canvas, area: Rect, count: int) -> float:
    return min(area.height / count, canvas.px(44))


def _shades(strengths: np.ndarray) -> list[int]:
    return np.round(_SHADES * strengths).astype(int).tolist()
