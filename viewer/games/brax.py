"""How Brax's robots look."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pygame import Rect

from viewer import theme
from viewer.canvas import Canvas
from viewer.games.drawing import Drawing
from viewer.sight import Sight
from viewer.theme import Colour

_FLAT = 0.05  # metres of height, below which a robot is seen from above


class BraxDrawing(Drawing):
    """A robot from the side, or from above if it lies flat. The view follows its first body."""

    unit = "return"
    aspect = 1.35

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self.steps_per_second = 1 / game.seconds_per_step
        ends, radii = game.limbs_at_rest
        self._is_from_above = np.ptp(ends[..., 2]) < _FLAT
        reach = abs(ends - ends[0].mean(axis=0)).max() + radii.max()
        self._metres_high = (
            2.5 * reach if self._is_from_above else max(2 * reach, 2.0 * ends[..., 2].max(), 1)
        )

    @staticmethod
    def view(game: Any, state: Any) -> Any:
        return game.limbs(state)

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        ends, radii = np.nan_to_num(sight.view.ends).clip(-1e4, 1e4), sight.view.radii
        scale, (x, y, _) = area.height / self._metres_high, ends[0].mean(axis=0)
        up, level = (1, y) if self._is_from_above else (2, 0)
        horizon = area.centery if self._is_from_above else area.top + 0.8 * area.height
        self._draw_ground(canvas, area, horizon, x, scale)
        places = np.stack(
            [area.centerx + scale * (ends[..., 0] - x), horizon - scale * (ends[..., up] - level)],
            axis=-1,
        )
        for limb in np.argsort(-ends[:, :, 1].mean(axis=1), kind="stable"):  # the farthest first
            paint = theme.mix(colour, theme.PANEL, 0.22 * (limb % 3))
            radius = max(scale * radii[limb], 1)
            canvas.line(places[limb, 0], places[limb, 1], paint, 2 * radius)
            for end in places[limb]:
                canvas.disc(end, radius, paint)

    def action_names(self) -> Sequence[str]:
        return [f"{index}:" for index in range(self.game.action_count)]

    def _draw_ground(
        self, canvas: Canvas, area: Rect, horizon: float, x: float, scale: float
    ) -> None:
        """Mark each metre, so that the robot is seen to move."""
        top = area.top if self._is_from_above else round(horizon)
        canvas.box(Rect(area.left, top, area.width, area.height), theme.RAISED)
        reach = area.width / 2 / scale
        for metre in range(math.floor(x - reach), math.ceil(x + reach) + 1):
            across = area.centerx + scale * (metre - x)
            canvas.line((across, top), (across, area.bottom), theme.LINE)
            if area.height > canvas.px(240):
                place = across + canvas.px(6), area.bottom - canvas.px(16)
                canvas.text(f"{metre} m", place, 13, theme.MUTED)
