"""Charts in the viewer's palette. They use no pyplot, so no back end is ever chosen."""

import contextlib
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter

from jaxevo.errors import JaxevoError
from jaxevo.storage import replacing
from viewer import theme

Curve = tuple[np.ndarray, np.ndarray]
_MOST_POINTS = 1000


def hex_colour(colour: theme.Colour) -> str:
    """Write a colour as Matplotlib takes it."""
    return "#" + bytes(colour).hex()


HEAT = LinearSegmentedColormap.from_list(
    "heat", [hex_colour(colour) for colour in (theme.LINE, theme.BLUE, theme.AMBER, theme.CORAL)]
)
_STYLE: Any = {
    "figure.facecolor": hex_colour(theme.BACKGROUND),
    "figure.dpi": 110,
    "figure.titleweight": "bold",
    "axes.facecolor": hex_colour(theme.PANEL),
    "axes.edgecolor": hex_colour(theme.PANEL),
    "axes.labelcolor": hex_colour(theme.MUTED),
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.prop_cycle": cycler(color=[hex_colour(colour) for colour in theme.SERIES]),
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": hex_colour(theme.RAISED),
    "xtick.color": hex_colour(theme.MUTED),
    "ytick.color": hex_colour(theme.MUTED),
    "text.color": hex_colour(theme.TEXT),
    "text.parse_math": False,  # a folder's name may hold a dollar sign
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.8,
}


class Chart(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


@contextlib.contextmanager
def styled(
    rows: int, columns: int, title: str = "", panel_size: tuple[float, float] = (4.8, 3.7)
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Yield a figure and its grid of axes, to draw on in the viewer's style."""
    with matplotlib.rc_context(_STYLE):
        figure = Chart((panel_size[0] * columns, panel_size[1] * rows + 0.4), layout="constrained")
        figure.suptitle(title)
        yield figure, list(figure.subplots(rows, columns, squeeze=False).ravel())
        for axes in figure.axes:  # ticks are made late, and take their style from the first
            axes.get_xticklabels(), axes.get_yticklabels()


def save(figure: Figure, path: Path) -> None:
    """Save a figure in the format that `path` ends with."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in ("png", "svg", "pdf"):
        raise JaxevoError(f"{path}: a chart's file ends in .png, .svg or .pdf.")
    with matplotlib.rc_context(_STYLE), replacing(path) as file:
        figure.savefig(file, format=suffix)


@contextlib.contextmanager
def chart(path: Path, *layout: Any, **options: Any) -> Iterator[list[Axes]]:
    """Yield the axes of a `styled` figure, and then save it."""
    with styled(*layout, **options) as (figure, panels):
        yield panels
    save(figure, path)


def median_and_band(curves: Sequence[Curve]) -> tuple[np.ndarray, np.ndarray]:
    """Return shared x values, and the three quartiles there. A run that has ended stays level."""
    xs = np.unique(np.concatenate([x for x, _ in curves]))
    xs = xs[xs >= max(x[0] for x, _ in curves)]
    xs = xs[np.unique(np.linspace(0, len(xs) - 1, _MOST_POINTS).round().astype(int))]
    values = np.array([y[np.searchsorted(x, xs, side="right") - 1] for x, y in curves], float)
    values[~np.isfinite(values)] = np.nan
    return xs, np.percentile(values, [25, 50, 75], axis=0)


def draw_curves(axes: Axes, groups: Mapping[str, Sequence[Curve]], x_name: str) -> None:
    """Draw each group's median, in a band that holds the middle half of its runs."""
    for label, curves in groups.items():
        xs, (low, median, high) = median_and_band(curves)
        (line,) = axes.plot(xs, median, label=label, marker="o" if len(xs) == 1 else "")
        if len(curves) > 1:
            axes.fill_between(xs, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    label_progress(axes, x_name)


def label_progress(axes: Axes, x_name: str) -> None:
    """Name the x axis, and give it the ticks that suit generations, steps or seconds."""
    axes.set_xlabel(x_name)
    if x_name == "generation":
        axes.locator_params("x", integer=True)
    if x_name == "steps":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def draw_samples(axes: Axes, groups: Mapping[str, Sequence[float]], x_name: str) -> None:
    """Draw a row of dots for each group, with a bar at its median."""
    for row, values in enumerate(groups.values()):
        spread = np.random.default_rng(0).uniform(-0.2, 0.2, len(values)) * (len(values) > 1)
        axes.scatter(values, row + spread, s=22, alpha=0.8, linewidths=0)
        axes.vlines(np.median(values), row - 0.32, row + 0.32, color=hex_colour(theme.TEXT))
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set(xlabel=x_name, ylim=(len(groups) - 0.4, -0.6))
