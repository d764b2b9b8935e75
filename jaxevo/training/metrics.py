"""metrics.csv: one row for each generation."""

import csv
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxevo.errors import JaxevoError
from jaxevo.training.storage import replacing


class Row(NamedTuple):
    """One generation. docs/files.md defines the columns."""

    generation: int
    best_fitness: float
    mean_fitness: float
    best_score: float
    champion_score: float
    steps: int
    seconds: float
    non_finite: int
    restarts: int
    mean_score: float


_HEADER = ",".join(Row._fields)


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []


def count_rows(path: Path) -> int:
    """Count the generations in the file, if there is one."""
    return len(_lines(path)[1:])


def keep_rows(path: Path, generations: int) -> None:
    """Cut the file back to a checkpoint's generation, after which a killed run may have gone on."""
    lines = _lines(path)
    kept = lines[1 : generations + 1]
    if generations and (lines[:1] != [_HEADER] or not _ends_at(kept, generations)):
        raise JaxevoError(
            f"{path} is cut off or edited: the checkpoint needs its first {generations} rows. "
            f"Restore it from a copy, or repeat the run with `jaxevo train` on its config.toml."
        )
    with replacing(path) as file:
        file.write("".join(f"{line}\n" for line in (_HEADER, *kept)).encode())


def _ends_at(lines: list[str], generation: int) -> bool:
    is_in_place = len(lines) == generation and lines[-1].startswith(f"{generation},")
    return is_in_place and _is_whole(lines[-1])


def _is_whole(line: str) -> bool:
    cells = line.split(",")
    return len(cells) == len(Row._fields) and all(cells)


def append_rows(path: Path, rows: Iterable[Row]) -> None:
    """Add rows, where a reader that follows the run sees them at once."""
    with path.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def flush_rows(path: Path) -> None:
    """Wait until the rows are on disk, as they must be before a checkpoint counts on them."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


def read_metrics(path: Path) -> dict[str, np.ndarray]:
    """Return each column as an array. A run that is writing the file may leave its last row out."""
    header, *rows = _lines(path) or [""]
    if rows and not _is_whole(rows[-1]):
        rows.pop()
    if not rows:
        raise JaxevoError(f"{path} has no generation yet. Let the run play one.")
    try:
        if header != _HEADER:
            raise ValueError("its first line is not the header")
        table = np.loadtxt(rows, list(Row.__annotations__.items()), delimiter=",", ndmin=1)
    except ValueError as error:
        raise JaxevoError(
            f"{path} is damaged or edited ({error}). Restore it from a copy."
        ) from None
    return {name: table[name] for name in Row._fields}
