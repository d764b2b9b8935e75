"""Markdown tables of results over seeds."""

from collections.abc import Mapping, Sequence

import numpy as np

HEADER = ("", "Write-up", "Original program", "Our reproduction", "Our best")


def table(header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    """Return a table whose rows each start with their name."""
    lines = [header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def number(value: float) -> str:
    """Write about three digits. Infinity stands for a goal that was not reached."""
    if not np.isfinite(value):
        return "never"
    if abs(value) >= 1e6:
        return f"{value / 1e6:.3g}M"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values: Sequence[float]) -> str:
    """Write the median, and in brackets the quartiles."""
    low, high = np.percentile(values, [25, 75], method="nearest")
    return f"{number(float(np.median(values)))} ({number(low)} to {number(high)})"
