"""From a command's options to a window or a file."""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import pygame

import jaxevo
from games_jax import Game
from games_jax.game import name_of, title_of
from games_jax.two_players import two_player_rules
from jaxevo import Champion, JaxevoError
from jaxevo.champions.blueprint import game_from, require_kept_in_duels, split_code, warn_about
from jaxevo.champions.champion import require_opponent
from jaxevo.champions.opponents import scripted_names
from jaxevo.config.code import trusted_code
from jaxevo.config.stored import StoredConfig
from jaxevo.config.tables import from_table, named_table
from jaxevo.plugins import Theme
from jaxevo.presets import preset_texts
from jaxevo.runs import RunFolder
from jaxevo.runs.history import read_history
from jaxevo.runs.plotting import PlotSettings
from jaxevo.user_code import is_reference
from viewer import recording
from viewer.recording import Take
from viewer.shows.champion import ChampionShow
from viewer.shows.picture import PictureShow
from viewer.shows.play import PlayShow
from viewer.shows.population import PopulationShow
from viewer.theme import using
from viewer.window import Window, has_display

_LOWEST_PRIORITY = 19
_NOTEBOOK_TAKE = Take(seconds=5, width=640)


class Occasion(NamedTuple):
    """Which test episode to show."""

    seed: int
    episode: int
    opponent: str | None


def watch(
    source: Path,
    population: bool,
    elite: str | None,
    occasion: Occasion,
    overrides: Mapping[str, Any],
    out: Path | None,
    options: Mapping[str, Any],
    theme: Theme,
) -> None:
    """Show a champion or a population."""
    take, (code, overrides) = _take(options), split_code(overrides)
    if population and (overrides or elite or any(occasion)):
        raise JaxevoError("--population replays training: drop the options that choose an episode.")
    if population:
        RunFolder.existing(source).wait_for_generation()

    def champions() -> ChampionShow:
        changed = [
            champion.with_settings(overrides) for champion in _champions(source, code, elite)
        ]
        if occasion.opponent:
            require_kept_in_duels(changed[-1].game, overrides)
        warn_about(changed[-1].game)
        # The run's scores say nothing about a game with other settings.
        run = RunFolder(source) if source.is_dir() and not overrides else None
        return ChampionShow(changed, *occasion, speed=take.speed or 1, run=run)

    makers: list[Callable[[], ChampionShow | PopulationShow]] = [champions]
    if RunFolder(source).generation.exists():
        makers.insert(
            0 if population else 1, lambda: PopulationShow(source, take.speed or 1, **code)
        )
    elif population:
        raise JaxevoError(f"{source} has saved no generation yet. `jaxevo resume` plays one.")
    if out:
        recording.require_suitable(out, take)
        with using(theme):
            recording.record(makers[0](), out, take)
        return
    if population:  # a run that fills every core must not wait for the drawing
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", _LOWEST_PRIORITY))
    window = Window(*makers, theme=theme)
    _require_display("Record instead, with --out FILE.gif, FILE.mp4 or FILE.png")
    window.run()


def _take(options: Mapping[str, Any]) -> Take:
    return from_table(Take, {key: v for key, v in options.items() if v is not None}, "--")


def _champions(source: Path, code: Mapping[str, Any], elite: str | None = None) -> list[Champion]:
    if elite is not None:
        if not re.fullmatch(r"\d{1,9}(,\d{1,9})*", elite):
            raise JaxevoError(f"--elite {elite}: write a cell, as 3,5, or a number on the front.")
        return [jaxevo.load_archive(source, **code).champion(list(map(int, elite.split(","))))]
    latest, folder = jaxevo.load(source, **code), RunFolder(source)
    earlier = read_history(folder.history, {}, latest.blueprint) if folder.history.exists() else []
    return [*(one for one in earlier if one.generation < latest.generation), latest]


def play(
    name: str,
    against: str | None,
    seed: int,
    overrides: Mapping[str, Any],
    speed: float | None,
    theme: Theme,
) -> None:
    """Let a person play."""
    code, overrides = split_code(overrides)
    if code and not against:
        raise JaxevoError("policy.name: it says where the policy of --against lives.")
    game = _game_named(name, overrides)
    rival: Champion | str | None = against
    rules = two_player_rules(game)
    if against and not (rules and against in scripted_names(rules)):
        if rules:
            require_opponent(rules, against)
        rival = jaxevo.load(against, **_code_of(name) | code)
        # A class for many games, such as "pgx", stands for whichever of them the champion plays.
        is_its_class = name == name_of(rival.game) and title_of(game) != name
        if title_of(rival.game) != title_of(game) and not is_its_class:
            raise JaxevoError(
                f"--against: {against} plays {title_of(rival.game)}, not {title_of(game)}."
            )
        rival = rival.with_settings(overrides)
        game = rival.game
    warn_about(game)
    show = PlayShow(game, rival, seed, _take({"speed": speed}).speed or 1)
    _require_display("Playing needs one; `jaxevo watch DIR --out FILE.gif` records a champion")
    Window(lambda: show, theme=theme).run()


def _code_of(name: str) -> dict[str, str]:
    return {"game": name} if is_reference(name) else {}


def _game_named(name: str, overrides: Mapping[str, Any]) -> Game:
    game = named_table(jaxevo.load_config(name).game) if name in preset_texts() else {"name": name}
    return game_from(game, overrides)


def plot(folders: Sequence[Path], options: Mapping[str, Any], out: Path | None) -> None:
    """Show or save the learning curves of runs."""
    from viewer.charts import curves, figures  # here, so that watching does not wait for Matplotlib

    settings = from_table(PlotSettings, options, "--")
    with shown_or_saved("plot", out) as path:
        figures.save(curves.learning_curves(folders, settings), path)


def plot_archive(
    folder: Path, overrides: Mapping[str, Any], theme: Theme, out: Path | None
) -> None:
    """Show or save a run's map of elites, or its Pareto front."""
    from viewer.charts import figures

    elites = jaxevo.load_archive(folder, **split_code(overrides)[0])
    with shown_or_saved("archive", out) as path:
        figures.save(elites.plot(theme), path)


@contextlib.contextmanager
def shown_or_saved(title: str, out: Path | None) -> Iterator[Path]:
    """Yield the path to draw a chart at. Without `out`, show the chart in a window."""
    if out:
        yield out
        return
    _require_display("Save the chart instead, with --out FILE.png")
    with tempfile.TemporaryDirectory() as scratch:
        yield (path := Path(scratch, "chart.png"))
        picture = pygame.image.load(path)
    Window(lambda: PictureShow(title, picture)).run()


@contextlib.contextmanager
def beside_training() -> Iterator[Callable[[Path], None]]:
    """Yield a function that opens a window on a run, and wait for that window at the end."""
    _require_display("Train without --watch, and record with `jaxevo watch DIR --out FILE.gif`")
    pygame.display.quit()
    windows: list[subprocess.Popen[bytes]] = []

    def open_window(folder: Path) -> None:
        # A process of its own shares no lock with training, and can be closed without ending it.
        command = [sys.executable, "-m", "jaxevo", "watch", str(folder.absolute()), "--population"]
        code = trusted_code(StoredConfig.read(folder).with_code())
        for key in code.keys() & {"game.name", "policy.name"}:
            command += ["--set", f"{key}={code[key]}"]
        windows.append(subprocess.Popen(command))

    try:
        yield open_window
        for window in windows:
            window.wait()
    finally:
        for window in windows:
            if window.poll() is None:
                window.kill()
                window.wait()


def animation(champion: Champion) -> bytes:
    """Return a GIF of a champion's first test episode."""
    file = io.BytesIO()
    recording.write(ChampionShow([champion]), file, ".gif", _NOTEBOOK_TAKE)
    return file.getvalue()


def _require_display(advice: str) -> None:
    if not has_display():
        raise JaxevoError(f"there is no display for a window. {advice}.")
