"""Asking the viewer for the learning curves of runs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol

from msgspec import Meta

from games_jax.component import component
from jaxevo import plugins
from jaxevo.config.tables import from_table
from jaxevo.errors import JaxevoError
from jaxevo.plugins import Axis, Band, LogAxes, Theme

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Inches = Annotated[float, Meta(ge=1.5, le=40)]


@component
class PlotSettings:
    """The arguments of `plot`, checked."""

    by: Axis = "generation"
    panels: Annotated[tuple[str, ...], Meta(max_length=12)] = ()
    labels: tuple[str, ...] = ()
    band: Band = "quartiles"
    log: LogAxes | None = None
    size: tuple[Inches, Inches] | None = None
    theme: Theme = "dark"


class _HasFolder(Protocol):
    @property
    def folder(self) -> Path: ...


def plot(
    *runs: _HasFolder | str | os.PathLike[str],
    by: Axis = "generation",
    panels: str | Sequence[str] = (),
    labels: str | Sequence[str] = (),
    band: Band = "quartiles",
    log: LogAxes | None = None,
    size: tuple[float, float] | None = None,
    theme: Theme = "dark",
) -> "Figure":
    """Plot the learning curves of runs.

    Args:
        runs: Runs, sweep results, or the folders of either. Runs that differ only in their seed are
            drawn as one curve with a band around it. A sweep contributes its five best settings.
        by: The x axis: "generation", "steps" or "seconds".
        panels: Up to 12 columns of the runs' metrics, each drawn in its own panel. By default, the
            best and the mean training score and the champion's validation score, and for NEAT the
            species and network sizes.
        labels: A name for each curve, in the order of the default legend.
        band: How a curve summarises its seeds. "quartiles" draws their median and interquartile
            range. "interval" draws their interquartile mean and its 95% bootstrap confidence
            interval.
        log: Which axes are logarithmic: "x", "y" or "xy".
        size: The figure's width and height, from 1.5 to 40 inches.
        theme: "dark", or "light" for paper.

    Returns:
        A Matplotlib figure, to show, change or `savefig`.

    Example:
        jaxevo.plot(ga, es, panels="champion_score", theme="light", size=(3.4, 2.6))
    """
    if not runs:
        raise JaxevoError("plot needs a run or more.")
    folders = [Path(run if isinstance(run, str | os.PathLike) else run.folder) for run in runs]
    names = {"panels": _listed(panels), "labels": _listed(labels)}
    look: dict[str, Any] = {"by": by, "band": band, "log": log, "size": size, "theme": theme}
    return plugins.viewer().learning_curves(folders, from_table(PlotSettings, names | look))


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
