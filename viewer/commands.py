"""The viewer's commands, and its hooks for the engine. Each loads pygame and JAX only when run."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import arg

from jaxevo.cli.options import (
    ChampionPath,
    Number,
    Opponent,
    Seconds,
    Settings,
    Whole,
    named,
    parse_settings,
)
from jaxevo.errors import JaxevoError
from jaxevo.plugins import Axis, Band, LogAxes, Theme

if TYPE_CHECKING:
    import contextlib

    from matplotlib.figure import Figure

    from jaxevo import Champion
    from jaxevo.landscape import Landscape
    from jaxevo.leagues.cross_play import LeagueTable
    from jaxevo.runs import SavedArchive
    from jaxevo.runs.generation import Generation
    from jaxevo.runs.plotting import PlotSettings
    from jaxevo.sweeps import SweepResult

Recording = Annotated[Path | None, named("FILE.gif|.mp4|.png")]
Speed = Annotated[float | None, named("TIMES")]


def watch(
    source: ChampionPath,
    /,
    population: bool = False,
    elite: Annotated[str | None, named("CELL")] = None,
    seed: Whole = 0,
    episode: Whole = 0,
    settings: Settings = (),
    opponent: Opponent = None,
    speed: Speed = None,
    out: Recording = None,
    or_out: Recording = None,
    seconds: Seconds = None,
    step: Number = None,
    width: Number = None,
    theme: Theme = "dark",
) -> None:
    """Watch a champion or a population play, in a window or as a recording.

    Args:
        source: A run folder or a champion file.
        population: Show the run's latest generation, and follow the run while it trains.
        elite: Show the elite of this cell, as 3,5, or of this number on the Pareto front.
        seed: Chooses the test episodes, as for eval.
        episode: Which of them to show, from 0.
        settings: Change a game setting of the champion's, as in game.size=12.
        opponent: Show a duel against this champion, against random, or against one of the
            game's scripted players.
        speed: A multiple of the game's own pace. By default a film hurries to reach the end.
        out: Record to this file, in place of a window.
        or_out: Record to this file only if there is no display.
        seconds: The longest that a film may be; 8 by default.
        step: The step that a picture shows; by default, halfway through a typical player's game.
        width: A recording's width in pixels.
        theme: The colours. Light is for a projector.
    """
    launch = _launch(on_cpu=True)
    take = {"seconds": seconds, "speed": speed, "step": step, "width": width}
    out = out or (None if or_out is None or launch.has_display() else or_out)
    occasion = launch.Occasion(seed, episode, opponent)
    launch.watch(source, population, elite, occasion, parse_settings(settings), out, take, theme)
    if out:
        print(f"saved in {out}")


def play(
    game: Annotated[str, arg(metavar="GAME")],
    /,
    against: Opponent = None,
    seed: Whole = 0,
    settings: Settings = (),
    speed: Speed = None,
    theme: Theme = "dark",
) -> None:
    """Play a game yourself, with the keyboard.

    Args:
        game: A game's name, such as snake or flappy, or a preset.
        against: A champion that plays the same episodes beside you, in its own game settings.
            In a game with duels it is your opponent, and may be random or a scripted player.
        seed: Chooses the episodes, as for eval.
        settings: Change a game setting, as in game.gap=160.
        speed: A multiple of the usual pace.
        theme: The colours. Light is for a projector.
    """
    _launch(on_cpu=True).play(game, against, seed, parse_settings(settings), speed, theme)


def plot(
    first: Annotated[Path, arg(metavar="DIR")],
    others: Annotated[tuple[Path, ...], named("DIR...")] = (),
    /,
    by: Axis | None = None,
    panels: Annotated[tuple[str, ...] | None, named("COLUMN...")] = None,
    labels: Annotated[tuple[str, ...] | None, named("TEXT...")] = None,
    band: Band | None = None,
    log: LogAxes | None = None,
    size: Annotated[tuple[float, float] | None, named("WIDTH HEIGHT")] = None,
    theme: Theme = "dark",
    archive: bool = False,
    settings: Settings = (),
    out: Annotated[Path | None, named("FILE.png|.svg|.pdf")] = None,
) -> None:
    """Plot the best, mean and validation score of runs.

    Args:
        first: A run folder, or a sweep's folder for its five best settings.
        others: More of them. Runs that differ only in their seed make one curve, with a band.
        by: What to plot against; by default, the generation.
        panels: Columns of metrics.csv, in place of the three scores.
        labels: A name for each curve, in the legend's order.
        band: The median of the seeds and their middle half, as by default; or their interquartile
            mean and its 95% confidence interval.
        log: Which axes are logarithmic.
        size: The figure's, in inches.
        theme: The colours. Light is for paper.
        archive: Plot one run's map of elites, or its Pareto front, in place of the scores.
        settings: With --archive, the game.name or policy.name to open the archive with.
        out: Save to this file, in place of a window.
    """
    code = parse_settings(settings)
    if code and not archive:
        raise JaxevoError("--set is for --archive. Learning curves need no settings, so drop it.")
    if unused := code.keys() - {"game.name", "policy.name"}:
        raise JaxevoError(f"--set {min(unused)}: a plot takes only game.name and policy.name.")
    options = {"by": by, "panels": panels, "labels": labels, "band": band, "log": log, "size": size}
    options = {key: value for key, value in options.items() if value is not None}
    if not archive:
        _launch(on_cpu=True).plot([first, *others], options | {"theme": theme}, out)
    elif options:
        raise JaxevoError(f"--{next(iter(options))} is for learning curves, and not for --archive.")
    elif others:
        raise JaxevoError("--archive plots one run at a time.")
    else:
        _launch(on_cpu=True).plot_archive(first, code, theme, out)
    if out:
        print(f"saved in {out}")


def beside_training() -> "contextlib.AbstractContextManager[Callable[[Path], None]]":
    """Yield a function that opens a window on a run, and wait for that window at the end."""
    return _launch(on_cpu=False).beside_training()


def animation(champion: "Champion") -> bytes:
    """Return a GIF of a champion's first test episode."""
    return _launch(on_cpu=False).animation(champion)


def learning_curves(folders: Sequence[Path], settings: "PlotSettings") -> "Figure":
    """Return a figure of the scores of runs or sweeps."""
    from viewer.charts import curves

    return curves.learning_curves(folders, settings)


def live_curve(generations: Sequence[int], scores: dict[str, Sequence[float]]) -> "Figure":
    """Return a small figure of a run's scores so far."""
    from viewer.charts import glimpses

    return glimpses.live_curve(generations, scores)


def archive_figure(elites: "SavedArchive", theme: Theme) -> "Figure":
    """Return a figure of a map of elites, or of a Pareto front."""
    from viewer.charts import archive

    return archive.archive_figure(elites, theme)


def generation_figure(generation: "Generation", theme: Theme) -> "Figure":
    """Return a figure of how fitness is spread in a generation."""
    from viewer.charts import glimpses

    return glimpses.generation_figure(generation, theme)


def league_figure(table: "LeagueTable", theme: Theme) -> "Figure":
    """Return a figure of a league's results and ratings."""
    from viewer.charts import league

    return league.league_figure(table, theme)


def save_figure(figure: "Figure", path: Path) -> None:
    """Save a figure in the format that the path ends with."""
    from viewer.charts import figures

    figures.save(figure, path)


def draw_landscape(landscape: "Landscape", path: Path) -> None:
    """Save a picture of a Jumpers landscape and its weak points."""
    from viewer.charts.landscape import draw

    draw(landscape, path)


def draw_effects(result: "SweepResult", logarithmic: list[str], path: Path) -> None:
    """Save a picture of each swept key's effect."""
    from viewer.charts.sweep import draw

    draw(result, logarithmic, path)


def _launch(*, on_cpu: bool) -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if on_cpu:  # one game is faster there, and a run may need all of the GPU's memory
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    from viewer import launch

    return launch


COMMANDS: dict[str, Callable[..., None]] = {"watch": watch, "play": play, "plot": plot}
