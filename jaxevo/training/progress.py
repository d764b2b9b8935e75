"""Live figures on standard error: a bar on a terminal, and plain lines elsewhere."""

import contextlib
import importlib.util
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from jaxevo.config import Stop
from jaxevo.runs import Row
from jaxevo.runs.tries import written

SECONDS_BETWEEN_LINES = 2.0


class Display(NamedTuple):
    """Where a run reports. `show` takes the latest row."""

    console: Console
    show: Callable[[Row], None]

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
    console = Console(stderr=True, quiet=not enabled, highlight=False)
    has_widgets = console.is_jupyter and importlib.util.find_spec("ipywidgets")
    if not (console.is_terminal or has_widgets):
        yield Display(console, _line_printer(console))
        return
    columns = SpinnerColumn(), BarColumn(bar_width=10), TextColumn("{task.description}")
    with Progress(*columns, console=console, refresh_per_second=5) as bar:
        task = bar.add_task("compiling", total=None)

        def show(row: Row) -> None:
            share = _share_done(stop, row)
            bar.update(task, description=_figures(row), completed=share, total=1 if share else None)

        yield Display(console, show)
        bar.update(task, completed=1, total=1)


def _line_printer(console: Console) -> Callable[[Row], None]:
    last_shown = -math.inf

    def show(row: Row) -> None:
        nonlocal last_shown
        if row.seconds >= last_shown + SECONDS_BETWEEN_LINES:
            console.print(_figures(row), soft_wrap=True)
            last_shown = row.seconds

    return show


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
