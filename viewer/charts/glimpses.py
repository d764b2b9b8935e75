"""Small figures of a run under way, and of one generation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from jaxevo.plugins import Theme
from jaxevo.runs.generation import Generation
from viewer import theme
from viewer.charts.figures import draw_curves, is_plottable, styled

_SIZE = 6.4, 2.4


def live_curve(generations: Sequence[int], scores: dict[str, Sequence[float]]) -> Figure:
    """Draw each of some scores against the generation."""
    with theme.using("light"), styled(1, 1, panel_size=_SIZE) as (figure, (axes,)):
        axes.set(xlabel="generation", ylabel="score")
        if generations:
            curves = {name: [(np.array(generations), np.array(y))] for name, y in scores.items()}
            draw_curves(axes, curves, "generation")
            figure.legend(loc="outside right upper")
    return figure


def generation_figure(generation: Generation, palette: Theme) -> Figure:
    """Draw the fitness of the individuals that are feasible, from the fittest down."""
    is_shown = is_plottable(generation.fitness) & ~generation.infeasible
    fitness = np.sort(generation.fitness[is_shown])[::-1]
    with theme.using(palette), styled(1, 1, panel_size=_SIZE) as (figure, (axes,)):
        axes.plot(np.arange(1, len(fitness) + 1), fitness, "o", markersize=3)
        axes.set(xlabel=f"rank in generation {generation.number:,}", ylabel="fitness")
        axes.locator_params("x", integer=True)
        if infeasible := generation.infeasible.sum():
            axes.set_title(f"{infeasible} of {len(is_shown)} are infeasible, and not shown", size=9)
    return figure
