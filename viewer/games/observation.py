"""How a game looks that has no picture but its observation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pygame import Rect

from games_jax.game import is_two_player, observation_shape_of
from viewer import theme
from viewer.canvas import Canvas, fitted
from viewer.games.drawing import Drawing
from viewer.sight import Sight
from viewer.theme import Colour

_MOST_BARS = 64


class ObservationDrawing(Drawing):
    """A grid with a colour for each channel, or else a bar for each value."""

    unit = "return"

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self._shape = observation_shape_of(game)
        self._is_grid = len(self._shape) in (2, 3)
        self.aspect = (
            float(np.clip(self._shape[1] / self._shape[0], 0.5, 2)) if self._is_grid else 1.2
        )
        self.steps_per_second = 15.0 if self._is_grid else 30.0

    @staticmethod
    def view(game: Any, state: Any) -> Any:
        return game.observe(state, 0) if is_two_player(game) else game.observe(state)

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        values = np.nan_to_num(np.float32(sight.view))
        inner = area.inflate(-area.height // 16, -area.height // 16)
        if self._is_grid:
            _draw_grid(canvas, inner, values.reshape(*self._shape[:2], -1))
        else:
            _draw_bars(canvas, inner, values[:_MOST_BARS], colour)

    def sense_names(self) -> Sequence[str]:
        if not self._is_grid:
            return super().sense_names()
        return [", ".join(map(str, place)) for place in np.ndindex(self._shape)]


def _draw_grid(canvas: Canvas, area: Rect, grid: np.ndarray) -> None:
    """Where a cell has several channels, the strongest shows, and of equals the first."""
    height, width, _ = grid.shape
    board, strengths = fitted(area, width / height), abs(grid)
    side, channels = board.width / width, strengths.argmax(axis=-1)
    shares = strengths.max(axis=-1) / max(strengths.max(), 1)
    for (row, column), share in np.ndenumerate(shares):
        cell = Rect(board.left + column * side, board.top + row * side, side, side)
        paint = theme.mix(theme.RAISED, theme.series(int(channels[row, column])), float(share))
        canvas.box(cell.inflate(-int(side / 12), -int(side / 12)), paint, side / 8)


def _draw_bars(canvas: Canvas, area: Rect, values: np.ndarray, colour: Colour) -> None:
    """A bar is half its longest at 1, and no value takes it off the stage."""
    pitch = area.width / len(values)
    width = max(min(0.7 * pitch, area.width / 8), 1)
    for place, value in enumerate(values):
        length = round(area.height / 2 * abs(value) / (1 + abs(value)))
        track = Rect(area.left + (place + 0.5) * pitch - width / 2, area.top, width, area.height)
        canvas.box(track, theme.RAISED, width / 8)
        bar = Rect(track.left, area.centery - (length if value > 0 else 0), width, length)
        canvas.box(bar, colour if value > 0 else theme.CORAL)
    canvas.line(area.midleft, area.midright, theme.MUTED)
