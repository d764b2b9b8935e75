"""The card beside an XPilot champion: which advisor steers, and how the controls are set."""

from typing import Any

import numpy as np
from pygame import Rect

from games_jax.xpilot.game import CONTROLS
from jaxevo.recipes.xpilot.board import HELMS, Bridge
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.sight import Sight
from viewer.theme import Colour

HEIGHT = 168
NO_HELM = -1
_FULL_TURN = 64  # the impulse that fills the gauge


def helm_of(sight: Sight) -> Any:
    """Return the number of the advisor that steers, for each player. Only a board has one."""
    if isinstance(sight.memory, Bridge):
        return sight.memory.helm
    return np.full(np.shape(sight.fitness), NO_HELM)


def colour_of(helm: int) -> Colour:
    """Return an advisor's colour."""
    return {"attack": theme.CORAL, "defend": theme.BLUE, "maneuver": theme.LIME}[HELMS[helm]]


def draw_card(canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
    """Draw the advisors, if there are any, and the controls below them."""
    if helm_of(sight) != NO_HELM:
        advisors, area = cut(area, "top", canvas.px(34), canvas.px(10))
        _draw_advisors(canvas, advisors, int(helm_of(sight)))
        colour = colour_of(helm_of(sight))
    _draw_controls(canvas, area, np.nan_to_num(sight.action), colour)


def _draw_advisors(canvas: Canvas, area: Rect, helm: int) -> None:
    gap = canvas.px(8)
    width = (area.width + gap) // len(HELMS) - gap
    for index, role in enumerate(HELMS):
        lamp, colour = (
            Rect(area.left + index * (width + gap), area.top, width, area.height),
            colour_of(index),
        )
        is_lit = index == helm
        canvas.box(lamp, colour if is_lit else theme.RAISED, canvas.px(8))
        ink = theme.BACKGROUND if is_lit else colour
        canvas.text(role, lamp.center, 15, ink, anchor="center", bold=is_lit)


def _draw_controls(canvas: Canvas, area: Rect, action: np.ndarray, colour: Colour) -> None:
    turn, thrust, power, fire = action.tolist()
    # Each gauge is filled between two shares of its length. A turn to the left is positive.
    gauges = {
        "turn": sorted((0.5, 0.5 - float(np.clip(turn / _FULL_TURN, -1, 1)) / 2)),
        "thrust": [0, float(thrust > 0.5)],
        "power": [0, float(np.clip(power / CONTROLS[2].high, 0, 1))],
        "fire": [0, float(fire > 0.5)],
    }
    for row, (name, (start, stop)) in enumerate(gauges.items()):
        y, left = area.top + (row + 0.5) * area.height / len(gauges), area.left + canvas.px(70)
        canvas.text(name, (area.left, y), 14, theme.MUTED)
        track = Rect(left, y - canvas.px(5), max(area.right - left, 1), canvas.px(10))
        canvas.box(track, theme.RAISED, track.height)
        if stop > start:
            filled = Rect(
                left + start * track.width, track.top, (stop - start) * track.width, track.height
            )
            canvas.box(filled, colour, track.height)
