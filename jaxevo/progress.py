"""Progress on standard error: a bar on a terminal or in a notebook, and else plain lines."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

from jaxevo.notebook import LiveBar

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_BARS = 2.0, 0.2


class Update(Protocol):
    """Shows a text and the share that is done, which is 0 if that is unknown."""

    def __call__(self, text: str, share: float, *, is_last: bool = False) -> None:
        """Any but the last may be skipped, if it comes soon after another."""


def console_for_progress(*, enabled: bool) -> Console:
    """Return a console on standard error, which is silent unless it is `enabled`."""
    return Console(stderr=True, quiet=not enabled, highlight=False)


@contextlib.contextmanager
def progress_bar(console: Console, text: str, *, shows_time_left: bool = False) -> Iterator[Update]:
    """Yield the way to update a bar that begins with this text."""
    if console.is_jupyter and not console.quiet:
        yield _at_most_every(_SECONDS_BETWEEN_BARS, LiveBar(text).update)
        return
    if console.is_jupyter or not console.is_terminal:
        yield _at_most_every(
            _SECONDS_BETWEEN_LINES, lambda text, share: console.print(text, soft_wrap=True)
        )
        return
    columns = [SpinnerColumn(), BarColumn(bar_width=10), TextColumn("{task.description}")]
    if shows_time_left:
        columns.append(TimeRemainingColumn())
    with Progress(*columns, console=console, refresh_per_second=5) as bar:
        task = bar.add_task(text, total=None)

        def update(text: str, share: float, *, is_last: bool = False) -> None:
            bar.update(task, description=text, completed=share, total=1 if share else None)

        yield update


def _at_most_every(seconds: float, show: Callable[[str, float], None]) -> Update:
    last_shown = -math.inf

    def update(text: str, share: float, *, is_last: bool = False) -> None:
        nonlocal last_shown
        if is_last or time.monotonic() >= last_shown + seconds:
            last_shown = time.monotonic()
            show(text, share)

    return update
