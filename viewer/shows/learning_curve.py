"""A run's scores so far, on a card that follows its metrics.csv."""

import itertools
from pathlib import Path

import numpy as np
import pygame
from pygame import Rect

from games_jax.game import score_sign
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.games import Drawing
from viewer.shows import panels
from viewer.shows.axes import Axes, Span
from viewer.shows.card import CachedCard
from viewer.shows.logs import sampled_columns
from viewer.theme import Colour

_NAMES = ("best", "mean", "champion")
_MOST_ROWS = 512
_SECONDS_BETWEEN_READS = 0.5
_LARGEST = 1e300  # so that the difference of two scores is finite


class LearningCurve:
    """`rows` holds a generation and then its best, mean and champion's score, for some of them."""

    def __init__(self, path: Path, drawing: Drawing) -> None:
        self._path, self._title = path, f"score ({drawing.unit})"
        if score_sign(drawing.game) < 0:
            self._title += ", lower is better"
        self.rows = np.zeros((0, 1 + len(_NAMES)))
        self._card = CachedCard()
        self.read()

    def read(self) -> None:
        """Catch up with the file."""
        columns = ["generation", *(f"{name}_score" for name in _NAMES)]
        rows = sampled_columns(self._path, columns, _MOST_ROWS)
        rows[~(abs(rows) < _LARGEST)] = np.nan
        rows, self._seconds_unread = rows[rows[:, 0] >= 1], 0.0
        if not np.array_equal(rows, self.rows, equal_nan=True):
            self.rows = rows
            self._card.forget()

    def update(self, seconds: float) -> None:
        """Let this much time pass."""
        self._seconds_unread += seconds
        if self._seconds_unread >= _SECONDS_BETWEEN_READS:
            self.read()

    def draw(self, canvas: Canvas, area: Rect, on_show: int) -> None:
        """Draw the card, with a line at the generation that is on show."""
        self._card.draw(canvas, area, lambda own: self._paint(own, on_show), on_show)

    def _paint(self, canvas: Canvas, on_show: int) -> None:
        area = canvas.panel(canvas.area)
        canvas.text(self._title, area.topleft, 15, anchor="topleft", bold=True)
        generations, scores = self.rows[:, 0], self.rows[:, 1:]
        if np.isnan(scores).all():
            canvas.text("no scores yet", area.center, 14, theme.MUTED, anchor="center")
            return
        colours = theme.TEAL, theme.BLUE, theme.AMBER
        x, y = area.left, area.top + canvas.px(32)
        for name, latest, colour in zip(_NAMES, scores[-1], colours, strict=True):
            words = name if np.isnan(latest) else f"{name} {panels.figure(latest)}"
            x = canvas.text(words, (x, y), 13, colour).right + canvas.px(14)
        plot = cut(cut(area, "top", canvas.px(52))[1], "bottom", canvas.px(32))[1]
        plot = cut(cut(plot, "left", canvas.px(40))[1], "right", canvas.px(8))[1]
        canvas.text("generation", (plot.centerx, area.bottom), 12, theme.MUTED, anchor="center")
        axes = Axes(plot, (0, max(generations.max(), on_show)), _span_of(scores))
        axes.draw(canvas, least_step_across=1)
        canvas.line(axes.at(on_show, axes.up[0]), axes.at(on_show, axes.up[1]), theme.MUTED)
        for column in (1, 0, 2):  # the noisiest goes underneath
            _draw_line(canvas, axes.at(generations, scores[:, column]), colours[column])


def _span_of(scores: np.ndarray) -> Span:
    low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
    margin = (
        max(0.05 * (high - low), 1e-3 * abs(high), 1e-30)
        if high > low
        else max(abs(high) / 10, 0.5)
    )
    return low - margin, high + margin


def _draw_line(canvas: Canvas, points: np.ndarray, colour: Colour) -> None:
    """Leave a gap where a score is missing, and put a dot on the last and on any lone one."""
    for is_missing, group in itertools.groupby(points.tolist(), lambda point: np.isnan(point[1])):
        run = np.array(list(group))
        if is_missing:
            continue
        if len(run) == 1:
            canvas.disc(run[0], canvas.px(1.5), colour)
            continue
        for shift in itertools.product(np.arange(canvas.px(2)) * 0.7, repeat=2):
            pygame.draw.aalines(canvas.surface, colour, False, (run + shift).tolist())
    if not np.isnan(points[-1, 1]):
        canvas.disc(points[-1], canvas.px(4), colour)
