"""How NEAT's species come and go, and how its networks grow."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from viewer import theme
from viewer.charts.figures import draw_curves, hex_colour, label_progress

Metrics = Mapping[str, np.ndarray]

_TITLES = {
    "species": "Species",
    "nodes": "Hidden neurons, on average",
    "connections": "Enabled connections, on average",
}
_MOST_GENERATIONS_SHOWN = 600


def are_of_graphs(metrics: Metrics) -> bool:
    """Tell whether a run has the columns that are drawn here."""
    return _TITLES.keys() <= metrics.keys()


def draw_growth(panels: Sequence[Axes], groups: Mapping[str, Sequence[Metrics]], by: str) -> None:
    """Draw three panels. A single run's species are shown each as a band, as thick as its size."""
    runs = [metrics for members in groups.values() for metrics in members]
    for axes, (column, title) in zip(panels, _TITLES.items(), strict=True):
        axes.set_title(title)
        if column == "species" and len(runs) == 1:
            _draw_bands(axes, runs[0], by)
            continue
        for number, (label, members) in enumerate(groups.items()):
            if are_of_graphs(members[0]):
                axes.set_prop_cycle(color=[hex_colour(theme.series(number))])
                draw_curves(axes, {label: [(one[by], one[column]) for one in members]}, by)


def _draw_bands(axes: Axes, metrics: Metrics, by: str) -> None:
    places = [sizes for name, sizes in metrics.items() if re.fullmatch(r"species_\d+", name)]
    shown = np.unique(np.linspace(0, len(metrics[by]) - 1, _MOST_GENERATIONS_SHOWN).astype(int))
    xs, floor = metrics[by][shown], np.zeros(len(shown))
    for place, sizes in enumerate(places):
        # A place is empty for a generation between one species and the next.
        births = np.cumsum((sizes > 0) & (np.pad(sizes, (1, 0))[:-1] == 0))[shown]
        top = floor + sizes[shown]
        for step, colour in enumerate(theme.SERIES):
            is_its = (3 * place + births) % len(theme.SERIES) == step
            is_its |= np.pad(is_its, (1, 0))[:-1]  # up to where the next begins
            axes.fill_between(xs, floor, top, is_its, color=hex_colour(colour), linewidth=0)
        floor = top
    axes.set_ylabel("genomes")
    axes.margins(0)
    label_progress(axes, by)
