"""The errors that jaxevo raises on purpose."""

import contextlib
import difflib
import shlex
import signal
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

_on_command_line = threading.Event()


class JaxevoError(Exception):
    """An error that the user can fix. The message names the file or key, the cause and a remedy."""


class Interrupted(KeyboardInterrupt):
    """Raised when Ctrl-C or SIGTERM stops training.

    If training had begun, it can be resumed from the exception's `folder`.
    """

    def __init__(self, folder: Path, signal_number: int = signal.SIGINT, advice: str = "") -> None:
        super().__init__(f"Stopped. To go on: {advice or how_to_resume(folder)}")
        self.folder = folder
        self.signal_number = signal_number


def suggestion(word: str, valid: Iterable[str], prefix: str = "") -> str:
    """Return a sentence that offers the valid word nearest to `word`, or else all first parts."""
    valid = list(valid)
    for nearest in difflib.get_close_matches(word, valid, n=1):
        return f"Did you mean {prefix}{nearest}?"
    first_parts = dict.fromkeys(prefix + other.partition(".")[0] for other in valid)
    return f"Choose from {', '.join(first_parts)}." if valid else "There is none to choose from."


@contextlib.contextmanager
def on_command_line() -> Iterator[None]:
    """Word advice in commands and options, in place of functions and arguments."""
    _on_command_line.set()
    try:
        yield
    finally:
        _on_command_line.clear()


def worded(command_line: str, python: str) -> str:
    """Return the wording for the interface that is in use."""
    return command_line if _on_command_line.is_set() else python


def option(name: str) -> str:
    """Name an argument, such as `start_from`, as the interface in use does."""
    return worded("--" + name.replace("_", "-"), f"`{name}`")


def how_to_resume(folder: Path) -> str:
    """Return the command or the call that goes on with a run."""
    return worded(f"jaxevo resume {shlex.quote(str(folder))}", f"jaxevo.resume({str(folder)!r})")


def shown_path(path: Path) -> Path:
    """Return a path as a person would type it here."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
