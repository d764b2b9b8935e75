"""Writing tables that a spreadsheet can open safely."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxevo.storage import replacing
from jaxevo.sweeps.design import shown

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Replace a file by these rows, under the first one's keys."""
    text = io.StringIO()
    lines = [list(rows[0]), *(row.values() for row in rows)] if rows else []
    csv.writer(text).writerows(map(_cell, line) for line in lines)
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="replace"))


def read_csv(path: Path) -> list[dict[str, str]]:
    """Return a file's rows, as text."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def _cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    text = shown(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
