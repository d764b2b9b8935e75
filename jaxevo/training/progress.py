"""A run's live figures, with a curve in a notebook."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rich.console import Console

from jaxevo import plugins
from jaxevo.config import Stop
from jaxevo.notebook import LiveBar, picture
from jaxevo.progress import console_for_progress, progress_bar
from jaxevo.runs import Row
from jaxevo.runs.tries import written

_MOST_LIVE_POINTS, _SHARE_OF_TIME_DRAWING, _SECONDS_TO_FIRST_CURVE = 1000, 0.04, 1.0


class Display(NamedTuple):
    """Where a run reports. `show` takes the new rows."""

    console: Console
    show: Callable[[list[Row]], None]

    def list_tries(self, tries: list[dict[str, float]]) -> None:
        """Print a line for each individual."""
        if tries and not self.console.quiet:
            self.console.out("\n".join(map(_try_line, tries)))


def _try_line(tried: dict[str, float]) -> str:
    _generation, *shown, _fitness = tried.items()
    return "  ".join(["  tried", *(f"{name} {written(value, 5)}" for name, value in shown)])


@contextlib.contextmanager
def showing_progress(stop: Stop, enabled: bool) -> Iterator[Display]:
    """Yield a display, which shows nothing unless it is `enabled`."""
    console = console_for_progress(enabled=enabled)
    if enabled and console.is_jupyter:
        notebook = _NotebookProgress(stop)
        try:
            yield Display(console, notebook.show)
        finally:
            notebook.end()
        return
    text = "compiling"

    def show(rows: list[Row]) -> None:
        nonlocal text
        text = _figures(rows[-1])
        update(text, _share_done(stop, rows[-1]))

    with progress_bar(console, text) as update:
        yield Display(console, show)
        if console.is_terminal:  # a run may meet its target before its bar is full
            update(text, 1)


class _NotebookProgress:
    """A bar above a curve, which is drawn again only as often as costs little of the run's time."""

    def __init__(self, stop: Stop) -> None:
        self._stop, self._bar = stop, LiveBar("compiling")
        self._kept: list[Row] = []
        self._latest: list[Row] = []
        self._stride = 1
        self._draw()  # before the run's clock starts, since the first drawing is slow

    def show(self, rows: list[Row]) -> None:
        if not self._latest:
            self._next_drawing = time.monotonic() + _SECONDS_TO_FIRST_CURVE
        self._kept += [row for row in rows if row.generation % self._stride == 0]
        while len(self._kept) > _MOST_LIVE_POINTS:
            self._stride *= 2
            self._kept = [row for row in self._kept if row.generation % self._stride == 0]
        self._latest = rows[-1:]
        if time.monotonic() >= self._next_drawing:
            self._draw()
        self._bar.update(_figures(rows[-1]), _share_done(self._stop, rows[-1]), self._curve)

    def end(self) -> None:
        if not self._latest:
            self._bar.update("nothing was trained", 1)
            return
        self._draw()
        self._bar.update(_figures(self._latest[0]), 1, self._curve)

    def _draw(self) -> None:
        start, rows = time.monotonic(), self._kept + self._latest
        scores: dict[str, Sequence[float]] = {
            "best": [row.best_score for row in rows],
            "mean": [row.mean_score for row in rows],
            "champion": [row.champion_score for row in rows],
        }
        figure = plugins.viewer().live_curve([row.generation for row in rows], scores)
        self._curve = picture(figure, "the scores so far")
        self._next_drawing = start + (time.monotonic() - start) / _SHARE_OF_TIME_DRAWING


def _share_done(stop: Stop, row: Row) -> float:
    return max(
        row.generation / (stop.generations or math.inf),
        row.seconds / (stop.seconds or math.inf),
        row.steps / min(stop.steps or math.inf, stop.evaluations or math.inf),
    )


def _rate(row: Row) -> str:
    rate = row.steps / max(row.seconds, 1e-6)
    if rate >= 1e6:
        return f"{rate / 1e6:.1f}M"
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"


def _figures(row: Row) -> str:
    return (
        f"gen {row.generation:,}  best {row.best_score:.4g}  champion {row.champion_score:.4g}  "
        f"{_rate(row)} steps/s  {row.seconds:.1f} s"
    )
