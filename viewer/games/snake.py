"""How Snake looks."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from pygame import Rect, Surface

from games_jax import Snake
from games_jax.snake import state as rules
from games_jax.snake.senses import RAYS
from viewer import controls, theme
from viewer.canvas import Canvas
from viewer.games.drawing import Drawing
from viewer.sight import Sight
from viewer.theme import Colour

_COMPASS = ("SW", "S", "SE", "E", "NE", "N", "NW", "W")
_SIDES = ("left", "ahead", "right")
_SENSE_NAMES = {
    "rays": [f"{thing} {way}" for way in _COMPASS for thing in ("apple", "body", "wall")],
    "relative": [
        *(f"wall {side}" for side in _SIDES),
        *("odd to left", "odd ahead", "going across"),
        *(f"danger {side}" for side in _SIDES),
        *("apple ahead", "apple right", "length"),
    ],
    "streets": [
        *(f"{sign} {side}" for sign in ("danger", "no entry", "room", "apple") for side in _SIDES),
        "length",
    ],
}


@dataclasses.dataclass(frozen=True)
class Grid:
    """Where the cells lie. Each is a whole number of pixels wide, so that edges are crisp."""

    area: Rect
    size: int

    @property
    def cell(self) -> int:
        """A cell's width."""
        return max(min(self.area.size) // self.size, 1)

    def centre(self, cells: Any) -> np.ndarray:
        """Return the pixel at the middle of each [x, y]."""
        corner = np.array(self.area.center) - self.cell * self.size // 2
        return corner + np.asarray(cells) * self.cell + self.cell // 2


class SnakeDrawing(Drawing):
    """A chequered board, with a snake that fades from head to tail."""

    unit = "apples"
    steps_per_second = 15.0
    human_steps_per_second = 7.0
    unhurried_share = 0.2

    @staticmethod
    def view(game: Snake, state: Any) -> Any:
        return game.segments(state)

    def draw(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        board, state = Grid(area, self.game.size), sight.state
        cells, length = sight.view
        canvas.surface.blit(
            _chequers(board.size, board.cell), board.centre((0, 0)) - board.cell // 2
        )
        _draw_body(canvas, board, cells[:length], colour)
        if sight.observation is not None and not state.done:
            if self.game.observation == "rays":
                _draw_rays(canvas, board, sight)
            else:
                _draw_probes(canvas, board, sight, self.sense_names().index("danger left"))
        if not state.won:
            apple = board.centre(state.food)
            canvas.disc(apple, 0.34 * board.cell, theme.CORAL)
            canvas.disc(apple + board.cell * np.array([0.12, -0.33]), 0.11 * board.cell, theme.LIME)
        _draw_head(canvas, board, state, theme.MUTED if state.dead else colour)

    def sense_names(self) -> Sequence[str]:
        return _SENSE_NAMES[self.game.observation]

    def action_names(self) -> Sequence[str]:
        has_rays = self.game.observation == "rays"
        return ("up", "down", "right", "left") if has_rays else ("left", "on", "right")

    def human_game(self) -> Snake:
        return dataclasses.replace(self.game, observation="rays")

    def controls(self) -> controls.Controls:
        keys = (controls.UP, controls.DOWN, controls.RIGHT, controls.LEFT)
        directions = (rules.UP, rules.DOWN, rules.RIGHT, rules.LEFT)
        return controls.Taps("Steer with the arrows", dict(zip(keys, directions, strict=True)))


@theme.cached(8)
def _chequers(size: int, cell: int) -> Surface:
    board = Surface((size * cell, size * cell))
    board.fill(theme.PANEL)
    for x, y in np.argwhere(np.indices((size, size)).sum(axis=0) % 2).tolist():
        board.fill(theme.mix(theme.PANEL, theme.RAISED, 0.7), (x * cell, y * cell, cell, cell))
    return board


def _draw_body(canvas: Canvas, board: Grid, cells: np.ndarray, colour: Colour) -> None:
    """Draw from the tail, a straight run of one shade at a time."""
    radius, shades = max(round(0.36 * board.cell), 1), min(board.cell, 64)
    shade = np.arange(len(cells)) * shades // max(len(cells), 8)
    is_joint = np.ones(len(cells), bool)
    is_joint[1:-1] = np.diff(cells, 2, axis=0).any(axis=1) | (np.diff(shade)[:-1] > 0)
    joints, tail_colour = (
        board.centre(cells[is_joint]).tolist(),
        theme.mix(theme.BLUE, theme.PANEL, 0.35),
    )
    runs = zip(joints[1:], joints, shade[is_joint].tolist(), strict=False)
    for (x, y), (to_x, to_y), level in reversed(list(runs)):
        paint = theme.mix(colour, tail_colour, level / shades)
        run = Rect(min(x, to_x), min(y, to_y), abs(x - to_x), abs(y - to_y))
        canvas.disc((x, y), radius, paint)
        canvas.surface.fill(paint, run.inflate((2 * radius, 0) if x == to_x else (0, 2 * radius)))


def _draw_head(canvas: Canvas, board: Grid, state: Any, colour: Colour) -> None:
    centre, (dx, dy) = board.centre(state.head), rules.unit_step(state.heading)
    ahead, side = board.cell * np.array([[dx, dy], [-dy, dx]])
    canvas.disc(centre, 0.44 * board.cell, colour)
    for eye in (centre + 0.15 * ahead + 0.2 * side, centre + 0.15 * ahead - 0.2 * side):
        canvas.disc(eye, 0.12 * board.cell, theme.WHITE)
        canvas.disc(eye + 0.04 * ahead, 0.065 * board.cell, theme.INK)


def _draw_rays(canvas: Canvas, board: Grid, sight: Sight) -> None:
    head = board.centre(sight.state.head)
    for ray, (apple, body, wall) in zip(RAYS, sight.observation.reshape(-1, 3), strict=True):
        end = head + ray * board.cell * (1 / wall - 0.5)
        canvas.line(head, end, theme.CORAL if apple else theme.mix(theme.MUTED, theme.PANEL, 0.4))
        if body:
            canvas.disc(head + ray * board.cell / body, 0.13 * board.cell, theme.AMBER)


def _draw_probes(canvas: Canvas, board: Grid, sight: Sight, first: int) -> None:
    head, (dx, dy) = board.centre(sight.state.head), rules.unit_step(sight.state.heading)
    for way, danger in zip(
        ((dy, -dx), (dx, dy), (-dy, dx)), sight.observation[first:], strict=False
    ):
        paint = theme.AMBER if danger else theme.mix(theme.MUTED, theme.PANEL, 0.4)
        canvas.disc(head + np.array(way) * 0.78 * board.cell, 0.09 * board.cell, paint)
