"""Reaching the viewer, which the engine never imports: it registers itself as an entry point."""

import contextlib
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from jaxevo.errors import JaxevoError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Theme = Literal["dark", "light"]
Axis = Literal["generation", "steps", "seconds"]
Band = Literal["quartiles", "interval"]
LogAxes = Literal["x", "y", "xy"]


class Viewer(Protocol):
    """What the engine asks of the viewer."""

    def beside_training(self) -> contextlib.AbstractContextManager[Callable[[Path], None]]:
        """Yield a function that opens a window on a run, and wait for that window at the end."""

    def animation(self, champion: Any) -> bytes:
        """Return a GIF of a champion's first test episode."""

    def learning_curves(self, folders: Sequence[Path], settings: Any) -> "Figure":
        """Return a figure of the scores of runs or sweeps."""

    def live_curve(
        self, generations: Sequence[int], scores: dict[str, Sequence[float]]
    ) -> "Figure":
        """Return a small figure of a run's scores so far."""

    def archive_figure(self, elites: Any, theme: Theme) -> "Figure":
        """Return a figure of a map of elites, or of a Pareto front."""

    def generation_figure(self, generation: Any, theme: Theme) -> "Figure":
        """Return a figure of how fitness is spread in a generation."""

    def league_figure(self, table: Any, theme: Theme) -> "Figure":
        """Return a figure of a league's results and ratings."""

    def save_figure(self, figure: "Figure", path: Path) -> None:
        """Save a figure in the format that the path ends with."""

    def draw_landscape(self, landscape: Any, path: Path) -> None:
        """Save a picture of a landscape."""

    def draw_effects(self, result: Any, logarithmic: list[str], path: Path) -> None:
        """Save a picture of each swept key's effect."""


def viewer() -> Viewer:
    """Return the viewer."""
    for entry in metadata.entry_points(group="jaxevo", name="viewer"):
        return entry.load()
    raise JaxevoError("jaxevo is not installed. Run `pip install .` in its folder.")


def commands() -> dict[str, Any]:
    """Return the commands that the viewer adds, by name."""
    modules = [entry.load() for entry in metadata.entry_points(group="jaxevo")]
    return {name: command for module in modules for name, command in module.COMMANDS.items()}
