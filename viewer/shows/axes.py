"""The axes of the window's small charts."""

import math
from typing import NamedTuple

import numpy as np
from pygame import Rect

from viewer import theme
from viewer.canvas import Canvas

Span = tuple[float, float]
_MOST_TICKS = 5


class Axes(NamedTuple):
    """Where values lie in a rectangle. Each span has its low end first, and is not empty."""

    area: Rect
    across: Span
    up: Span

    def at(self, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
        """Return the pixel of each pair of values."""
        right = (x - self.across[0]) / (self.across[1] - self.across[0]) * self.area.width
        above = (y - self.up[0]) / (self.up[1] - self.up[0]) * self.area.height
        return np.stack([self.area.left + right, self.area.bottom - above], axis=-1)

    def draw(self, canvas: Canvas, least_step_across: float = 0) -> None:
        """Draw a grid, with its figures to the left and below."""
        area, gap = self.area, canvas.px(6)
        for value in _ticks(self.up, 0):
            y = round(self.at(self.across[0], value)[1])
            canvas.box(Rect(area.left, y, area.width, 1), theme.RAISED)
            canvas.text(_short(value), (area.left - gap, y), 12, theme.MUTED, anchor="midright")
        for value in _ticks(self.across, least_step_across):
            x = round(self.at(value, self.up[0])[0])
            canvas.box(Rect(x, area.top, 1, area.height), theme.RAISED)
            canvas.text(_short(value), (x, area.bottom + gap), 12, theme.MUTED, anchor="midtop")


def _ticks(span: Span, least_step: float) -> list[float]:
    rough = max((span[1] - span[0]) / _MOST_TICKS, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 5, 10, 20) if power * times >= rough)
    return [step * n for n in range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)]


def _short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:z.4g}"
