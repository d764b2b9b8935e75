"""A live count of a sweep's trials."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from jaxevo.progress import console_for_progress, progress_bar


@contextlib.contextmanager
def counting(title: str, total: int, *, enabled: bool) -> Iterator[Callable[[bool], None]]:
    """Yield a function to call for each trial that ends, with whether it has failed."""
    console, lock = console_for_progress(enabled=enabled), threading.Lock()
    ended, failed = 0, 0

    def count(has_failed: bool) -> None:
        nonlocal ended, failed
        with lock:
            ended, failed = ended + 1, failed + has_failed
            text = f"{title}{ended:,} of {total:,} trials"
            if failed:
                text += f", {failed:,} failed"
            update(text, ended / total, is_last=ended == total)

    with progress_bar(console, f"{title}compiling", shows_time_left=True) as update:
        yield count
