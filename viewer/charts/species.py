"""How NEAT's species come and go."""

import re
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from viewer import theme
from viewer.charts.figures import hex_colour, label_progress

Metrics = Mapping[str, np.ndarray]

_MOST_GENERATIONS_SHOWN = 600


def draw_species(axes: Axes, metrics: Metrics, by: str) -> None:
    """Draw each of a run's species as a band, as thick as its size."""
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
    axes.set_ylabel("genomes in each species")
    axes.margins(0)
    label_progress(axes, by)
