"""The effect of each swept key on the champions' scores."""

import collections
import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from jaxevo.config.tables import flatten
from jaxevo.sweeps import SweepResult
from jaxevo.sweeps.design import described, shown
from jaxevo.sweeps.ranking import Estimate
from viewer import theme
from viewer.charts.figures import chart, hex_colour, make_logarithmic

_MOST_COLUMNS = 3
_MOST_LEVELS = 12
_BINS = 8
_LABEL_CHARACTERS = 54  # across a panel


def draw(result: SweepResult, logarithmic: Sequence[str], path: Path) -> None:
    """Draw a panel for each key: every trial as a dot, and the interquartile mean by value."""
    keys = result.keys or ["setting"]
    rows = [row for row in result.trials if row["champion_score"] is not None]
    columns = min(len(keys), _MOST_COLUMNS)
    with chart(path, math.ceil(len(keys) / columns), columns) as panels:
        for axes, key in zip(panels, keys, strict=False):
            _draw_key(axes, key, rows, is_logarithmic=key in logarithmic)
        for axes in panels[len(keys) :]:
            axes.set_visible(False)
        panels[0].set_ylabel("champion's score on validation")
        panels[0].figure.legend(
            *panels[0].get_legend_handles_labels(),
            loc="outside lower left",
            ncols=2 + (columns > 1),
        )


def _draw_key(axes: Axes, key: str, rows: list[dict[str, Any]], *, is_logarithmic: bool) -> None:
    values = _without_common_entries([row[key] for row in rows])
    scores = np.array([row["champion_score"] for row in rows])
    are_numbers = all(type(value) in (int, float) for value in values)
    levels = list(dict.fromkeys(map(shown, sorted(values) if are_numbers else values)))
    if are_numbers and (len(levels) > _MOST_LEVELS or is_logarithmic):
        places = dots = np.array(values, float)
        edges = np.quantile(places, np.linspace(0, 1, min(_BINS, math.ceil(len(levels) / 3)) + 1))
        bins = np.searchsorted(edges[1:-1], places)
    else:
        place_of = {level: place for place, level in enumerate(levels)}
        places = bins = np.array([place_of[shown(value)] for value in values])
        dots = places + np.random.default_rng(0).uniform(-0.22, 0.22, len(places))
        _label(axes, levels if key != "setting" else ["all seeds"])
    is_dropped = np.array([row["status"] == "dropped" for row in rows])
    style: Any = {"s": 18, "linewidths": 0, "alpha": np.clip(8 / len(rows) ** 0.5, 0.12, 0.75)}
    for chosen, colour, label in (
        (~is_dropped, theme.BLUE, "a trial"),
        (is_dropped, theme.MUTED, "dropped early"),
    ):
        if chosen.any():
            axes.scatter(dots[chosen], scores[chosen], c=hex_colour(colour), label=label, **style)
    members = collections.defaultdict(list)
    for row, number in enumerate(bins):
        members[number].append(row)
    groups = [members[number] for number in sorted(members)]
    centres = [np.median(places[group]) for group in groups]
    middle, low, high = np.array([Estimate.of(scores[group].tolist()) for group in groups], float).T
    amber, line = hex_colour(theme.AMBER), "-" if are_numbers else ""
    axes.vlines(centres, low, high, color=amber)
    axes.plot(centres, middle, f"o{line}", color=amber, label="interquartile mean, 95% interval")
    axes.set_xlabel(key if key != "setting" else "")
    if are_numbers and is_logarithmic:
        make_logarithmic(axes, "x")


def _without_common_entries(values: list[Any]) -> list[Any]:
    """Shorten swept tables to what tells them apart."""
    if not all(isinstance(value, Mapping) for value in values):
        return values
    tables = [flatten(value) for value in values]
    common = {key for key, v in tables[0].items() if all(t.get(key) == v for t in tables)}
    return [described({k: v for k, v in t.items() if k not in common}) or "{}" for t in tables]


def _label(axes: Axes, levels: list[str]) -> None:
    room = max(_LABEL_CHARACTERS // len(levels), 1)
    fits = all(len(word) <= room for level in levels for word in level.split())
    labels = [textwrap.fill(level, room if fits else 28, max_lines=4) for level in levels]
    turned: Any = {} if fits else {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(levels)), labels, **turned)
    axes.set_xlim(-0.6, len(levels) - 0.4)
