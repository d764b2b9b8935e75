"""How CartPole looks."""

import math
from collections.abc import Sequence

import numpy as np
from pygame import Rect

from viewer import controls, theme
from viewer.canvas import Canvas
from viewer.games.drawing import Drawing
from viewer.sight import Sight
from viewer.theme import Colour


class CartPoleDrawing(Drawing):
    """A cart on its track, with the limits that end the game."""

    unit = "steps"
    aspect = 1.35
    steps_per_second = 50.0
    human_steps_per_second = 12.0

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        state, size = sight.state, area.height / 100
        reach, track = 0.37 * area.width, area.top + round(78 * size)
        canvas.box(Rect(area.left, track, area.width, area.height), theme.RAISED)
        for end in (-1, 1):
            stop = Rect(0, 0, max(2 * size, 1), 9 * size)
            stop.midbottom = round(area.centerx + end * (reach + 13 * size)), track
            canvas.box(stop, theme.LINE)
        cart = Rect(0, 0, 24 * size, 10 * size)
        x = area.centerx + reach * float(state.position) / self.game.max_position
        cart.midbottom = round(x), round(track - 3 * size)
        hinge = np.array(cart.midtop)

        def along(angle: float, length: float) -> np.ndarray:
            return hinge + length * size * np.array([math.sin(angle), -math.cos(angle)])

        for side in (-1, 1):
            canvas.line(hinge, along(side * self.game.max_angle, 56), theme.LINE)
        canvas.box(cart, colour, 2.5 * size)
        for side in (-1, 1):
            canvas.disc((cart.centerx + side * 7 * size, track - 3 * size), 3 * size, theme.MUTED)
        pole = theme.CORAL if state.done and not state.won else theme.AMBER
        canvas.line(hinge, along(state.angle, 50), pole, 2.2 * size)
        canvas.disc(along(state.angle, 50), 2.2 * size, pole)
        canvas.disc(hinge, 1.8 * size, theme.TEXT)
        if sight.action is not None and not state.done:
            way = 2 * int(sight.action) - 1
            arrow = np.array([(-18 * way, -2.5), (-14 * way, 0), (-18 * way, 2.5)])
            canvas.polygon(cart.center + arrow * size, theme.TEXT)

    def sense_names(self) -> Sequence[str]:
        return "position", "velocity", "angle", "spin"

    def action_names(self) -> Sequence[str]:
        return "left", "right"

    def controls(self) -> controls.Controls:
        # The rules have no rest, so pushes that take turns stand in for one.
        pushes = {controls.LEFT: 0, controls.RIGHT: 1}
        return controls.Holds("Push with the left and right arrows", pushes, idle=(0, 1))
