"""Reading a user's file without trusting its size."""

from pathlib import Path


class TooLargeError(ValueError):
    """A file is longer than its kind may be."""


def read_at_most(path: Path, mebibytes: int) -> bytes:
    """Return a file's bytes. Reading stops at the limit, since a pipe tells no size."""
    with path.open("rb") as file:
        data = file.read(mebibytes * 2**20 + 1)
    if len(data) > mebibytes * 2**20:
        raise TooLargeError(f"the file is over the limit of {mebibytes} MiB")
    return data
