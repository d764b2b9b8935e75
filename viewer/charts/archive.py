"""A MAP-Elites archive as a map, or an NSGA-II archive as its Pareto front."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxevo.plugins import Theme
from jaxevo.runs import SavedArchive
from viewer import theme
from viewer.charts.figures import heat, hex_colour, styled

_MOST_LABELS = 12


def archive_figure(elites: SavedArchive, palette: Theme) -> Figure:
    """Draw it. With more than two traits, it has a panel for each of the first pairs."""
    pairs = list(itertools.combinations(range(min(len(elites.names), 3)), 2)) or [(0, 0)]
    kind = "filled cells" if elites.cells else "elites on the Pareto front"
    title = f"{len(elites.places):,} {kind}, at generation {elites.generation:,}"
    with theme.using(palette), styled(1, len(pairs), title, (7.0, 5.4)) as (figure, panels):
        for axes, pair in zip(panels, pairs, strict=True):
            (_draw_map if elites.cells else _draw_front)(axes, elites, pair)
            axes.set(xlabel=elites.names[pair[0]], ylabel=elites.names[pair[1]])
    return figure


def _draw_map(axes: Axes, elites: SavedArchive, pair: tuple[int, int]) -> None:
    best = np.full((elites.cells,) * 2, np.nan)
    finite = elites.fitness[np.isfinite(elites.fitness)]
    fitness = np.minimum(
        elites.fitness, finite.max() if finite.size else 0
    )  # infinity has no colour
    np.fmax.at(best, (elites.places[:, pair[1]], elites.places[:, pair[0]]), fitness)
    edges = [
        np.linspace(low, high, elites.cells + 1) for low, high in np.take(elites.ranges, pair, 0)
    ]
    axes.figure.colorbar(axes.pcolormesh(*edges, best, cmap=heat()), label="fitness")
    every = slice(None, None, -(-elites.cells // 16))
    for side, ends in zip(
        (axes.secondary_xaxis("top"), axes.secondary_yaxis("right")), edges, strict=True
    ):
        side.set_ticks(
            ((ends[1:] + ends[:-1]) / 2)[every], [*map(str, range(elites.cells)[every])], size=7
        )
    axes.set_title("The small numbers name a cell for --elite: across, then up", size=9)


def _draw_front(axes: Axes, elites: SavedArchive, pair: tuple[int, int]) -> None:
    points = elites.traits[:, pair]
    axes.plot(*points.T, "o-" if len(elites.names) == 2 else "o", markersize=5, linewidth=0.8)
    for number in range(0, len(points), max(-(-len(points) // _MOST_LABELS), 1)):
        style: Any = {"xytext": (-6, 6), "textcoords": "offset points", "size": 8, "ha": "right"}
        axes.annotate(str(number), points[number], color=hex_colour(theme.MUTED), **style)
    axes.set_title("The small numbers name an elite for --elite", size=9)
