"""The parts that every show is made of."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pygame import Rect

from viewer import theme
from viewer.canvas import Canvas, cut, fitted
from viewer.games import Drawing, DrawsTogether
from viewer.sight import Sight
from viewer.theme import Colour

GAP = 14
_ROW = 25


class Roll(NamedTuple):
    """Each player's number and colour, and a heading that says what the numbers are."""

    heading: str
    numbers: Sequence[int]
    colours: Sequence[Colour]


def figure(value: Any) -> str:
    """Write a score or a fitness in a few characters."""
    value = float(value)
    if abs(value) >= 1e7:
        return f"{value:.2e}"
    return f"{value:z,.0f}" if value.is_integer() or abs(value) >= 1000 else f"{value:z.2f}"


def stage_and_side(canvas: Canvas, area: Rect, aspect: float, side: float) -> tuple[Rect, Rect]:
    """Give the stage as much room as it can use, and the rest, at least `side`, to a column."""
    width = min(round(area.height * aspect), area.width - canvas.px(side + GAP))
    return cut(area, "left", max(width, 1), canvas.px(GAP))


def draw_stage(canvas: Canvas, area: Rect, drawing: Drawing, sight: Sight, colour: Colour) -> Rect:
    """Draw one player's game as large as it fits, and return where that is."""
    stage = fitted(area, drawing.aspect)
    with canvas.stage(stage, theme.PANEL, min(12, stage.height / canvas.px(24))):
        drawing.draw(canvas, stage, sight, colour)
    return stage


def draw_shared_stage(
    canvas: Canvas, area: Rect, drawing: Drawing, sights: Sight, colours: Sequence[Colour]
) -> Rect:
    """Draw many players in one world, and return where that is."""
    assert isinstance(drawing, DrawsTogether)
    stage = fitted(area, drawing.aspect)
    with canvas.stage(stage, theme.PANEL):
        drawing.draw_together(canvas, stage, sights, colours)
    return stage


def draw_score(
    canvas: Canvas, area: Rect, sight: Sight, unit: str, colour: Colour, name: str = ""
) -> None:
    """Draw a card with the score, and how the game ended."""
    inner = canvas.panel(area)
    number = canvas.text(figure(sight.score), inner.midleft, 38, colour, bold=True)
    canvas.text(unit, (number.right + canvas.px(10), inner.centery + canvas.px(8)), 16, theme.MUTED)
    ending = "" if not sight.is_over else "won" if sight.has_won else "game over"
    words = "  ·  ".join(filter(None, (name, ending)))
    paint = theme.MUTED if not sight.is_over else theme.AMBER if sight.has_won else theme.CORAL
    canvas.text(words, inner.midright, 17, paint, anchor="midright", bold=True)


def draw_standings(canvas: Canvas, area: Rect, sights: Sight, roll: Roll, unit: str) -> None:
    """Draw a table of the fittest. If all fit in it, they keep their order."""
    inner, scores, count = canvas.panel(area), sights.score, len(roll.numbers)
    playing = f"{np.sum(~sights.is_over)} of {count} playing"
    canvas.text(playing, inner.topleft, 17, anchor="topleft", bold=True)
    top, pitch = inner.top + canvas.px(46), canvas.px(_ROW)
    room = max((inner.bottom - top) // pitch, 0)
    rows = np.argsort(-sights.fitness, kind="stable")[:room] if count > room else range(count)
    score_x = inner.left + 0.55 * inner.width

    def write(y: float, name: str, score: str, fitness: str, colour: Colour) -> None:
        canvas.text(name, (inner.left + canvas.px(20), y), 14, colour)
        canvas.text(score, (score_x, y), 14, colour, anchor="midright")
        canvas.text(fitness, (inner.right, y), 14, colour, anchor="midright")

    write(top, roll.heading, unit, "fitness", theme.MUTED)
    for line, row in enumerate(rows, 1):
        y, has_lost = top + line * pitch, sights.is_over[row] and not sights.has_won[row]
        dot = theme.mix(roll.colours[row], theme.PANEL, 0.7 * has_lost)
        canvas.disc((inner.left + canvas.px(6), y), canvas.px(6), dot)
        cells = str(roll.numbers[row]), figure(scores[row]), figure(sights.fitness[row])
        write(y, *cells, theme.MUTED if has_lost else theme.TEXT)


def constants_height(canvas: Canvas, constants: Mapping[str, float]) -> int:
    """Return the height of a card that has room for all of them."""
    return canvas.px(32 + _ROW * len(constants))


def draw_constants(canvas: Canvas, area: Rect, constants: Mapping[str, float]) -> None:
    """Draw a card of named numbers."""
    inner = canvas.panel(area)
    pitch = min(canvas.px(_ROW), inner.height / max(len(constants), 1))
    size = min(15, 0.8 * pitch / canvas.unit)
    for line, (name, value) in enumerate(constants.items()):
        y = inner.top + (line + 0.5) * pitch
        canvas.text(name.replace("_", " "), (inner.left, y), size, theme.MUTED)
        canvas.text(f"{value:.4g}", (inner.right, y), size, anchor="midright")


def draw_notice(canvas: Canvas, centre: Sequence[float], words: str) -> None:
    """Lay a line of advice over the picture."""
    place = canvas.text(words, centre, 18, anchor="center")
    canvas.box(place.inflate(canvas.px(40), canvas.px(24)), theme.BACKGROUND, canvas.px(12))
    canvas.text(words, centre, 18, anchor="center")
