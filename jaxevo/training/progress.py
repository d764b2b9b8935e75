"""Live figures on standard error: a bar on a terminal, and plain lines elsewhere."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

from jaxevo.training.config import Stop
from jaxevo.training.metrics import Row

_SECONDS_BETWEEN_LINES = 2.0


class Display(NamedTuple):
    """Where a run reports. `show` takes the latest row."""

    console: Console
    show: Callable[[Row], None]

    def list_tries(self, tries: list[dict[str, float]]) -> None:
        """Print a line for each individual."""
        for one in tries:
            figures = (f"{name} {value:.5g}" for name, value in list(one.items())[1:-1])
            self.console.print("  tried", *figures, sep="  ", soft_wrap=True, markup=False)


@contextlib.contextmanager
def showing_progress(stop: Stop, *, enabled: bool) -> Iterator[Display]:
    """Yield a display, which shows nothing unless it is `enabled`."""
    console = Console(stderr=True, quiet=not enabled, highlight=False)
    if not (console.is_terminal or console.is_jupyter):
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


@contextlib.contextmanager
def counting(title: str, total: int, *, enabled: bool) -> Iterator[Callable[[bool], None]]:
    """Yield a function to call for each trial that ends, with whether it has failed."""
    console = Console(stderr=True, quiet=not enabled, highlight=False)
    is_live = console.is_terminal or console.is_jupyter
    columns = SpinnerColumn(), BarColumn(bar_width=20), TextColumn("{task.description}")
    bar = Progress(*columns, TimeRemainingColumn(), console=console, disable=not is_live)
    task, lock = bar.add_task(f"{title}compiling", total=total), threading.Lock()
    ended, failed, last_shown = 0, 0, -math.inf

    def count(has_failed: bool) -> None:
        nonlocal ended, failed, last_shown
        with lock:
            ended, failed = ended + 1, failed + has_failed
            text = f"{title}{ended:,} of {total:,} trials"
            if failed:
                text += f", {failed:,} failed"
            bar.update(task, description=text, completed=ended)
            is_due = ended == total or time.monotonic() >= last_shown + _SECONDS_BETWEEN_LINES
            if is_due and not is_live:
                console.print(text)
                last_shown = time.monotonic()

    with bar if is_live else contextlib.nullcontext():
        yield count


def _line_printer(console: Console) -> Callable[[Row], None]:
    last_shown = -math.inf

    def show(row: Row) -> None:
        nonlocal last_shown
        if row.seconds >= last_shown + _SECONDS_BETWEEN_LINES:
            console.print(_figures(row), soft_wrap=True)
            last_shown = row.seconds

    return show


def _share_done(stop: Stop, row: Row) -> float:
    return max(
        row.generation / (stop.generations or math.inf), row.seconds / (stop.seconds or math.inf)
    )


def _figures(row: Row) -> str:
    return (
        f"gen {row.generation:,}  best {row.best_score:.4g}  champion {row.champion_score:.4g}  "
        f"{row.steps / row.seconds / 1e6:.1f}M steps/s  {row.seconds:.1f} s"
    )
