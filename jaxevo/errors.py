"""The errors that jaxevo raises on purpose."""

import difflib
import shlex
import signal
from collections.abc import Iterable
from pathlib import Path


class JaxevoError(Exception):
    """A mistake that the user can mend. The message names the file or key, the cause and a fix."""


class Interrupted(KeyboardInterrupt):
    """Training was stopped by Ctrl-C or SIGTERM, and can be resumed from `folder`."""

    def __init__(self, folder: Path, signal_number: int = signal.SIGINT, advice: str = "") -> None:
        advice = advice or f"jaxevo resume {shlex.quote(str(folder))}"
        super().__init__(f"Stopped. To go on: {advice}")
        self.folder = folder
        self.signal_number = signal_number


def suggestion(word: str, valid: Iterable[str], prefix: str = "") -> str:
    """Return a sentence that offers the valid word nearest to `word`, or else all first parts."""
    valid = list(valid)
    for nearest in difflib.get_close_matches(word, valid, n=1):
        return f"Did you mean {prefix}{nearest}?"
    first_parts = dict.fromkeys(prefix + other.partition(".")[0] for other in valid)
    return f"Choose from {', '.join(first_parts)}."
