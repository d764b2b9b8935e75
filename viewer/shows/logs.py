"""Reading a run's CSV logs while it writes them, in a time that does not grow with their length."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

_SHORTEST_ROW, _LONGEST_ROW = 8, 4096  # bytes


def sampled_columns(path: Path, names: Sequence[str], most: int) -> np.ndarray:
    """Return [rows, names]: the first row, the last, and at most `most` evenly spaced ones.

    What is missing or damaged is left out, since a window has better things to show than an error.
    """
    try:
        with path.open("rb") as file:
            header = file.readline().decode("utf-8-sig", "replace").strip().split(",")
            lines = _sampled_lines(file, most)
    except OSError:
        header, lines = [], []
    rows = []
    for line in lines:
        with contextlib.suppress(ValueError):
            cells = dict(zip(header, line.split(b","), strict=True))
            rows.append([float(cells.get(name, b"nan")) for name in names])
    return np.reshape(rows, (len(rows), len(names)))


def _sampled_lines(file: BinaryIO, most: int) -> list[bytes]:
    start, size = file.tell(), os.fstat(file.fileno()).st_size
    # With a power of two, the same rows are chosen as the file grows, so a curve does not flicker.
    stride = 1 << ((size - start) // most).bit_length()
    lines: dict[int, bytes] = {}  # by where they start
    for offset in range(start, size, max(stride, _SHORTEST_ROW)):
        file.seek(offset - 1)
        file.readline()
        position = file.tell()
        lines[position] = file.readline()
    file.seek(max(size - _LONGEST_ROW * 2, start) - 1)
    file.readline()
    ends = [(file.tell() - len(line), line) for line in file if line.endswith(b"\n")]
    lines.update(ends[-1:])
    return [line for _, line in sorted(lines.items()) if line.endswith(b"\n")]
