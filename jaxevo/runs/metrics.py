"""metrics.csv: one row for each generation."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from jaxevo.errors import JaxevoError, shown_path
from jaxevo.storage import append_csv, replacing, updating


class Row(NamedTuple):
    """The metrics of one generation, as a callback receives them and `metrics.csv` stores them.

    Attributes:
        generation: The number of the generation, counted from 1.
        best_fitness: The highest fitness in the generation.
        mean_fitness: The mean of the finite fitness values.
        best_score: The best game score or function value in the generation.
        champion_score: The current champion's validation score.
        steps: The number of game steps played in training so far, or of calls of a fitness
            function.
        seconds: The time so far, not counting start-up and compilation.
        non_finite: The number of individuals that failed, with a fitness of NaN or minus infinity.
        restarts: The number of restarts so far.
        mean_score: The mean score of the individuals with a finite fitness.
        figures: The algorithm's own metrics by name, such as NEAT's `species`. Each has its own
            column in `metrics.csv`.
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
    figures: Mapping[str, float] = MappingProxyType({})


_COLUMNS = {name: kind for name, kind in Row.__annotations__.items() if name != "figures"}


def _is_header(line: str) -> bool:
    return line.split(",")[: len(_COLUMNS)] == list(_COLUMNS)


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
    header, *kept = lines[: generations + 1] or [""]
    if generations and not (_is_header(header) and _ends_at(kept, generations, header)):
        raise JaxevoError(
            f"{shown_path(path)} is cut off or edited: the checkpoint needs its first "
            f"{generations} rows. Restore it from a copy, or repeat the run by training its "
            "config.toml."
        )
    with replacing(path) as file:
        file.write("".join(f"{line}\n" for line in (header, *kept) if kept).encode())


def _ends_at(lines: list[str], generation: int, header: str) -> bool:
    is_in_place = len(lines) == generation and lines[-1].startswith(f"{generation},")
    return is_in_place and _is_whole(lines[-1], header)


def _is_whole(line: str, header: str) -> bool:
    return line.count(",") == header.count(",") and all(line.split(","))


def append_rows(path: Path, rows: Sequence[Row]) -> None:
    """Add rows, where a reader that follows the run sees them at once."""
    cells = ([*row[:-1], *map("{:.7g}".format, row.figures.values())] for row in rows)
    append_csv(path, [*_COLUMNS, *rows[0].figures], cells)


def amend_last_row(path: Path, champion_score: float, steps: int) -> None:
    """Write the two figures that a validation after the last generation changes."""
    *lines, last = _lines(path)
    row = dict(zip(lines[0].split(","), last.split(","), strict=True))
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
    if rows and not _is_whole(rows[-1], header):
        rows.pop()
    if not rows:
        raise JaxevoError(f"{shown_path(path)} has no generation yet. Let the run play one.")
    try:
        if not _is_header(header):
            raise ValueError("its first line is not the header")
        columns = [(name, _COLUMNS.get(name, float)) for name in header.split(",")]
        table = np.loadtxt(rows, columns, delimiter=",", ndmin=1)
    except ValueError as error:
        raise JaxevoError(
            f"{shown_path(path)} is damaged or edited ({error}). Restore it from a copy."
        ) from None
    return {name: table[name] for name, _ in columns}
