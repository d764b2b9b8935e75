"""Folders that one process holds, and files that are replaced whole or added to."""

import contextlib
import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import filelock

from jaxevo.errors import JaxevoError, option, shown_path

LOCK_FILE = ".lock"
_held: list[tuple[Path, os.stat_result]] = []


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on disk."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with _writing(path):
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _require_in_place(path)
            draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def updating(path: Path) -> Iterator[BinaryIO]:
    """Yield a file to which writing adds, and which may be read and cut short."""
    with _writing(path), path.open("a+b") as file:
        _require_in_place(path)
        yield file


def append_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Add rows, after the header if they are the first. A reader sees them at once."""
    with updating(path) as file:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows if file.tell() else [header, *rows])
        file.write(text.getvalue().encode())


def make_folder(path: Path) -> bool:
    """Make a folder, and tell whether it is new."""
    _require_in_place(path)
    try:
        path.mkdir(parents=True)
    except OSError as error:
        if not path.is_dir():
            raise JaxevoError(
                f"cannot make the folder {shown_path(path)}: {error.strerror}. Choose another "
                f"with {option('out')}."
            ) from error
        return False
    return True


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system lifts the lock when a process dies."""
    folder, shown = folder.absolute(), shown_path(folder)
    try:
        lock = filelock.FileLock(folder / LOCK_FILE, thread_local=False).acquire(blocking=False)
    except filelock.Timeout:
        raise JaxevoError(
            f"{shown} is in use by another process. Wait for it to end, or stop it."
        ) from None
    except OSError as error:
        raise JaxevoError(f"cannot write in {shown}: {error.strerror}.") from error
    with lock:
        held = folder, folder.stat()
        _held.append(held)
        try:
            yield
        finally:
            _held.remove(held)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    _require_in_place(path)
    try:
        yield
    except OSError as error:
        raise JaxevoError(f"cannot write {shown_path(path)}: {error.strerror}.") from error


def _require_in_place(path: Path) -> None:
    """A folder that was renamed under us may have given its name to another run."""
    name = str(path.absolute())  # as text, since `Path.parents` would slow a sweep of small trials
    for folder, held in dict(_held.copy()).items():
        is_inside = name.startswith(f"{folder}{os.sep}")
        if is_inside and not (folder.is_dir() and os.path.samestat(held, folder.stat())):
            raise JaxevoError(
                f"{shown_path(folder)} was moved or deleted while it was in use, so nothing more "
                "is written there. Go on from where the folder is now."
            )
