"""How Pgx's games of stones look: Connect Four, Go, Hex, Othello and tic-tac-toe."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from viewer import controls, theme
from viewer.canvas import Canvas
from viewer.games.drawing import Drawing
from viewer.sight import Sight
from viewer.theme import Colour


class StonesDrawing(Drawing):
    """A board of places, on which the player's stones have its colour."""

    unit = "lead"
    steps_per_second = 3.0
    human_steps_per_second = 5.0
    unhurried_share = 0.9

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self._rows, self._columns = game.observation_shape[:2]
        rows, columns = np.indices((self._rows, self._columns))
        is_slanted = game.env == "hex"
        places = columns + rows * ((1 + 1j * math.sqrt(3)) / 2 if is_slanted else 1j)
        size = places[-1, -1] + 1.4 * (1 + 1j)  # with a margin
        self._centres, self.aspect = (places + 0.7 * (1 + 1j)) / size.real, size.real / size.imag
        self._radius = 0.43 / size.real  # both in widths of the stage

    @staticmethod
    def view(game: Any, state: Any) -> Any:
        return game.observe(state, 0).reshape(game.observation_shape)[..., :2]

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        paints = (theme.RIVAL, colour) if sight.side else (colour, theme.RIVAL)
        empty = theme.mix(theme.RAISED, theme.LINE, 0.25)  # white would pass for a stone
        for cell, centre in np.ndenumerate(area.width * self._centres):
            stones = sight.view[cell]
            paint = paints[stones.argmax()] if stones.any() else empty
            at = area.left + centre.real, area.top + centre.imag
            canvas.disc(at, area.width * self._radius, paint)

    def sense_names(self) -> Sequence[str]:
        return [", ".join(map(str, place)) for place in np.ndindex(self.game.observation_shape)]

    def controls(self) -> controls.Controls:
        cells = self._rows * self._columns
        if self.game.action_count == self._columns:
            actions = np.tile(np.arange(self._columns), self._rows)
            keys = {(pygame.K_1 + column,): column for column in range(self._columns)}
            return _Placing("Click a column, or press its number", keys, self._centres, actions)
        has_extra = self.game.action_count > cells
        extra = "swaps" if self.game.env == "hex" else "passes"
        hint = f"Click a place. Space {extra}" if has_extra else "Click a place"
        keys = {(pygame.K_SPACE,): cells} if has_extra else {}
        return _Placing(hint, keys, self._centres, np.arange(cells))


class _Placing(controls.Choices):
    def __init__(self, hint: str, keys: Any, centres: np.ndarray, actions: np.ndarray) -> None:
        super().__init__(hint, keys)
        self._centres, self._action_at = centres, actions

    def point(self, event: Event, stage: Rect) -> bool:
        if event.type != pygame.MOUSEBUTTONDOWN or not stage.collidepoint(event.pos):
            return False
        place = complex(event.pos[0] - stage.left, event.pos[1] - stage.top) / stage.width
        self.chosen = int(self._action_at[abs(self._centres - place).argmin()])
        return True
