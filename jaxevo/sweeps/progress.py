"""A count of trials on standard error: a bar on a terminal or in a notebook, else plain lines."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

from jaxevo.notebook import LiveBar
from jaxevo.training.progress import SECONDS_BETWEEN_LINES

_SECONDS_BETWEEN_BARS = 0.2


@contextlib.contextmanager
def counting(title: str, total: int, *, enabled: bool) -> Iterator[Callable[[bool], None]]:
    """Yield a function to call for each trial that ends, with whether it has failed."""
    console = Console(stderr=True, quiet=not enabled, highlight=False)
    in_notebook = LiveBar(f"{title}compiling") if enabled and console.is_jupyter else None
    is_live = console.is_terminal and not console.is_jupyter
    pause = _SECONDS_BETWEEN_BARS if in_notebook else SECONDS_BETWEEN_LINES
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
            is_due = ended == total or time.monotonic() >= last_shown + pause
            if is_live or not is_due:
                return
            last_shown = time.monotonic()
            if in_notebook:
                in_notebook.update(text, ended / total)
            else:
                console.print(text)

    with bar if is_live else contextlib.nullcontext():
        yield count
