"""Learning curves of runs. Runs that differ only in their seed make one curve with a band."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxevo.errors import JaxevoError, suggestion
from jaxevo.runs import RunFolder
from jaxevo.runs.metrics import read_metrics
from jaxevo.runs.plotting import PlotSettings
from viewer import theme
from viewer.charts.figures import PANEL_SIZE, draw_curves, hex_colour, make_logarithmic, styled
from viewer.charts.legends import curves_of
from viewer.charts.species import Metrics, draw_species

_SCORES = {
    "best_score": "best score in training",
    "mean_score": "mean score in training",
    "champion_score": "champion's score on validation",
}
_OF_GRAPHS = {
    "species": "species",
    "nodes": "hidden neurons, on average",
    "connections": "enabled connections, on average",
}
_BANDS = {"quartiles": "Median and middle half", "interval": "IQM and 95% interval"}
_LINE_STYLES = "solid", "dashed", "dotted", "dashdot"
_MOST_COLUMNS, _NARROWEST_PANEL, _INCHES_BENEATH = 3, 2.0, 1.2
_CHARACTERS_PER_INCH, _CHARACTERS_OF_A_HANDLE, _LONGEST_WORD = 14, 7, 12


def learning_curves(folders: Sequence[Path], settings: PlotSettings) -> Figure:
    """Draw a panel for each of some columns of metrics.csv."""
    labelled = curves_of(folders)
    if not labelled:
        raise JaxevoError("there is nothing to plot: no trial of this sweep has ended well.")
    groups = [[read_metrics(RunFolder(run).metrics) for run in runs] for runs in labelled.values()]
    labels, names = _labels(labelled, settings), _columns(groups, settings.panels)
    columns = min(len(names), _MOST_COLUMNS)
    if settings.size:
        columns = min(columns, max(int(settings.size[0] / _NARROWEST_PANEL), 1))
    rows = math.ceil(len(names) / columns)
    size = settings.size or (max(columns, 1.5) * PANEL_SIZE[0], rows * PANEL_SIZE[1] + 0.4)
    with theme.using(settings.theme), styled(rows, columns, size=size) as (figure, panels):
        for axes, name in zip(panels, names, strict=False):
            _draw_panel(axes, name, groups, settings)
        for axes in panels[len(names) :]:
            axes.remove()
        _draw_legend(figure, labels, _band_in_words(groups, settings))
        _wrap_y_labels(figure, rows)
    return figure


def _labels(labelled: Mapping[str, Sequence[Path]], settings: PlotSettings) -> list[str]:
    if not settings.labels:
        are_unequal = len(set(map(len, labelled.values()))) > 1
        return [
            f"{label} (n = {len(runs)})" if are_unequal else label
            for label, runs in labelled.items()
        ]
    if len(settings.labels) != len(labelled):
        raise JaxevoError(
            f"labels: give one for each curve. They are, in order: {'; '.join(labelled)}."
        )
    return list(settings.labels)


def _band_in_words(groups: Sequence[Sequence[Metrics]], settings: PlotSettings) -> str | None:
    counts = set(map(len, groups))
    if counts == {1}:
        return None
    return f"{_BANDS[settings.band]} of {counts.pop() if len(counts) == 1 else 'n'} runs"


def _columns(groups: Sequence[Sequence[Metrics]], chosen: Sequence[str]) -> Sequence[str]:
    known = dict.fromkeys(name for runs in groups for name in runs[0])
    for name in chosen:
        if name not in known:
            raise JaxevoError(f"panels: {name!r} is not in the metrics. {suggestion(name, known)}")
    return chosen or [*_SCORES, *(_OF_GRAPHS if _OF_GRAPHS.keys() <= known.keys() else ())]


def _draw_panel(
    axes: Axes, name: str, groups: Sequence[Sequence[Metrics]], settings: PlotSettings
) -> None:
    by, log = settings.by, settings.log or ""
    if name == "species" and sum(map(len, groups)) == 1 and "y" not in log:
        draw_species(axes, groups[0][0], by)
    else:
        for number, runs in enumerate(groups):
            if curves := [(run[by], run[name]) for run in runs if name in run]:
                axes.set_prop_cycle(**{key: [value] for key, value in _look(number).items()})
                draw_curves(axes, {str(number): curves}, by, settings.band)
        axes.set_ylabel((_SCORES | _OF_GRAPHS).get(name, name.replace("_", " ")))
    if "x" in log:
        make_logarithmic(axes, "x")
    if "y" in log:
        if not axes.dataLim.y1 > 0:
            raise JaxevoError(f"log: {name} is never above 0. Choose other panels.")
        make_logarithmic(axes, "y")


def _look(number: int) -> dict[str, Any]:
    """Return a curve's colour and line style. The style changes once the colours are used up."""
    style = _LINE_STYLES[number // len(theme.SERIES) % len(_LINE_STYLES)]
    return {"color": hex_colour(theme.series(number)), "linestyle": style}


def _draw_legend(figure: Figure, labels: Sequence[str], title: str | None) -> None:
    room = int(_CHARACTERS_PER_INCH * figure.get_figwidth())
    wrapped = [textwrap.fill(one, room - _CHARACTERS_OF_A_HANDLE, max_lines=3) for one in labels]
    lines = [Line2D([], [], **_look(number)) for number in range(len(labels))]
    columns = max(room // (max(map(len, labels)) + _CHARACTERS_OF_A_HANDLE), 1)
    heading: Any = {"title": title, "title_fontsize": 9, "alignment": "left"}
    figure.legend(lines, wrapped, loc="outside lower left", ncols=columns, **heading)


def _wrap_y_labels(figure: Figure, rows: int) -> None:
    height = (figure.get_figheight() - _INCHES_BENEATH) / rows
    room = max(int(_CHARACTERS_PER_INCH * height), _LONGEST_WORD)
    for axes in figure.axes:
        axes.set_ylabel(textwrap.fill(axes.get_ylabel(), room))
