"""The commands. Each one's signature and docstring are its options and its help."""

import contextlib
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from tyro.conf import arg

import jaxevo
from jaxevo import plugins
from jaxevo.cli.options import (
    ChampionPath,
    Number,
    Opponent,
    OptionalChampion,
    Seconds,
    Settings,
    Whole,
    named,
    parse_settings,
)
from jaxevo.cli.summaries import evaluation_summary, league_summary, run_summary, sweep_summary
from jaxevo.presets import preset_texts

_SECONDS_BETWEEN_WATCHED_SAVES = 2
_SOME_TRIALS_FAILED = 1


def list_presets() -> None:
    """List the presets."""
    presets = preset_texts()
    width = max(map(len, presets))
    for name, text in presets.items():
        print(f"{name:{width}}  {text.splitlines()[0].removeprefix('# ')}")


def train(
    source: Annotated[str, arg(metavar="PRESET|FILE.toml")],
    /,
    out: Annotated[Path | None, named("DIR")] = None,
    seed: Number = None,
    generations: Number = None,
    time_limit: Seconds = None,
    start_from: OptionalChampion = None,
    watch: bool = False,
    settings: Settings = (),
) -> None:
    """Train a champion.

    Args:
        source: A name from `jaxevo list`, or a config file.
        out: The run folder to make. By default, an unused one under runs/.
        seed: Decides every random draw of the run.
        generations: Stop after this many, in place of the config's stopping rule.
        time_limit: Stop after this much training, in place of the config's stopping rule.
        start_from: A champion to start from. The run takes over its network.
        watch: Show the population in a window as it learns.
        settings: Change a setting, as in game.size=12 or policy.hidden=[32,16].
    """
    often = {"checkpoint_seconds": _SECONDS_BETWEEN_WATCHED_SAVES} if watch else {}
    with plugins.viewer().beside_training() if watch else contextlib.nullcontext() as on_start:
        run = jaxevo.train(
            source,
            out=out,
            seed=seed,
            generations=generations,
            time_limit=time_limit,
            start_from=start_from,
            overrides=often | parse_settings(settings),
            on_start=on_start,
        )
        print(run_summary(run))


def resume(
    folder: Annotated[Path, arg(metavar="DIR")],
    /,
    generations: Number = None,
    time_limit: Seconds = None,
    settings: Settings = (),
) -> None:
    """Go on with a run that was stopped or killed, or train a finished one further.

    Args:
        folder: The run folder.
        generations: Stop at this total, in place of the run's stopping rule.
        time_limit: Stop at this total of training time, in place of the run's stopping rule.
        settings: Change platform, layout, devices, workers, checkpoint_seconds or a stop setting,
            or say where the run's code has moved to.
    """
    overrides = parse_settings(settings)
    run = jaxevo.resume(folder, generations=generations, time_limit=time_limit, overrides=overrides)
    print(run_summary(run))


def sweep(
    file: Annotated[Path, arg(metavar="FILE.toml")],
    /,
    out: Annotated[Path, arg(metavar="DIR")],
    scheduler: Annotated[str | None, named("ADDRESS")] = None,
    devices: Number = None,
) -> int:
    """Train many settings and seeds, and rank them. The same command goes on after a break.

    Args:
        file: A sweep file.
        out: The sweep's folder.
        scheduler: Train on the workers of this Dask scheduler, as in tls://HOST:8786.
        devices: How many cores or GPUs to use, here or on each worker. By default, all.
    """
    if scheduler is not None:  # so that a worker on this machine can have its GPU's memory
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    result = jaxevo.sweep(file, out=out, scheduler=scheduler, devices=devices)
    print(sweep_summary(result))
    return _SOME_TRIALS_FAILED if result.failures else 0


def evaluate(
    champion: ChampionPath,
    /,
    episodes: Whole = 1000,
    seed: Whole = 0,
    settings: Settings = (),
    opponent: Opponent = None,
    json: bool = False,
    record: Annotated[Path | None, named("FILE.json")] = None,
) -> None:
    """Score a champion on episodes that it has never seen.

    Args:
        champion: A run folder or a champion file.
        episodes: How many to play.
        seed: Chooses the episodes.
        settings: Change a game setting, as in game.size=12, or devices or max_episode_steps. For a
            game or policy that lives in a file, say where, as in game.name=file.py:Class.
        opponent: Play duels against this champion, against random, or against one of the game's
            scripted players, such as XPilot's bot. In a game of two, the default is random.
        json: Print one JSON object.
        record: Also write every episode's moves and random draws to this file.
    """
    from jaxevo.champions.blueprint import require_kept_in_duels, warn_about
    from jaxevo.champions.champion import load_changed
    from jaxevo.storage import strict_json

    overrides = parse_settings(settings)
    devices = overrides.pop("devices", None)
    player = load_changed(champion, overrides)
    if opponent:
        require_kept_in_duels(player.game, overrides)
    warn_about(player.game)
    result = player.evaluate(episodes, seed=seed, devices=devices, record=record, opponent=opponent)
    print(
        strict_json(dataclasses.asdict(result))
        if json
        else evaluation_summary(player, result, opponent)
    )


def league(
    first: Annotated[str, arg(metavar="DIR|FILE")],
    others: Annotated[tuple[str, ...], named("DIR|FILE|NAME...")] = (),
    /,
    episodes: Whole = 200,
    seed: Whole = 0,
    settings: Settings = (),
    json: bool = False,
    out: Annotated[Path | None, named("FILE.png|.svg|.pdf")] = None,
) -> None:
    """Have champions duel each other, and print a cross-play table with Elo ratings.

    Args:
        first: A run folder or a champion file. A run with no other champion is its whole history.
        others: More of them, random, or the game's scripted players.
        episodes: The duels between each two, an even number: each is played from both sides.
        seed: Chooses the episodes.
        settings: As for eval.
        json: Print one JSON object.
        out: Also save a picture.
    """
    from games_jax.component import as_plain
    from jaxevo.storage import strict_json

    overrides = parse_settings(settings)
    devices = overrides.pop("devices", None)
    table = jaxevo.league(
        first, *others, episodes=episodes, seed=seed, devices=devices, overrides=overrides
    )
    fields = {name: as_plain(value) for name, value in vars(table).items()}
    print(strict_json(fields) if json else league_summary(table))
    if out:
        plugins.viewer().save_figure(table.plot(), out)


def check(
    part: Annotated[str, arg(metavar="NAME|FILE.py:CLASS")], /, settings: Settings = ()
) -> None:
    """Try a game, policy, algorithm or operator, and explain any promise that it breaks.

    Args:
        part: A class in a file, or the name of a built-in or installed part.
        settings: Change a setting of the part, or of the run that tries it, as in game.size=12.
    """
    kind = jaxevo.check(part, parse_settings(settings))
    print(f"{part} keeps the contract of {'an' if kind[0] in 'aeiou' else 'a'} {kind}")


def export(
    champion: ChampionPath,
    /,
    out: Annotated[Path, arg(metavar="FILE.onnx")],
    settings: Settings = (),
) -> None:
    """Write a champion's network as an ONNX model.

    Args:
        champion: A run folder or a champion file.
        out: The file to write.
        settings: For a game that lives in a file, game.name=file.py:Class.
    """
    from jaxevo.champions.champion import load_changed

    load_changed(champion, parse_settings(settings)).export(out)
    print(f"saved in {out}")


COMMANDS: dict[str, Callable[..., int | None]] = {
    "list": list_presets,
    "train": train,
    "resume": resume,
    "sweep": sweep,
    "eval": evaluate,
    "league": league,
    "check": check,
    "export": export,
}
