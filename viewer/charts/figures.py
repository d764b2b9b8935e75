"""Charts in the viewer's palette. They use no pyplot, so no back end is ever chosen."""

import contextlib
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, EngFormatter, LogLocator

from jaxevo.errors import JaxevoError
from jaxevo.plugins import Band
from jaxevo.storage import replacing
from jaxevo.sweeps.ranking import bootstrap_interval, interquartile_mean
from viewer import theme

Curve = tuple[np.ndarray, np.ndarray]
Size = tuple[float, float]  # inches
PANEL_SIZE = 4.8, 3.7
_LEAST_DPI, _LEAST_PIXELS = 110, 1000  # across a figure
_MOST_POINTS = {"quartiles": 1000, "interval": 200}  # an interval resamples each of them


def hex_colour(colour: theme.Colour) -> str:
    """Write a colour as Matplotlib takes it."""
    return "#" + bytes(colour).hex()


def colour_map(*colours: theme.Colour) -> LinearSegmentedColormap:
    """Return a scale that runs through these colours."""
    return LinearSegmentedColormap.from_list("scale", list(map(hex_colour, colours)))


def heat() -> LinearSegmentedColormap:
    """Return the scale from low values to high ones."""
    return colour_map(theme.LINE, theme.BLUE, theme.AMBER, theme.CORAL)


def _style() -> Any:
    return {
        "figure.facecolor": hex_colour(theme.BACKGROUND),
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

    def savefig(self, *arguments: Any, **options: Any) -> None:
        # TrueType, since many publishers refuse the default Type 3 fonts.
        with matplotlib.rc_context({"pdf.fonttype": 42}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


@contextlib.contextmanager
def styled(
    rows: int,
    columns: int,
    title: str = "",
    panel_size: Size = PANEL_SIZE,
    size: Size | None = None,
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Yield a figure and its grid of axes, to draw on in the viewer's style."""
    with matplotlib.rc_context(_style()):
        size = size or (panel_size[0] * columns, panel_size[1] * rows + 0.4)
        figure = Chart(size, dpi=max(_LEAST_DPI, _LEAST_PIXELS / size[0]), layout="constrained")
        figure.suptitle(title)
        yield figure, list(figure.subplots(rows, columns, squeeze=False).ravel())
        for axes in figure.axes:  # ticks are made late, and take their style from the first
            axes.get_xticklabels(), axes.get_yticklabels()
        for text in figure.findobj(Text):  # whoever gets the figure may write maths on it
            text.set_parse_math("$" not in text.get_text())


def save(figure: Figure, path: Path) -> None:
    """Save a figure in the format that `path` ends with."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in ("png", "svg", "pdf"):
        raise JaxevoError(f"{path}: a chart's file ends in .png, .svg or .pdf.")
    with replacing(path) as file:
        figure.savefig(file, format=suffix)


@contextlib.contextmanager
def chart(path: Path, *layout: Any, **options: Any) -> Iterator[list[Axes]]:
    """Yield the axes of a `styled` figure, and then save it."""
    with styled(*layout, **options) as (figure, panels):
        yield panels
    save(figure, path)


def is_plottable(values: np.ndarray) -> np.ndarray:
    """Tell which values are so far from infinity that an axis can span them."""
    return abs(values.astype(float)) < 1e300


def middle_and_band(
    curves: Sequence[Curve], band: Band = "quartiles"
) -> tuple[np.ndarray, np.ndarray]:
    """Return shared x values, and there the band's foot, the curves' middle, and the band's top.

    A run that has ended stays level.
    """
    xs = np.unique(np.concatenate([x for x, _ in curves]))
    xs = xs[xs >= max(x[0] for x, _ in curves)]
    points = _MOST_POINTS[band]
    # The geometric ones keep the start in detail, for a logarithmic axis.
    places = np.linspace(1, len(xs), points), np.geomspace(1, len(xs), points // 4)
    xs = xs[np.unique(np.concatenate(places).round().astype(int)) - 1]
    values = np.array([y[np.searchsorted(x, xs, side="right") - 1] for x, y in curves], float)
    values[~is_plottable(values)] = np.nan
    if band == "quartiles" or len(curves) == 1:
        return xs, np.percentile(values, [25, 50, 75], axis=0)
    figures, is_whole = np.full((3, len(xs)), np.nan), ~np.isnan(values).any(axis=0)
    if len(seeds := values.T[is_whole]):
        low, high = bootstrap_interval(seeds)
        figures[:, is_whole] = low, interquartile_mean(seeds), high
    return xs, figures


def draw_curves(
    axes: Axes, groups: Mapping[str, Sequence[Curve]], x_name: str, band: Band = "quartiles"
) -> None:
    """Draw each group's middle, in a band if it has several runs."""
    for label, curves in groups.items():
        xs, (low, middle, high) = middle_and_band(curves, band)
        (line,) = axes.plot(xs, middle, label=label, marker="o" if len(xs) == 1 else "")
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


def make_logarithmic(axes: Axes, which: Literal["x", "y"]) -> None:
    """Call it after drawing. The ticks are plain numbers, with more of them on a short axis."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axes.autoscale_view()
    decades = np.ptp(np.log10(axis.get_view_interval()))
    if decades < 1.6:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if decades > 0.8 else AutoLocator())
    is_steps = axis.get_label_text() == "steps"
    axis.set_major_formatter(EngFormatter(sep="") if is_steps else "{x:g}")
    axis.set_minor_formatter("")


def draw_samples(axes: Axes, groups: Mapping[str, Sequence[float]], x_name: str) -> None:
    """Draw a row of dots for each group, with a bar at its median."""
    for row, values in enumerate(groups.values()):
        spread = np.random.default_rng(0).uniform(-0.2, 0.2, len(values)) * (len(values) > 1)
        axes.scatter(values, row + spread, s=22, alpha=0.8, linewidths=0)
        axes.vlines(np.median(values), row - 0.32, row + 0.32, color=hex_colour(theme.TEXT))
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set(xlabel=x_name, ylim=(len(groups) - 0.4, -0.6))
