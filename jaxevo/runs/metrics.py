"""metrics.csv: one row for each generation."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxevo.errors import JaxevoError, shown_path
from jaxevo.storage import append_csv, replacing, updating


class Row(NamedTuple):
    """One generation's metrics.

    Attributes:
        generation: Its number, from 1.
        best_fitness: The highest fitness in it.
        mean_fitness: The mean of the finite ones.
        best_score: The best individual's game score, or its function's value.
        champion_score: The current champion's score on validation.
        steps: Live steps played in training so far, or all calls of a function.
        seconds: Time so far, without start-up and compilation.
        non_finite: Individuals whose fitness was NaN or minus infinity.
        restarts: Restarts so far.
        mean_score: The mean score of the individuals with a finite fitness.
    """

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
    if not (lines or generations):
        return
    kept = lines[1 : generations + 1]
    if generations and (lines[:1] != [_HEADER] or not _ends_at(kept, generations)):
        raise JaxevoError(
            f"{shown_path(path)} is cut off or edited: the checkpoint needs its first "
            f"{generations} rows. Restore it from a copy, or repeat the run by training its "
            "config.toml."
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
    append_csv(path, Row._fields, rows)


def amend_last_row(path: Path, champion_score: float, steps: int) -> None:
    """Write the two figures that a validation after the last generation changes."""
    *lines, last = _lines(path)
    row = dict(zip(Row._fields, last.split(","), strict=True))
    amended = ",".join(
        map(str, (row | {"champion_score": champion_score, "steps": steps}).values())
    )
    if amended != last:
        with replacing(path) as file:
            file.write("".join(f"{line}\n" for line in (*lines, amended)).encode())


def flush_rows(path: Path) -> None:
    """Wait until the rows are on disk, as they must be before a checkpoint counts on them."""
    with updating(path) as file:
        os.fsync(file.fileno())


def read_metrics(path: Path) -> dict[str, np.ndarray]:
    """Return each column as an array. A run that is writing the file may leave its last row out."""
    header, *rows = _lines(path) or [""]
    if rows and not _is_whole(rows[-1]):
        rows.pop()
    if not rows:
        raise JaxevoError(f"{shown_path(path)} has no generation yet. Let the run play one.")
    try:
        if header != _HEADER:
            raise ValueError("its first line is not the header")
        table = np.loadtxt(rows, list(Row.__annotations__.items()), delimiter=",", ndmin=1)
    except ValueError as error:
        raise JaxevoError(
            f"{shown_path(path)} is damaged or edited ({error}). Restore it from a copy."
        ) from None
    return {name: table[name] for name in Row._fields}
