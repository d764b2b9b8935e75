"""An observation that is a grid, as a small picture of each channel."""

import math

import numpy as np
import pygame
from pygame import Rect

from viewer import theme
from viewer.canvas import Canvas

_MOST_PLANES = 36
_SMALLEST_RULED_CELL = 6  # pixels


def draw_planes(canvas: Canvas, area: Rect, grid: np.ndarray) -> list[Rect]:
    """Draw a grid of [height, width, channels] in the neurons' colours, and return the places."""
    grid = np.nan_to_num(np.float32(grid))
    height, width, channels = grid.shape
    count = min(channels, _MOST_PLANES)
    places = _places(canvas, area, count, width / height)
    roomy = max(canvas.px(72), 56)  # text stops shrinking with the window
    for channel, place in enumerate(places):
        # Each has a scale of its own, since one that counts moves would dwarf the others.
        plane = grid[..., channel]
        _draw_plane(canvas, place, plane / max(abs(plane).max(), 1))
        name = f"channel {channel}" if place.width >= roomy else str(channel)
        canvas.text(
            name, place.move(0, -canvas.px(2)).topleft, 12, theme.MUTED, anchor="bottomleft"
        )
    if count < channels:
        words = f"{count} of {channels} channels"
        canvas.text(words, area.bottomleft, 12, theme.MUTED)
    return places


def _places(canvas: Canvas, area: Rect, count: int, aspect: float) -> list[Rect]:
    gap, label = canvas.px(10), canvas.px(24)

    def widest(columns: int) -> float:
        tallest = (area.height - gap) / math.ceil(count / columns) - label
        return min((area.width + gap) / columns - gap, tallest * aspect)

    columns = max(range(1, count + 1), key=widest)
    width = max(int(widest(columns)), 1)
    height = max(int(width / aspect), 1)
    top = area.centery - (math.ceil(count / columns) * (height + label) + gap) // 2 + label
    cells = (divmod(index, columns) for index in range(count))
    return [
        Rect(area.left + column * (width + gap), top + row * (height + label), width, height)
        for row, column in cells
    ]


def _draw_plane(canvas: Canvas, area: Rect, strengths: np.ndarray) -> None:
    shares = strengths.T[..., None]  # pygame's arrays have x first
    blank, full = np.array(theme.RAISED), np.where(shares > 0, theme.TEAL, theme.CORAL)
    pixels = np.uint8(np.round(blank + (full - blank) * abs(shares)))
    picture = pygame.surfarray.make_surface(pixels)
    canvas.surface.blit(pygame.transform.scale(picture, area.size), area)
    rows, columns = strengths.shape
    if area.width / columns < _SMALLEST_RULED_CELL:
        return
    for x in np.linspace(area.left, area.right, columns + 1)[1:-1].tolist():
        canvas.box(Rect(round(x), area.top, 1, area.height), theme.PANEL)
    for y in np.linspace(area.top, area.bottom, rows + 1)[1:-1].tolist():
        canvas.box(Rect(area.left, round(y), area.width, 1), theme.PANEL)
